"""``cbr check``: look for damage and doubtful cases, or salvage a damaged folder."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import open_any
from cbr.cli.output import done, listed, say


@click.command()
@options.base
@click.option(
    "--salvage",
    type=options.PATH,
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
        if not as_json:
            for problem in rescued.problems:
                say(problem)
        return
    findings = examine(open_any(base, roles, read))
    done(
        as_json,
        {"findings": [finding.to_json() for finding in findings]},
        f"{counted(len(findings), 'finding')}." if findings else "All is well.",
    )
    if not as_json:
        for finding in findings:
            ids = f" (ids {listed(finding.ids)})" if finding.ids else ""
            say(f"{finding.level}: {finding.message}{ids}")
    if any(finding.level == "error" for finding in findings):
        raise SystemExit(1)
