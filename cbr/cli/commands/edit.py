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
@options.as_json
def edit(base: Path, case_id: int, values: dict[str, str], as_json: bool) -> None:
    """Change a case's values. ATTR= deletes a value.

    \b
    Example:
      cbr edit penguins.cbr 12 sex=female year=
    """
    from cbr.maintenance.pages import record

    if not values:
        raise InputError("give the values to change, as ATTR=VALUE")
    cases = open_stored(base)
    cases.update(case_id, values)
    done(as_json, record(cases[case_id]), f"Case {case_id}: {views.named(cases[case_id])}")
