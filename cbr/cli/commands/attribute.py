"""``cbr attribute``: the group of commands that change the schema and the cases together."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options
from cbr.cli.opening import open_stored
from cbr.cli.output import done


@click.group()
def attribute() -> None:
    """Add, rename, retype or drop an attribute.

    \b
    Example:
      cbr attribute rename penguins.cbr body_mass_g mass
    """


def _restructure(action: str, base: Path, as_json: bool, **arguments: Any) -> None:
    """Call ``casebase.restructure.ACTION_attribute``, and print the attributes that result."""
    from casebase import restructure

    cases = open_stored(base)
    getattr(restructure, f"{action}_attribute")(cases, **arguments)
    done(
        as_json,
        {"attributes": cases.schema.names},
        f"The attributes are now: {', '.join(cases.schema.names)}",
    )


_NAMED = options.stacked(options.base, click.argument("name"), options.as_json)


@attribute.command()
@_NAMED
@click.option("--type", default="auto", help="Its type. By default the first value decides.")
@click.option("--role", default="problem", help="problem, solution or ignored.")
@click.option("--default", metavar="VALUE", help="The value for the stored cases.")
def add(**arguments: Any) -> None:
    """Add an attribute.

    \b
    Example:
      cbr attribute add penguins.cbr tagged --type boolean --default no
    """
    _restructure("add", **arguments)


@attribute.command()
@_NAMED
@click.argument("new_name")
def rename(**arguments: Any) -> None:
    """Rename an attribute, in the model and in every case.

    \b
    Example:
      cbr attribute rename penguins.cbr body_mass_g mass
    """
    _restructure("rename", **arguments)


@attribute.command()
@_NAMED
@click.argument("type")
def retype(**arguments: Any) -> None:
    """Give an attribute another type. Nothing changes if a stored value does not fit.

    \b
    Example:
      cbr attribute retype penguins.cbr year category
    """
    _restructure("retype", **arguments)


@attribute.command()
@_NAMED
@click.confirmation_option(prompt="Its values will be erased for good. Go on?")
def drop(**arguments: Any) -> None:
    """Delete an attribute and its values.

    \b
    Example:
      cbr attribute drop penguins.cbr year --yes
    """
    _restructure("drop", **arguments)
