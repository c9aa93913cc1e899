"""``cbr show``: one case in detail."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options, views
from cbr.cli.opening import case_id_in, open_any, reasoner_on
from cbr.cli.output import cell, emit, listed, say


@click.command()
@options.base
@options.case
@click.option("-k", type=int, default=5, show_default=True, help="How many neighbours to show.")
@options.as_json
@options.roles
@options.reading
def show(base: Path, case: str, k: int, as_json: bool, roles: dict[str, Any], read: dict[str, Any]) -> None:
    """Show a case, its history, its neighbours and what it helps to solve.

    CASE is an id, or a key such as T-101 or ticket=101.

    \b
    Example:
      cbr show penguins.cbr 12
    """
    from cbr.maintenance.browse import profile

    cases = open_any(base, roles, read)
    case_id = case_id_in(cases, case)
    found = profile(reasoner_on(cases), case_id, k)
    if as_json:
        emit(found.to_json())
        return
    say(f"Case {case_id}: {views.named(found.case)}")
    history = found.case.history
    say(f"History: {views.named(history.to_json()) or 'imported'}")
    confirmations = counted(history.confirmations, "confirmation")
    say(f"Weight {cell(history.weight)}, {confirmations}, support {cell(history.support)}.")
    say(f"It helps to solve {counted(len(found.solves))}: {listed(found.solves)}")
    say()
    views.show_matches(cases.schema, found.case, found.neighbours)
