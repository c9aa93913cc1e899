"""``cbr import``: add a data file's cases to a case base."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_stored, reasoner_on
from cbr.cli.output import done


@click.command("import")
@options.base
@click.argument("file", type=options.PATH)
@options.as_json
@options.reading
def import_(base: Path, file: Path, as_json: bool, read: dict[str, Any]) -> None:
    """Add all of a file's cases, or none.

    It reads CSV, TSV, JSON, JSON Lines, Parquet, xlsx, gzip and TinyDB files.

    \b
    Example:
      cbr import penguins.cbr more.csv --day-first
    """
    cases = open_stored(base)
    reasoner = reasoner_on(cases)
    ids = cases.add_many(file, **read)
    reasoner.assembly.learn()
    done(
        as_json,
        {"added": len(ids), "cases": len(cases)},
        f"Added {counted(len(ids))}; there are now {len(cases):,}.",
    )
