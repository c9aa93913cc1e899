"""``cbr import``: add a data file's cases to a case base, or keep the base in step with the file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError, counted
from cbr.cli import options
from cbr.cli.opening import open_stored, reasoner_on
from cbr.cli.output import done, say, table

if TYPE_CHECKING:
    from casebase.syncing.report import Synced

_SHOWN = 20  # rows of the table of differences


@click.command("import")
@options.base
@click.argument("file", type=options.PATH)
@click.option(
    "--key", metavar="COL", help="Update the cases that have a row's value in this column, and add the rest."
)
@options.as_one_dict(
    "wishes",
    ("retire", "overwrite", "preview"),
    click.option(
        "--retire", is_flag=True, default=None, help="With --key: retire the cases that the file lacks."
    ),
    click.option(
        "--overwrite",
        is_flag=True,
        default=None,
        help="With --key: let the file prevail over people's corrections.",
    ),
    click.option(
        "--preview", is_flag=True, default=None, help="With --key: show what would change, and stop."
    ),
)
@click.option("--append", is_flag=True, help="Add every row, even where its row id is stored already.")
@options.new_columns
@options.as_json
@options.reading
def import_(
    base: Path,
    file: Path,
    key: str | None,
    wishes: dict[str, Any],
    append: bool,
    new_columns: bool,
    as_json: bool,
    read: dict[str, Any],
) -> None:
    """Take in all of a file's cases, or none.

    It reads CSV, TSV, JSON, JSON Lines, YAML, ARFF, Parquet, xlsx, gzip and TinyDB files.

    \b
    Example:
      cbr import penguins.cbr more.csv --day-first
      cbr import desk.cbr today.csv --key ticket --preview
    """
    if key and append:
        raise InputError("--key updates the cases that --append would add again; give one of them")
    if not key and any(wishes.values()):
        raise InputError(f"--{next(name for name in wishes if wishes[name])} needs --key COL")
    cases = open_stored(base)
    reasoner = reasoner_on(cases)
    if key is None:
        added = len(cases.add_many(file, append=append, new_columns=new_columns, **read))
        reasoner.assembly.learn()
        text = f"Added {counted(added)}; there are now {len(cases):,}."
        done(as_json, {"added": added, "cases": len(cases)}, text)
        return
    synced, preview = (
        cases.sync(file, key, new_columns=new_columns, **wishes, **read),
        bool(wishes.get("preview")),
    )
    if not preview:
        reasoner.assembly.learn()
    counts = ", ".join(f"{count:,} {name}" for name, count in synced.counts().items())
    text = (
        f"Preview: {counts}. Nothing was changed."
        if preview
        else f"{counts}; that makes {counted(len(cases))}."
    )
    done(as_json, synced.to_json() | {"cases": len(cases), "applied": not preview}, text)
    if not as_json:
        _show_differences(synced, key, preview)


def _show_differences(synced: Synced, key: str, preview: bool) -> None:
    """What a person's work has held back, and in a preview also the rest."""
    shown = sorted(
        (each for each in synced.differences if preview or not each.applied), key=lambda d: d.applied
    )
    if shown:
        say()
        rows = ([*each[:-1], "the file's" if each.applied else "the stored"] for each in shown[:_SHOWN])
        table(["case", key, "attribute", "stored", "in the file", "prevails"], rows)
    if len(shown) > _SHOWN:
        say(f"... and {len(shown) - _SHOWN:,} more; --json lists them all.")
