"""What reuse proposes, and what revision makes of it."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import repeat
from typing import TYPE_CHECKING, Any, Literal, Protocol

from attrs import field, frozen

from casebase.case import to_json
from casebase.errors import InputError
from casebase.schema.schema import Schema
from casebase.schema.values import jsonable
from cbr.matches import Match, matches_html, matches_json


@frozen
class Adjustment:
    """One change to a solution value.

    Attributes:
        attribute: The solution attribute's name.
        case: The id of the case whose value was changed, or None for a change to the answer itself.
        before: The value as it was.
        after: The value as it became.
        reason: Why, in words.
    """

    attribute: str
    case: int | None
    before: Any
    after: Any
    reason: str

    @property
    def change(self) -> float | None:
        """The difference, for a number; in days, for a date."""
        if isinstance(self.before, date) and type(self.before) is type(self.after):
            return (self.after - self.before).total_seconds() / 86_400
        numeric = all(type(value) in (int, float) for value in (self.before, self.after))
        return self.after - self.before if numeric else None

    def to_json(self) -> dict[str, Any]:
        """The adjustment as plain JSON data."""
        parts = ("attribute", "case", "before", "change", "after", "reason")
        return to_json({name: getattr(self, name) for name in parts})


class Wording(Protocol):
    """Gives the fields of a batch's proposals that most callers never read, each for one ``row``."""

    def problem(self, row: int) -> Mapping[str, Any]:
        """`Proposal.problem` for this ``row``."""

    def matches(self, row: int) -> Sequence[Match]:
        """`Proposal.matches` for this ``row``."""

    def evidence(self, row: int) -> dict[str, Any]:
        """`Proposal.evidence` for this ``row``."""

    def intervals(self, row: int) -> dict[str, tuple[Any, Any]]:
        """`Proposal.intervals` for this ``row``."""

    def adjustments(self, row: int) -> Sequence[Adjustment]:
        """`Proposal.adjustments` for this ``row``."""

    def alternatives(self, row: int) -> Sequence[tuple[dict[str, Any], float | None]]:
        """`Proposal.alternatives` for this ``row``."""


_WORDED_LATER = frozenset(name for name in vars(Wording) if not name.startswith("_"))


class _WordedLater:
    """Lets a proposal go without the fields of a `Wording` until they are read."""

    __slots__ = ("_row", "_unread", "_wording")

    if not TYPE_CHECKING:  # so that a checker still finds a mistyped attribute

        def __getattr__(self, name: str) -> Any:
            # Python comes here only for a slot that is empty. Another thread may have filled it since.
            if name in _WORDED_LATER and (wording := self._wording):
                object.__setattr__(self, name, getattr(wording, name)(self._row))
                object.__setattr__(self, "_unread", unread := self._unread - {name})
                if not unread:  # it need no longer keep its whole batch in memory
                    object.__setattr__(self, "_wording", None)
            return object.__getattribute__(self, name)


@frozen(kw_only=True, repr=False)
class Proposal(_WordedLater):
    """An answer with its reasons.

    Attributes:
        problem: What was asked.
        solution: The values of the solution attributes, or None when there is no answer.
        confidence: The chance that a class is right, or that a number is within the tolerance. It is None for
            an answer from a reuser that gave no such figure.
        novel: Whether the problem is unlike the cases, or the strategy abstained.
        matches: The most similar cases, and the nearest with the answer's class if none of those has it.
        evidence: Why, as plain data, with a sentence under ``"text"``.
        intervals: For each number, its low and high end.
        adjustments: Each change that was made to the cases' solutions, or to the answer.
        alternatives: The likely solutions, each with its chance, likeliest first. The answer is among them.
    """

    problem: Mapping[str, Any]
    solution: dict[str, Any] | None
    confidence: float | None = None
    novel: bool = False
    matches: Sequence[Match] = ()
    evidence: dict[str, Any] = field(factory=dict)
    intervals: dict[str, tuple[Any, Any]] = field(factory=dict)
    adjustments: Sequence[Adjustment] = ()
    alternatives: Sequence[tuple[dict[str, Any], float | None]] = ()

    @classmethod
    def worded_later(
        cls, wording: Wording, solutions: Sequence[Any], confidence: Sequence[float], novel: Sequence[bool]
    ) -> list[Proposal]:
        """One for each of the ``solutions``, with its ``confidence`` and whether it is ``novel``.

        The ``wording`` gives each other field when that is first read.
        """
        proposals = list(map(object.__new__, repeat(cls, len(solutions))))
        given: dict[str, Iterable[Any]] = {
            "solution": solutions,
            "confidence": confidence,
            "novel": novel,
            "_row": range(len(solutions)),
        }
        given |= {"_wording": repeat(wording), "_unread": repeat(_WORDED_LATER)}
        for name, values in given.items():
            # One slot of all proposals at a time, with no loop in Python.
            deque(map(getattr(cls, name).__set__, proposals, values, strict=False), maxlen=0)
        return proposals

    def __repr__(self) -> str:
        parts = [repr(self.solution)]
        if self.confidence is not None:
            parts.append(f"confidence={self.confidence:.3g}")
        if self.intervals:
            parts.append(f"intervals={self.intervals}")
        if self.novel:
            parts.append("novel=True")
        return f"Proposal({', '.join(parts)}, cases={[match.id for match in self.matches[:10]]})"

    def _repr_html_(self) -> str:
        return matches_html(self.matches, f"{self!r} {self.evidence.get('text', '')}")

    @property
    def abstained(self) -> bool:
        """Whether the strategy declined to name a class."""
        return bool(self.evidence.get("abstained"))

    def to_json(self) -> dict[str, Any]:
        """The proposal as plain JSON data, as the command line and the server give it."""
        return {
            "solution": self.solution and to_json(self.solution),
            "confidence": self.confidence,
            "novel": self.novel,
            "alternatives": [
                {"solution": to_json(each), "chance": chance} for each, chance in self.alternatives
            ],
            "evidence": self.evidence,
            "intervals": {name: list(map(jsonable, ends)) for name, ends in self.intervals.items()},
            "adjustments": [adjustment.to_json() for adjustment in self.adjustments],
            **matches_json(self.matches),
        }


@frozen
class Revision:
    """A verdict on a proposal.

    Attributes:
        problem: What was asked.
        solution: What was confirmed, or None after a rejection.
        verdict: ``"accepted"``, ``"corrected"`` or ``"rejected"``.
        proposal: What was judged. None for a case that was given with its solution.
    """

    problem: Mapping[str, Any]
    solution: dict[str, Any] | None
    verdict: Literal["accepted", "corrected", "rejected"]
    proposal: Proposal | None = field(default=None, repr=False)

    @property
    def corrected(self) -> bool:
        """Whether the confirmed solution differs from the proposed one."""
        return self.verdict == "corrected"

    @property
    def rejected(self) -> bool:
        """Whether there is nothing to retain."""
        return self.verdict == "rejected"


def parsed_solution(schema: Schema, solution: Mapping[str, Any]) -> dict[str, Any]:
    """``solution`` in the types of ``schema``. It may name only solution attributes."""
    parsed = schema.parse(solution)
    for name in parsed:
        if schema[name].role != "solution":
            allowed = ", ".join(attribute.name for attribute in schema.solution) or "none"
            raise InputError(f"{name} is not a solution attribute. Allowed: {allowed}", name)
    return parsed
