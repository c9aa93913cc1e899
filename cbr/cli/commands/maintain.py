"""``cbr maintain``: preview or apply a plan that retires cases."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options, views
from cbr.cli.opening import open_any
from cbr.cli.output import done, say, table

_SHOWN = 20  # rows of the table of removals


@click.command()
@options.base
@click.argument("task", type=click.Choice(["dedupe", "denoise", "condense"]))
@click.option(
    "--method",
    metavar="NAME",
    help="dedupe: exact, near. denoise: auto, renn, bbnr. condense: auto, cnn, footprint, icf, crr, boundary.",
)
@click.option("--apply", is_flag=True, help="Retire the cases. Without this, only preview.")
@click.option("-k", type=int, help="How many neighbours judge a case, in the methods other than auto.")
@click.option("--tolerance", type=float, help="How far apart two numeric solutions may be and still agree.")
@click.option("--min-similarity", type=float, metavar="S", help="For near duplicates; 0.99 by default.")
@options.as_json
@options.roles
@options.reading
def maintain(
    base: Path, as_json: bool, roles: dict[str, Any], read: dict[str, Any], apply: bool, **given: Any
) -> None:
    """Retire duplicate, noisy or redundant cases.

    \b
    Example:
      cbr maintain penguins.cbr condense --apply
    """
    from cbr.maintenance.plan import maintain as make_plan

    cases = open_any(base, roles, read, writing=apply)
    plan = make_plan(
        cases, apply=apply, **{name: value for name, value in given.items() if value is not None}
    )
    count = len(plan.removals)
    done(
        as_json,
        plan.to_json() | {"applied": apply},
        f"{plan.task} ({plan.method}) {'retired' if apply else 'would retire'} {count:,} of {counted(plan.cases)}.",
    )
    if as_json or not count:
        return
    views.show_change(plan.before, plan.after)
    say()
    table(["id", "why"], list(plan.removals.items())[:_SHOWN])
    say(f"... and {count - _SHOWN:,} more; --json lists them all." if count > _SHOWN else "")
    say(f"To undo: cbr restore {base}" if apply else "Nothing was changed. Add --apply to retire them.")
