"""``cbr compact``: empty the journal into the main file."""

from pathlib import Path

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command()
@options.base
@options.as_json
def compact(base: Path, as_json: bool) -> None:
    """Fold the journal into cases.json.

    \b
    Example:
      cbr compact penguins.cbr
    """
    cases = open_stored(base)
    cases.compact()
    done(as_json, {"cases": len(cases)}, f"cases.json now holds all {counted(len(cases))}.")
