"""Ask a person for a verdict on a proposal, and retain it."""

from typing import TYPE_CHECKING

import click

from casebase.errors import InputError
from cbr.cli import views
from cbr.cli.output import plain, say

if TYPE_CHECKING:
    from cbr.proposal import Proposal
    from cbr.reasoner import Reasoner


def review_and_retain(
    reasoner: Reasoner, proposal: Proposal, replace: bool | None, may_skip: bool = False
) -> None:
    """Ask for a verdict on ``proposal``, and retain it with ``replace``. If it ``may_skip``, none need be given."""
    from cbr.reasoner import retain_and_report

    allowed = ["accept", "correct", "reject"]
    if may_skip:
        allowed.append("skip")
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
    if chosen == "skip":
        say(views.retained(None, None))
        return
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
