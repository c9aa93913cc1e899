"""``cbr explain``: a retriever's fitted model, in words."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options
from cbr.cli.opening import open_any, reasoner_on
from cbr.cli.output import emit_all, say


@click.command()
@options.base
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many entries to print; 0 for all.",
)
@options.retriever
@options.as_json
@options.roles
@options.reading
def explain(
    base: Path,
    limit: int,
    choices: dict[str, Any],
    as_json: bool,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Print what a retriever has learned: covers, regions, rules or boundaries.

    \b
    Example:
      cbr explain penguins.cbr --retriever sr
    """
    entries = reasoner_on(open_any(base, roles, read), choices).explain()
    shown = entries[: limit or None]
    if as_json:
        emit_all(shown)
        return
    for entry in shown:
        say(entry["text"])
    if len(shown) < len(entries):
        say(f"... and {len(entries) - len(shown):,} more; --limit 0 prints all.")
    if not entries:
        say("This retriever has learned nothing to explain from these cases.")
