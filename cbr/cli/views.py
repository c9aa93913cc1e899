"""Matches, proposals and reports, for people to read."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from casebase.errors import counted
from cbr.cli.output import cell, listed, say, table, table_in_parts

if TYPE_CHECKING:
    from casebase.schema.schema import Schema
    from casebase.undoing import Retention
    from cbr.dialogue.contrast import Contrast
    from cbr.dialogue.question import Question
    from cbr.evaluation.report import Report
    from cbr.matches import Match
    from cbr.proposal import Proposal

_MAX_RIVALS, _MAX_CONFUSION = 3, 12


def named(values: Mapping[str, Any] | None) -> str:
    """Values on one line, as ``island = Dream, year = 2008``. Missing ones are left out."""
    return ", ".join(f"{name} = {cell(value)}" for name, value in (values or {}).items() if value is not None)


def show_matches(
    schema: Schema,
    problem: Mapping[str, Any],
    matches: Sequence[Match],
    shares: Mapping[int, float] | None = None,
) -> None:
    """Cases side by side, each value with its similarity to the problem's. ``shares`` of the vote are by id."""
    if not matches:
        say("No case matches.")
        return
    rows: list[list[Any]] = [["similarity", "", *(f"{match.similarity:.3f}" for match in matches)]]
    if shares:
        rows.append(
            ["share of vote", "", *(_percent(shares[m.id]) if m.id in shares else "-" for m in matches)]
        )
    for attribute in sorted(schema, key=lambda a: (a.role != "solution", a.name not in matches[0].local)):
        name = attribute.name
        rows.append([name, problem.get(name), *(_scored(match, name) for match in matches)])
    table_in_parts(["", "problem", *(f"case {match.id}" for match in matches)], rows, repeated=2)


def _scored(match: Match, name: str) -> str:
    score = f" ({match.local[name]:.2f})" if name in match.local else ""
    return cell(match.case[name]) + score


def _percent(share: float) -> str:
    """Rounding must not make a share look like none, or like all."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def verdict(proposal: Proposal) -> str:
    """A proposal's solution on one line, with how far to trust it."""
    if proposal.solution is None:
        return "No solution."
    notes = [] if proposal.confidence is None else [f"confidence {_percent(proposal.confidence)}"]
    for name, (low, high) in proposal.intervals.items():
        notes.append(f"{name} likely {cell(low)} to {cell(high)}")
    if proposal.novel:
        notes.append("novel")
    return named(proposal.solution) + (f"  ({', '.join(notes)})" if notes else "")


def _rivals(proposal: Proposal) -> list[str]:
    """Each alternative but the answer: the values in which it differs, and its chance."""
    answer, rivals = proposal.solution or {}, []
    for solution, chance in proposal.alternatives:
        differing = {name: value for name, value in solution.items() if value != answer.get(name)}
        if differing:
            values = named(differing) if len(solution) > 1 else cell(*differing.values())
            rivals.append(values if chance is None else f"{values} ({_percent(chance)})")
    return rivals


def _shares(proposal: Proposal) -> dict[int, float]:
    """By id, each voter's share of the vote. A user's reuser may give none, or mean something else by the keys."""
    voters, shares = proposal.evidence.get("voters"), proposal.evidence.get("shares")
    if isinstance(voters, list) and isinstance(shares, list):
        return dict(zip(voters, shares, strict=False))
    return {}


def show_proposal(schema: Schema, proposal: Proposal) -> None:
    """Print the verdict, its rivals, the evidence, the matches, and what adaptation changed."""
    say(verdict(proposal))
    if rivals := _rivals(proposal):
        say(f"Also possible: {listed(rivals, _MAX_RIVALS)}")
    if proposal.novel and proposal.matches and not proposal.abstained:
        say("The problem is unlike the stored cases, as a whole or in one of its values.")
    if proposal.evidence.get("text"):
        say(proposal.evidence["text"])
    say()
    show_matches(schema, proposal.problem, proposal.matches, _shares(proposal))
    if proposal.adjustments:
        say()
        rows = (
            [a.attribute, a.case or "answer", a.before, a.change, a.after, a.reason]
            for a in proposal.adjustments
        )
        table(["adjusted", "case", "value", "change", "result", "why"], rows)


def show_contrast(contrast: Contrast | str) -> None:
    """Print what would have to change for another answer, or why nothing would do."""
    say()
    if isinstance(contrast, str):
        say(contrast)
        return
    say(
        f"With {counted(len(contrast.changes), 'change')} toward case {contrast.case.id}: {verdict(contrast.proposal)}"
    )
    rows = (
        [name, contrast.problem.get(name), "not given" if value is None else value]
        for name, value in contrast.changes.items()
    )
    table(["attribute", "is", "would be"], rows)


def leading(proposal: Proposal | None) -> str:
    """The likeliest answers so far, on one line."""
    if proposal is None or proposal.solution is None:
        return "No answer yet."
    rivals = _rivals(proposal)
    return f"So far: {verdict(proposal)}" + (
        f". Also possible: {listed(rivals, _MAX_RIVALS)}" if rivals else ""
    )


def show_replies(question: Question) -> None:
    """Print the likely answers to a ``question``, and what each would lead to."""
    for reply in question.replies:
        value = ("yes" if reply.value else "no") if isinstance(reply.value, bool) else cell(reply.value)
        sure = "" if reply.confidence is None else f", with a confidence of {_percent(reply.confidence)}"
        outcome = f": then {named(reply.solution)}{sure}" if reply.solution else ""
        say(f"  {value} (in {_percent(reply.chance)} of such cases){outcome}")
    if question.replies and sum(reply.chance for reply in question.replies) < 0.99:
        say("  or another value")


def retained(case_id: int | None, retention: Retention | None) -> str:
    """What a retain did, given the id that it returned."""
    if retention is None:
        return "Nothing was retained."
    if retention.rejections:
        return "The rejection is on record."
    if case_id in retention.added:
        text = f"Retained as case {case_id}."
    else:
        text = f"Already stored as case {case_id}; one more confirmation is counted."
    if retention.retired:
        text += f" Retired {counted(len(retention.retired))}: {listed(retention.retired)}."
    return text


def show_report(report: Report) -> None:
    """Print an evaluation: the totals, each solution attribute's scores, and any learning curve."""
    tested = counted(report.tested, "case" if report.scores else "problem")
    say(f"{report.retriever}, {report.method}: {tested} tested in {report.seconds:.2f} s")
    if report.scores:
        sure = "" if report.confidence is None else f"; mean confidence {report.confidence:.1%}"
        say(f"{report.abstained:,} abstained, {report.novel:,} novel, {report.unanswered:,} unanswered{sure}")
    if report.dialogue:
        say(f"{report.dialogue}")
    if report.ranking:
        say(f"The first {counted(report.ranking.k, 'case')} retrieved: {report.ranking}")
    for name, scores in report.to_json()["scores"].items():
        say()
        if "mae" in scores:
            errors, held = (
                f"MAE {cell(scores['mae'])}, RMSE {cell(scores['rmse'])}",
                scores["within_interval"],
            )
            say(
                f"{name}: {errors}" if held is None else f"{name}: {errors}; {held:.1%} within their interval"
            )
            continue
        if "likeness" in scores:
            say(f"{name}: free text, with a likeness of {scores['likeness']:.3f} to the true solution")
            continue
        say(f"{name}: accuracy {scores['accuracy']:.1%}")
        confusion = scores["confusion"]
        answers = []
        if len(confusion) <= _MAX_CONFUSION:
            answers = sorted({answer for row in confusion.values() for answer in row} | {*confusion})
        rows = (
            [
                label,
                own["cases"],
                *(f"{own[key]:.3f}" for key in ("precision", "recall", "f1")),
                *(confusion[label].get(answer, 0) for answer in answers),
            ]
            for label, own in scores["classes"].items()
        )
        table(["class", "cases", "precision", "recall", "F1", *(f"as {answer}" for answer in answers)], rows)
    if report.curve:
        say()
        table(
            list(report.curve[0]), ([round(value, 3) for value in point.values()] for point in report.curve)
        )


def show_change(before: Report | None, after: Report | None) -> None:
    """Print the main score before and after a change, if both were measured."""
    if before and after:
        say(f"On {counted(before.tested, 'held-out case')}: {before.main} before, {after.main} after.")
