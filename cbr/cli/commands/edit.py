"""``cbr edit``: correct one case."""

from pathlib import Path

import click

from casebase.errors import InputError
from cbr.cli import options, views
from cbr.cli.opening import case_id_in, open_stored
from cbr.cli.output import done


@click.command()
@options.base
@options.case
@options.values
@options.case_weight
@options.as_json
def edit(base: Path, case: str, values: dict[str, str], weight: float | None, as_json: bool) -> None:
    """Change a case's values, or its weight. ATTR= deletes a value.

    CASE is an id, or a key such as T-101 or ticket=101.

    \b
    Example:
      cbr edit penguins.cbr 12 sex=female year=
    """
    from cbr.maintenance.pages import record

    if not values and weight is None:
        raise InputError("give the values to change, as ATTR=VALUE, or a --weight")
    cases = open_stored(base)
    case_id = case_id_in(cases, case)
    if weight is None:
        cases.update(case_id, values)
    else:
        cases.update(case_id, values, weight=weight)
    edited = cases[case_id]
    weighed = "" if weight is None else f". Its weight is {weight:g}."
    done(as_json, record(edited), f"Case {case_id}: {views.named(edited)}{weighed}")
