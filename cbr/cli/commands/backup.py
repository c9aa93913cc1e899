"""``cbr backup``: a consistent copy of a case base in use."""

from pathlib import Path

import click

from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command()
@options.base
@click.argument("folder", type=options.PATH)
@options.as_json
def backup(base: Path, folder: Path, as_json: bool) -> None:
    """Copy the case base to a new folder, while others go on writing.

    \b
    Example:
      cbr backup penguins.cbr monday.cbr
    """
    open_stored(base).backup(folder)
    done(as_json, {"backup": str(folder)}, f"Copied {base} to {folder}.")
