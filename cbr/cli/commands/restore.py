"""``cbr restore``: undo a removal."""

from pathlib import Path

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command()
@options.base
@options.case_ids
@click.option("--batch", type=int, metavar="N", help="A batch that cbr list --retired shows.")
@options.as_json
def restore(base: Path, ids: tuple[int, ...], batch: int | None, as_json: bool) -> None:
    """Bring retired cases back: these, or else those of the latest removal.

    To take back a retain, use cbr undo.

    \b
    Example:
      cbr restore penguins.cbr
    """
    restored = open_stored(base).restore(ids or None, batch=batch)
    done(as_json, {"restored": restored}, f"Restored {counted(len(restored))}.")
