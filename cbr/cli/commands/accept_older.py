"""``cbr accept-older``: confirm that an older main file was put back on purpose."""

from pathlib import Path

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command("accept-older")
@options.base
@options.as_json
def accept_older(base: Path, as_json: bool) -> None:
    """Go on from an older cases.json that you put back.

    The changes made since are given up. Any that the journal still has are moved to journal.torn.

    \b
    Example:
      cbr accept-older penguins.cbr
    """
    from casebase.store.copies import accept_older as accept

    accepted, count = accept(base), len(open_stored(base))
    text = "Accepted the older copy." if accepted else "There was nothing to accept."
    done(as_json, {"accepted": accepted, "cases": count}, f"{text} {base} has {counted(count)}.")
