"""Retain a case whose key a stored one has: that one is confirmed, or corrected."""

from collections.abc import Mapping
from typing import Any

from casebase.base import CaseBase
from casebase.case import Case, HistoryKeywords, to_json
from casebase.errors import InputError, UnknownCaseError, shown
from casebase.progress import notices
from cbr.proposal import Revision


def with_the_key(cases: CaseBase, values: Mapping[str, Any]) -> Case | None:
    """The current one of the ``cases`` that has the key among these ``values``. A new key needs a problem."""
    key = cases.schema.key
    if key is None or values.get(key.name) is None:
        return None
    try:
        return cases.by_key(values[key.name])
    except UnknownCaseError as error:
        if not cases.schema.given(values, "problem"):
            raise InputError(
                f"{error}, and a new case needs a problem. If it is retired, restore it", key.name
            ) from None
        return None


def take_over(
    cases: CaseBase, case: Case, confirmed: Revision, noted: HistoryKeywords, replace: bool | None
) -> None:
    """Give a ``case`` the values that are ``confirmed``, and what is ``noted`` of one more confirmation.

    ``replace`` is as for `Reasoner.retain`.
    """
    schema = cases.schema
    given = schema.given({**confirmed.problem, **(confirmed.solution or {})})
    news = {name: value for name, value in given.items() if not schema[name].same_answer(value, case[name])}
    for name in news:
        if schema[name].role == "problem" and case[name] is not None:  # the key may be mistyped
            raise InputError(
                f"case {case.id} has this key, and another {name}. Edit that case, or give this one its own key",
                name,
            )
    overruled = {name: value for name, value in case.solution.items() if name in news and value is not None}
    if overruled:
        # To accept a proposal is not to overrule a solution that the person may never have seen.
        is_only_accepted = confirmed.proposal is not None and not confirmed.corrected
        if replace is False or (is_only_accepted and not replace):
            raise InputError(
                f"case {case.id} has this key, and the solution {shown(overruled)}. To overrule that, pass --replace "
                "(replace=True)",
                "replace",
            )
        noted = noted | {"confirmations": 1, "last_corrected": True, "proposed": to_json(overruled)}
        for name, value in overruled.items():
            notices.warning(
                f"Corrected case {case.id}: its {name} was {shown(value)}, and is now {shown(news[name])}."
            )
    cases.update(case.id, news, **noted)
