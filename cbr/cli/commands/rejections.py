"""``cbr rejections``: list the answers that were rejected, or erase some."""

from pathlib import Path

import click

from casebase.errors import counted
from cbr.cli import options, views
from cbr.cli.opening import open_stored
from cbr.cli.output import done, emit, say, table


@click.command()
@options.base
@click.option("--erase", type=int, multiple=True, metavar="ID", help="Erase this one from every file.")
@options.as_json
def rejections(base: Path, erase: tuple[int, ...], as_json: bool) -> None:
    """List the answers that were rejected, or erase one.

    \b
    Example:
      cbr rejections penguins.cbr
    """
    cases = open_stored(base)
    if erase:
        erased = cases.erase_rejections(erase)
        done(as_json, {"erased": erased}, f"Erased {counted(len(erased), 'rejection')}.")
        return
    found = cases.rejections()
    if as_json:
        emit({"total": len(found), "rejections": [each.to_json() for each in found]})
    elif found:
        rows = ([r.id, views.named(r.problem), views.named(r.solution), r.count, r.last[:10]] for r in found)
        table(["id", "problem", "rejected", "times", "last"], rows)
    else:
        say("No answer has been rejected.")
