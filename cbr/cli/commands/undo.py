"""``cbr undo``: take back the latest retain."""

from pathlib import Path

import click

from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done, listed


@click.command()
@options.base
@click.option(
    "--change", type=int, metavar="N", help="Refuse unless the latest retain is this one, from its --json."
)
@options.as_json
def undo(base: Path, change: int | None, as_json: bool) -> None:
    """Take back the latest retain or rejection, and all that it did.

    To take back a removal, use cbr restore.

    \b
    Example:
      cbr undo penguins.cbr
    """
    undone = open_stored(base).undo(change)
    parts = {
        "Retired case": undone.added,
        "Took back a confirmation of case": undone.confirmed,
        "Restored case": undone.retired,
        "Took back one count of rejection": undone.rejections,
    }
    text = " ".join(f"{words} {listed(ids)}." for words, ids in parts.items() if ids)
    done(as_json, undone.to_json(), f"Undone. {text}")
