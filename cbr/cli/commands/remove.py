"""``cbr remove``: retire cases, or erase them for good."""

from pathlib import Path

import click

from casebase.errors import InputError, counted
from cbr.cli import options
from cbr.cli.opening import case_id_in, open_stored
from cbr.cli.output import done


@click.command()
@options.base
@options.cases
@options.where
@click.option(
    "--purge", is_flag=True, help="Erase them from every file, retired ones too. This cannot be undone."
)
@options.as_json
def remove(base: Path, named: tuple[str, ...], where: tuple[str, ...], purge: bool, as_json: bool) -> None:
    """Retire cases, by id, by key or by filter.

    CASE is an id, or a key such as T-101 or ticket=101.

    \b
    Example:
      cbr remove penguins.cbr 12 13
    """
    if bool(named) == bool(where):
        raise InputError("give either ids or --where")
    cases = open_stored(base)
    with cases.transaction():
        ids = [case_id_in(cases, each) for each in named]
        removed = cases.remove(ids or cases.ids(where, with_retired=purge), purge=purge)
    if purge:
        text = f"Erased {counted(len(removed))}."
    else:
        text = f"Retired {counted(len(removed))}."
        if removed:
            text += f" To undo: cbr restore {base}"
    done(as_json, {"removed": removed}, text)
