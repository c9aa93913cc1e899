"""``cbr solve``: a proposal for one problem or a file of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError
from cbr.cli import options, views
from cbr.cli.answer_files import write_answers
from cbr.cli.opening import dask_client, open_any, reasoner_on
from cbr.cli.output import emit_all, listed, say
from cbr.cli.review import review_and_retain

if TYPE_CHECKING:
    from casebase.schema.schema import Schema


@click.command()
@options.problems
@click.option("--review", is_flag=True, help="Ask to accept, correct or reject each answer, and retain it.")
@options.replace
@click.option(
    "--why-not",
    is_flag=False,
    flag_value="",
    metavar="[SOLUTION]",
    help="Show what would have to change for this class, range (10..20) or NAME=VALUE; or alone, for any other.",
)
def solve(
    base: Path,
    values: dict[str, str],
    source: Path | None,
    output: Path | None,
    force: bool,
    query: dict[str, Any],
    choices: dict[str, Any],
    as_json: bool,
    cluster: str | None,
    roles: dict[str, Any],
    read: dict[str, Any],
    review: bool,
    replace: bool | None,
    why_not: str | None,
) -> None:
    """Propose a solution, with its reasons.

    \b
    Example:
      cbr solve penguins.cbr bill_length_mm=46 flipper_length_mm=195 --review
      cbr solve penguins.cbr --from new.csv -o answers.xlsx
      cbr solve penguins.cbr bill_length_mm=46 island=Dream --why-not Adelie
    """
    from cbr.dialogue.contrast import contrast, contrast_json
    from cbr.options import Options
    from cbr.uncompared import tell_of_typed

    options.require_one_source(values, source, cluster, output)
    if replace is not None and not review:
        raise InputError("--replace and --no-replace are for use with --review")
    if why_not is not None and source:
        raise InputError("--why-not is for one problem, and not for a file of them")
    cases = open_any(base, roles, read, writing=review)
    if not cases.schema.solution:
        raise InputError("there is no solution attribute; name one with --solution, or use cbr retrieve")
    if review and (as_json or output):
        raise InputError("--review asks questions, so it cannot print JSON or write a file")
    reasoner = reasoner_on(cases, choices)
    with dask_client(cluster) as client:
        batch = {"client": client, "read": options.for_queries(read), **query}
        if source and output:
            write_answers(reasoner, source, output, solving=True, force=force, as_json=as_json, **batch)
            return
        proposals = (
            reasoner.iter_solve(source, **batch) if source else iter([reasoner.solve(values, **query)])
        )
        tell_of_typed(cases, values, retaining=review)
        found = None
        if why_not is not None:
            found = contrast(reasoner.assembly, values, _wanted(cases.schema, why_not), Options(**query))
        if as_json:
            added = {} if found is None else contrast_json(found)
            emit_all(proposal.to_json() | added for proposal in proposals)
            return
        for row, proposal in enumerate(proposals, 1):
            if not source:
                views.show_proposal(cases.schema, proposal)
            elif review and proposal.matches:  # ask again, so that each answer has learned from the last
                proposal = reasoner.solve(proposal.problem, **query)
                views.show_proposal(cases.schema, proposal)
            else:
                cited = f"  from cases {listed(m.id for m in proposal.matches)}" if proposal.solution else ""
                say(f"{row}: {views.verdict(proposal)}{cited}")
            if found is not None:
                views.show_contrast(found)
            if review:
                review_and_retain(reasoner, proposal, replace)


def _wanted(schema: Schema, typed: str) -> Any:
    """What was ``typed`` after --why-not, as `Reasoner.contrast` takes it."""
    name, mark, value = typed.partition("=")
    if not mark or name not in schema:
        return typed or None
    if schema[name].role != "solution":
        raise InputError(f"--why-not takes a solution, and {name} is none. With no value, it must come last")
    return {name: value}
