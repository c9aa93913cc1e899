"""``cbr edit``: correct one case."""

from pathlib import Path

import click

from casebase.errors import InputError
from cbr.cli import options, views
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.command()
@options.base
@options.case_id
@options.values
@options.case_weight
@options.as_json
def edit(base: Path, case_id: int, values: dict[str, str], weight: float | None, as_json: bool) -> None:
    """Change a case's values, or its weight. ATTR= deletes a value.

    \b
    Example:
      cbr edit penguins.cbr 12 sex=female year=
    """
    from cbr.maintenance.pages import record

    if not values and weight is None:
        raise InputError("give the values to change, as ATTR=VALUE, or a --weight")
    cases = open_stored(base)
    if weight is None:
        cases.update(case_id, values)
    else:
        cases.update(case_id, values, weight=weight)
    case = cases[case_id]
    weighed = "" if weight is None else f". Its weight is {weight:g}."
    done(as_json, record(case), f"Case {case_id}: {views.named(case)}{weighed}")
