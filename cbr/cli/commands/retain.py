"""``cbr retain``: offer one solved case to the retention policy."""

from pathlib import Path

import click

from cbr.cli import options
from cbr.cli.opening import open_stored, reasoner_on
from cbr.cli.output import done


@click.command()
@options.base
@options.values
@options.as_json
def retain(base: Path, values: dict[str, str], as_json: bool) -> None:
    """Store a solved case. The next query sees it.

    \b
    Example:
      cbr retain penguins.cbr bill_length_mm=46 island=Dream species=Chinstrap
    """
    cases = open_stored(base)
    highest = cases.contents().highest_id
    case_id = reasoner_on(cases).retain(values)
    if not case_id:
        text = "Not retained: the case base already solves it."
    elif case_id > highest:
        text = f"Retained as case {case_id}."
    else:
        text = f"Already stored as case {case_id}."
    done(as_json, {"id": case_id}, text)
