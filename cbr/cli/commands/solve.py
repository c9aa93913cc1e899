"""``cbr solve``: a proposal for one problem or a file of them, and the dialogue that revises it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError
from cbr.cli import options, views
from cbr.cli.answer_files import write_answers
from cbr.cli.opening import dask_client, open_any, reasoner_on
from cbr.cli.output import emit_all, listed, plain, say

if TYPE_CHECKING:
    from cbr.proposal import Proposal
    from cbr.reasoner import Reasoner


@click.command()
@options.problems
@click.option("--review", is_flag=True, help="Ask to accept, correct or reject each answer, and retain it.")
@options.replace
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
) -> None:
    """Propose a solution, with its reasons.

    \b
    Example:
      cbr solve penguins.cbr bill_length_mm=46 flipper_length_mm=195 --review
      cbr solve penguins.cbr --from new.csv -o answers.xlsx
    """
    from cbr.uncompared import tell_of_typed

    options.require_one_source(values, source, cluster, output)
    if replace is not None and not review:
        raise InputError("--replace and --no-replace are for use with --review")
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
        if as_json:
            emit_all(proposal.to_json() for proposal in proposals)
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
            if review:
                _review(reasoner, proposal, replace)


def _review(reasoner: Reasoner, proposal: Proposal, replace: bool | None) -> None:
    """Ask for a verdict on ``proposal``, and retain it."""
    from cbr.reasoner import retain_and_report

    allowed = ["accept", "correct", "reject"]
    if proposal.solution is None:
        allowed.remove("accept")

    def choice(text: str) -> str:
        chosen = [word for word in allowed if word.startswith(text.strip().lower() or "?")]
        if not chosen:
            raise click.BadParameter(f"answer {' or '.join(allowed)}")
        return chosen[0]

    chosen = click.prompt(
        "\n" + ", ".join(f"[{word[0]}]{word[1:]}" for word in allowed), value_proc=choice, err=True
    )
    while True:
        solution = {}
        if chosen == "correct":
            for attribute in reasoner.cases.schema.solution:
                solution[attribute.name] = click.prompt(plain(attribute.name), err=True)
        try:
            revised = reasoner.revise(proposal, solution or None, reject=chosen == "reject")
            break
        except InputError as error:
            click.echo(plain(str(error)), err=True)
    say(views.retained(*retain_and_report(reasoner, revised, replace=None if revised.rejected else replace)))
