"""``cbr merge``: add another case base's cases."""

from pathlib import Path

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command()
@options.base
@click.argument("other", type=options.PATH)
@options.as_json
def merge(base: Path, other: Path, as_json: bool) -> None:
    """Add the cases of another case base that this one lacks.

    \b
    Example:
      cbr merge penguins.cbr colony.cbr
    """
    from casebase.merging import merge as merge_bases

    ids = merge_bases(open_stored(base), open_stored(other))
    done(as_json, {"added": len(ids)}, f"Added {counted(len(ids))}.")
