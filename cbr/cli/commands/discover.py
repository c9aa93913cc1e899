"""``cbr discover``: find candidates for a new class among novel problems."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import InputError, counted
from cbr.cli import options, views
from cbr.cli.opening import open_stored, reasoner_on
from cbr.cli.output import done, emit, say


@click.command()
@options.base
@click.argument("file", type=options.PATH)
@click.option(
    "--group", type=click.IntRange(1), metavar="N", help="Retain this group's problems, with --label."
)
@click.option("--label", multiple=True, metavar="ATTR=VALUE", help="The solution of that group.")
@options.retriever
@options.as_json
@options.reading
def discover(
    base: Path,
    file: Path,
    group: int | None,
    label: tuple[str, ...],
    choices: dict[str, Any],
    as_json: bool,
    read: dict[str, Any],
) -> None:
    """Group the novel problems in a file, and label a group as a new class.

    \b
    Example:
      cbr discover penguins.cbr seen.csv --retriever bpc --group 1 --label species=Emperor
    """
    from cbr.discovery import discover as find_groups

    if bool(group) != bool(label):
        raise InputError("--group and --label go together")
    groups = find_groups(reasoner_on(open_stored(base), choices), file, read=options.for_queries(read))
    if group:
        if group > len(groups):
            raise InputError(f"there is no group {group}; {file} has {counted(len(groups), 'group')}")
        ids = groups[group - 1].label(options.pairs(label))
        done(as_json, {"ids": ids}, f"Retained {counted(len(ids))}.")
    elif as_json:
        emit({"groups": [[row + 1 for row in found.rows] for found in groups]})
    else:
        say(f"{counted(len(groups), 'group')} of novel problems.")
        for number, found in enumerate(groups, 1):
            example = f"row {found.rows[0] + 1}: {views.named(found.proposals[0].problem)}"
            say(f"{number}: {counted(len(found.rows), 'problem')}, such as {example}")
