"""``cbr export``: write cases out as a data file."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_any
from cbr.cli.output import done


@click.command()
@options.base
@click.argument("file", type=options.PATH)
@options.where
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.as_json
@options.roles
@options.reading
def export(
    base: Path,
    file: Path,
    where: tuple[str, ...],
    force: bool,
    as_json: bool,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Write the cases to a file, in the format of its suffix.

    \b
    Example:
      cbr export penguins.cbr dream.parquet --where island=Dream
    """
    count = open_any(base, roles, read).export(file, where, force=force)
    done(as_json, {"exported": count}, f"Wrote {counted(count)} to {file}.")
