"""``cbr init``: make a case-base folder."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import reasoner_on
from cbr.cli.output import done, say, table


@click.command()
@options.base
@click.argument("file", type=options.PATH, required=False)
@options.roles
@options.as_json
@options.reading
def init(base: Path, file: Path | None, roles: dict[str, Any], as_json: bool, read: dict[str, Any]) -> None:
    """Make a case base, empty or from a file, build its index, and learn from its cases.

    \b
    Example:
      cbr init penguins.cbr examples/penguins.csv --solution species
    """
    from casebase.base import CaseBase
    from casebase.schema.model import Model
    from cbr.configuration import Choices, Configuration

    if "model" in roles:  # a mistake in it should not leave a folder behind
        Configuration(Model.read(roles["model"]), Choices())
    with CaseBase.create(base, file, **roles, **read) as cases:
        reasoner_on(cases).assembly.learn()
        attributes = [{"name": a.name, "type": a.type, "role": a.role} for a in cases.schema]
        done(
            as_json,
            {"cases": len(cases), "attributes": attributes},
            f"Made {base} with {counted(len(cases))}.",
        )
    if attributes and not as_json:
        say()
        table(["attribute", "type", "role"], (list(attribute.values()) for attribute in attributes))
