"""``cbr stats``: a summary of what a case base holds."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_any, reasoner_on
from cbr.cli.output import emit, listed, say, table


@click.command()
@options.base
@options.as_json
@options.roles
@options.reading
def stats(base: Path, as_json: bool, roles: dict[str, Any], read: dict[str, Any]) -> None:
    """Count cases, classes, missing values, covers and growth.

    \b
    Example:
      cbr stats penguins.cbr
    """
    from cbr.maintenance.browse import stats as count

    cases = open_any(base, roles, read)
    found = count(reasoner_on(cases))
    if as_json:
        emit(found)
        return
    say(f"{counted(found['cases'])}, and {found['retired']:,} retired.")
    if rejections := cases.rejections():
        say(f"{counted(len(rejections), 'rejected answer')}; see cbr rejections.")
    if found["covers"]:
        say(
            "{count:,} covers; the median has a size of {median:g}, and the largest of {largest:,}.".format(
                **found["covers"]
            )
        )
    say("Growth: " + ", ".join(f"{when} {number:,}" for when, number in found["growth"].items()))
    for name, classes in found["classes"].items():
        say(f"{name}: " + listed(f"{label} {number:,}" for label, number in classes.items()))
    say()
    keys = ["type", "role", "missing", "distinct", "min", "max"]
    table(
        ["attribute", *keys], ([name, *map(entry.get, keys)] for name, entry in found["attributes"].items())
    )
