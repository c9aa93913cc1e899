"""``cbr retain``: offer one solved case to the retention policy."""

from pathlib import Path

import click

from cbr.cli import options, views
from cbr.cli.opening import open_stored, reasoner_on
from cbr.cli.output import done


@click.command()
@options.base
@options.values
@options.case_weight
@options.replace
@options.new_columns
@options.as_json
def retain(
    base: Path,
    values: dict[str, str],
    weight: float | None,
    replace: bool | None,
    new_columns: bool,
    as_json: bool,
) -> None:
    """Store a solved case, or confirm a stored one again.

    The next query sees it, and cbr undo takes it back.

    \b
    Example:
      cbr retain penguins.cbr bill_length_mm=46 island=Dream species=Chinstrap
    """
    from cbr.reasoner import retain_and_report

    case_id, retention = retain_and_report(
        reasoner_on(open_stored(base)), values, replace=replace, weight=weight, new_columns=new_columns
    )
    text = views.retained(case_id, retention) if case_id else "Not retained: the case base already solves it."
    done(as_json, {"id": case_id, "retention": retention and retention.to_json()}, text)
