"""Commands that keep a case base healthy."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options, views
from cbr.cli.output import done, emit, listed, say, table

_SHOWN = 20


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

    found = count(options.reasoner_on(options.open_any(base, roles, read)))
    if as_json:
        return emit(found)
    say(f"{counted(found['cases'])}, and {found['retired']:,} retired.")
    if found["covers"]:
        say(
            "{count:,} covers; the median holds {median:g} cases and the largest {largest:,}.".format(
                **found["covers"]
            )
        )
    say("Growth: " + ", ".join(f"{when} {number:,}" for when, number in found["growth"].items()))
    for name, classes in found["classes"].items():
        say(f"{name}: " + listed(f"{label} {number:,}" for label, number in classes.items()))
    say()
    keys = ["type", "role", "missing", "distinct", "min", "max"]
    return table(
        ["attribute", *keys], ([name, *map(entry.get, keys)] for name, entry in found["attributes"].items())
    )


@click.command()
@options.base
@click.option(
    "--salvage",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Rescue what can be read into this new folder.",
)
@options.as_json
@options.roles
@options.reading
def check(
    base: Path, salvage: Path | None, as_json: bool, roles: dict[str, Any], read: dict[str, Any]
) -> None:
    """Verify the files and the model, and report doubtful cases.

    The exit status is 1 for an error, and 0 if there are only warnings.

    \b
    Example:
      cbr check penguins.cbr
    """
    import attrs

    from casebase.store.salvage import salvage as rescue
    from cbr.maintenance.health import check as examine

    if salvage:
        rescued = rescue(base, salvage)
        done(
            as_json,
            attrs.asdict(rescued),
            f"Rescued {counted(rescued.cases)}, and {rescued.retired:,} retired, into {salvage}.",
        )
        for problem in () if as_json else rescued.problems:
            say(problem)
        return
    findings = examine(options.open_any(base, roles, read))
    done(
        as_json,
        {"findings": [finding.to_json() for finding in findings]},
        f"{counted(len(findings), 'finding')}." if findings else "All is well.",
    )
    for finding in () if as_json else findings:
        say(f"{finding.level}: {finding.message}" + f" (ids {listed(finding.ids)})" * bool(finding.ids))
    if any(finding.level == "error" for finding in findings):
        raise SystemExit(1)


@click.command()
@options.base
@options.as_json
def compact(base: Path, as_json: bool) -> None:
    """Fold the journal into cases.json.

    \b
    Example:
      cbr compact penguins.cbr
    """
    cases = options.open_stored(base)
    cases.compact()
    done(as_json, {"cases": len(cases)}, f"cases.json now holds all {counted(len(cases))}.")


@click.command()
@options.base
@click.argument("folder", type=click.Path(path_type=Path))
@options.as_json
def backup(base: Path, folder: Path, as_json: bool) -> None:
    """Copy the case base to a new folder, while others go on writing.

    \b
    Example:
      cbr backup penguins.cbr monday.cbr
    """
    options.open_stored(base).backup(folder)
    done(as_json, {"backup": str(folder)}, f"Copied {base} to {folder}.")


@click.command("accept-older")
@options.base
@options.as_json
def accept_older(base: Path, as_json: bool) -> None:
    """Go on from an older cases.json that you put back.

    The changes made since are given up. Any that the journal still has are moved to journal.torn.

    \b
    Example:
      cbr accept-older penguins.cbr
    """
    from casebase.store.copies import accept_older as accept

    accepted, count = accept(base), len(options.open_stored(base))
    text = "Accepted the older copy." if accepted else "There was nothing to accept."
    done(as_json, {"accepted": accepted, "cases": count}, f"{text} {base} has {counted(count)}.")


@click.command()
@options.base
@click.argument("task", type=click.Choice(["dedupe", "denoise", "condense"]))
@click.option(
    "--method",
    metavar="NAME",
    help="dedupe: exact, near. denoise: renn, bbnr. condense: cnn, footprint, icf, crr, boundary.",
)
@click.option("--apply", is_flag=True, help="Retire the cases. Without this, only preview.")
@click.option("-k", type=int, help="How many neighbours judge a case.")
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

    cases = options.open_any(base, roles, read, writing=apply)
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


COMMANDS = [stats, check, compact, backup, accept_older, maintain]
