"""Commands that bring cases in and out."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.output import done, say, table

_PATH = click.Path(path_type=Path)


@click.command()
@options.base
@click.argument("file", type=_PATH, required=False)
@options.roles
@options.as_json
@options.reading
def init(base: Path, file: Path | None, roles: dict[str, Any], as_json: bool, read: dict[str, Any]) -> None:
    """Make a case base, empty or from a file, and build its index.

    \b
    Example:
      cbr init penguins.cbr examples/penguins.csv --solution species
    """
    from casebase.base import CaseBase
    from casebase.schema.model import Model
    from cbr.configuration import Choices, Configuration

    if "model" in roles:  # a mistake in it should not leave a folder behind
        Configuration(Model.read(roles["model"]), Choices()).retriever()
    with CaseBase.create(base, file, **roles, **read) as cases:
        options.reasoner_on(cases).solver()
        attributes = [{"name": a.name, "type": a.type, "role": a.role} for a in cases.schema]
        done(
            as_json,
            {"cases": len(cases), "attributes": attributes},
            f"Made {base} with {counted(len(cases))}.",
        )
    if attributes and not as_json:
        say()
        table(["attribute", "type", "role"], (list(attribute.values()) for attribute in attributes))


@click.command("import")
@options.base
@click.argument("file", type=_PATH)
@options.as_json
@options.reading
def import_(base: Path, file: Path, as_json: bool, read: dict[str, Any]) -> None:
    """Add all of a file's cases, or none.

    It reads CSV, TSV, JSON, JSON Lines, Parquet, xlsx, gzip and TinyDB files.

    \b
    Example:
      cbr import penguins.cbr more.csv --day-first
    """
    cases = options.open_stored(base)
    reasoner = options.reasoner_on(cases)
    ids = cases.add_many(file, **read)
    reasoner.solver()
    done(
        as_json,
        {"added": len(ids), "cases": len(cases)},
        f"Added {counted(len(ids))}; there are now {len(cases):,}.",
    )


@click.command()
@options.base
@click.argument("file", type=_PATH)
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
    count = options.open_any(base, roles, read).export(file, where, force=force)
    done(as_json, {"exported": count}, f"Wrote {counted(count)} to {file}.")


@click.command()
@options.base
@click.argument("other", type=_PATH)
@options.as_json
def merge(base: Path, other: Path, as_json: bool) -> None:
    """Add the cases of another case base that this one lacks.

    \b
    Example:
      cbr merge penguins.cbr colony.cbr
    """
    from casebase.restructure import merge as merge_bases

    ids = merge_bases(options.open_stored(base), options.open_stored(other))
    done(as_json, {"added": len(ids)}, f"Added {counted(len(ids))}.")


COMMANDS = [init, import_, export, merge]
