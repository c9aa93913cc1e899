"""``cbr list``: a page of the current or the retired cases."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_any
from cbr.cli.output import emit, say, table


@click.command("list")
@options.base
@options.where
@click.option("--sort", metavar="ATTR", help="Order by this attribute; -ATTR for descending.")
@click.option("--limit", type=int, default=20, show_default=True, help="How many cases to show.")
@click.option("--offset", type=int, default=0, help="How many to skip.")
@click.option("--retired", is_flag=True, help="List the retired cases instead.")
@options.as_json
@options.roles
@options.reading
def list_(base: Path, as_json: bool, roles: dict[str, Any], read: dict[str, Any], **paging: Any) -> None:
    """List cases, a page at a time.

    \b
    Example:
      cbr list penguins.cbr --where "body_mass_g>6000" --sort=-body_mass_g
    """
    from cbr.maintenance.pages import page

    cases = open_any(base, roles, read)
    found = page(cases, **paging)
    if as_json:
        emit(found.to_json())
        return
    notes = ["batch", "reason"] if paging["retired"] else []
    rows = (
        [case.id, *(getattr(case.history, note) for note in notes), *case.values()] for case in found.cases
    )
    table(["id", *notes, *cases.schema.names], rows)
    say(f"{len(found.cases):,} of {counted(found.total)}, from offset {found.offset:,}.")
