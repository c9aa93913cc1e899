"""Commands that look at cases and change them."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import InputError, counted
from cbr.cli import options, views
from cbr.cli.output import done, emit, listed, say, table

_ID = click.argument("case_id", metavar="ID", type=int)
_IDS = click.argument("ids", nargs=-1, type=int, metavar="[ID]...")


@click.command("list")
@options.base
@options.where
@click.option("--sort", metavar="ATTR", help="Order by this attribute; -ATTR for descending.")
@click.option("--limit", type=int, default=20, show_default=True, help="How many cases to show.")
@click.option("--offset", type=int, default=0, help="How many to skip.")
@click.option("--retired", is_flag=True, help="List the retired cases instead.")
@options.as_json
@options.roles
@options.reading
def list_(base: Path, as_json: bool, roles: dict[str, Any], read: dict[str, Any], **paging: Any) -> None:
    """List cases, a page at a time.

    \b
    Example:
      cbr list penguins.cbr --where "body_mass_g>6000" --sort=-body_mass_g
    """
    from cbr.maintenance.browse import page

    cases = options.open_any(base, roles, read)
    found = page(cases, **paging)
    if as_json:
        return emit(found.to_json())
    notes = ["batch", "reason"] * paging["retired"]
    rows = (
        [case.id, *(getattr(case.history, note) for note in notes), *case.values()] for case in found.cases
    )
    table(["id", *notes, *cases.schema.names], rows)
    return say(f"{len(found.cases):,} of {counted(found.total)}, from offset {found.offset:,}.")


@click.command()
@options.base
@_ID
@click.option("-k", type=int, default=5, show_default=True, help="How many neighbours to show.")
@options.as_json
@options.roles
@options.reading
def show(
    base: Path, case_id: int, k: int, as_json: bool, roles: dict[str, Any], read: dict[str, Any]
) -> None:
    """Show a case, its history, its neighbours and what it helps to solve.

    \b
    Example:
      cbr show penguins.cbr 12
    """
    from cbr.maintenance.browse import profile

    cases = options.open_any(base, roles, read)
    found = profile(options.reasoner_on(cases), case_id, k)
    if as_json:
        return emit(found.to_json())
    say(f"Case {case_id}: {views.named(found.case)}")
    say(f"History: {views.named(found.case.history.to_json()) or 'imported'}")
    say(f"It helps to solve {counted(len(found.solves))}: {listed(found.solves)}")
    say()
    return views.show_matches(cases.schema, found.case, found.neighbours)


@click.command()
@options.base
@_ID
@options.values
@options.as_json
def edit(base: Path, case_id: int, values: dict[str, str], as_json: bool) -> None:
    """Change a case's values. ATTR= deletes a value.

    \b
    Example:
      cbr edit penguins.cbr 12 sex=female year=
    """
    from cbr.maintenance.browse import record

    if not values:
        raise InputError("give the values to change, as ATTR=VALUE")
    cases = options.open_stored(base)
    cases.update(case_id, values)
    done(as_json, record(cases[case_id]), f"Case {case_id}: {views.named(cases[case_id])}")


@click.command()
@options.base
@_IDS
@options.where
@click.option(
    "--purge", is_flag=True, help="Erase them from every file, retired ones too. This cannot be undone."
)
@options.as_json
def remove(base: Path, ids: tuple[int, ...], where: tuple[str, ...], purge: bool, as_json: bool) -> None:
    """Retire cases, by id or by filter.

    \b
    Example:
      cbr remove penguins.cbr 12 13
    """
    if bool(ids) == bool(where):
        raise InputError("give either ids or --where")
    cases = options.open_stored(base)
    with cases.transaction():
        removed = cases.remove(ids or cases.ids(where, with_retired=purge), purge=purge)
    text = (
        f"Erased {counted(len(removed))}."
        if purge
        else f"Retired {counted(len(removed))}." + f" To undo: cbr restore {base}" * bool(removed)
    )
    done(as_json, {"removed": removed}, text)


@click.command()
@options.base
@_IDS
@click.option("--batch", type=int, metavar="N", help="A batch that cbr list --retired shows.")
@options.as_json
def restore(base: Path, ids: tuple[int, ...], batch: int | None, as_json: bool) -> None:
    """Bring retired cases back: these, or else those of the latest removal.

    \b
    Example:
      cbr restore penguins.cbr
    """
    restored = options.open_stored(base).restore(ids or None, batch=batch)
    done(as_json, {"restored": restored}, f"Restored {counted(len(restored))}.")


@click.group()
def attribute() -> None:
    """Add, rename, retype or drop an attribute.

    \b
    Example:
      cbr attribute rename penguins.cbr body_mass_g mass
    """


def _restructure(action: str, base: Path, as_json: bool, **arguments: Any) -> None:
    from casebase import restructure

    cases = options.open_stored(base)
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


COMMANDS = [list_, show, edit, remove, restore, attribute]
