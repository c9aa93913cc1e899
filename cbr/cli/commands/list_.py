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
@click.option(
    "--sort", metavar="NAME", help="Order by an attribute, id or history field; -NAME for descending."
)
@click.option("--limit", type=int, default=20, show_default=True, help="How many cases to show.")
@click.option("--offset", type=int, default=0, help="How many to skip.")
@click.option("--retired", is_flag=True, help="List the retired cases instead.")
@options.as_json
@options.roles
@options.reading
def list_(base: Path, as_json: bool, roles: dict[str, Any], read: dict[str, Any], **paging: Any) -> None:
    """List cases, a page at a time.

    --where and --sort also take id, and history such as added and confirmed. If an attribute has that name, write
    cbr.id or cbr.confirmed.

    \b
    Example:
      cbr list penguins.cbr --where "body_mass_g>6000" --sort=-body_mass_g
    """
    from casebase.columns.facts import FACTS, ID, name_of
    from casebase.selection import facts_used
    from cbr.maintenance.pages import page

    cases = open_any(base, roles, read)
    found = page(cases, **paging)
    if as_json:
        emit(found.to_json())
        return
    schema = cases.schema
    notes = [FACTS["batch"], FACTS["reason"]] if paging["retired"] else []
    notes += [
        fact for fact in facts_used(schema, paging["where"], paging["sort"]) if fact not in (ID, *notes)
    ]
    rows = (
        [case.id, *(getattr(case.history, note.name) for note in notes), *case.values()]
        for case in found.cases
    )
    table([*(name_of(fact, schema) for fact in (ID, *notes)), *schema.names], rows)
    say(f"{len(found.cases):,} of {counted(found.total)}, from offset {found.offset:,}.")
