"""``cbr ask``: a dialogue that asks the next best question until there is an answer."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError, unknown
from casebase.schema.values import caseless
from cbr.cli import options, views
from cbr.cli.opening import open_any, reasoner_on
from cbr.cli.output import plain, say
from cbr.cli.review import review_and_retain

if TYPE_CHECKING:
    from casebase.base import CaseBase
    from cbr.consultation import Dialogue
    from cbr.dialogue.question import Question

_UNKNOWN, _BACK, _ENOUGH = "?", "<", "!"


@click.command()
@options.base
@options.values
@click.option("--sure", type=float, metavar="C", help="Stop at this confidence; 0.98 by default.")
@options.query
@options.retriever
@options.replace
@options.roles
@options.reading
def ask(
    base: Path,
    values: dict[str, str],
    sure: float | None,
    query: dict[str, Any],
    choices: dict[str, Any],
    replace: bool | None,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Ask what matters most, until there is an answer. Then review and retain it.

    Enter or ? says that you do not know, < goes back a step, and ! asks for the answer now.

    \b
    Example:
      cbr ask penguins.cbr island=Dream
    """
    from cbr.consultation import Dialogue
    from cbr.dialogue.choosing import SURE

    reasoner = reasoner_on(open_any(base, roles, read), choices)
    dialogue = Dialogue(reasoner, values, sure=SURE if sure is None else sure, **query)
    say(f"Enter or {_UNKNOWN} if you do not know, {_BACK} to go back, {_ENOUGH} for the answer now.")
    while _goes_on(reasoner.cases, dialogue):
        pass
    say()
    if dialogue.proposal is None:
        say("Nothing is known that a case could be compared on, so there is no answer.")
        return
    views.show_proposal(reasoner.cases.schema, dialogue.proposal)
    if reasoner.cases.path:  # a data file cannot learn
        review_and_retain(reasoner, dialogue.proposal, replace, may_skip=True)


def _goes_on(cases: CaseBase, dialogue: Dialogue) -> bool:
    """Put one question, and act on what is typed."""
    question = dialogue.question
    if question is None:
        return False
    say()
    say(views.leading(dialogue.proposal))
    say(f"{dialogue.asked + 1}. {question.text}")
    views.show_replies(question)
    doubted = None
    while True:
        typed = click.prompt(">", "", show_default=False, prompt_suffix=" ", err=True).strip()
        try:
            if typed == _BACK:
                dialogue.back()
            elif typed.lower() in ("", _UNKNOWN, "don't know", "i don't know"):
                dialogue.answer(None)
            elif typed != _ENOUGH:
                dialogue.answer(typed if typed == doubted else _meant(cases, question, typed))
            return typed != _ENOUGH
        except InputError as error:
            click.echo(plain(str(error)), err=True)
            doubted = typed


def _meant(cases: CaseBase, question: Question, typed: str) -> str:
    """The start of one category will do. One that no case has is a slip, unless it is typed twice."""
    if cases.schema[question.attribute].type != "category":
        return typed
    with cases.mirror() as mirror:
        columns, position = mirror.columns, cases.schema.position(question.attribute)
        known = [str(columns.value(position, code)) for code in columns.counts(position).nonzero()[0]]
    begun = [value for value in known if caseless(value).startswith(caseless(typed))]
    if caseless(typed) in map(caseless, begun):
        return typed
    if len(begun) == 1:
        return begun[0]
    raise InputError(f"{unknown('value', typed, begun or known)}. Type it again to use it all the same")
