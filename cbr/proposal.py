"""What reuse proposes, and what revision makes of it."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal

from attrs import field, frozen

from casebase.case import to_json
from casebase.schema.values import jsonable
from cbr.matches import Match, matches_json


@frozen
class Adjustment:
    """One change to a solution value: to a case's, or with ``case`` None to the blended answer."""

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
        parts = ("attribute", "case", "before", "change", "after", "reason")
        return to_json({name: getattr(self, name) for name in parts})


@frozen(kw_only=True)
class Proposal:
    """An answer with its reasons. ``solution`` is None when nothing matched.

    ``confidence`` is the chance that a class is right, or that a number is within the tolerance.
    """

    problem: Mapping[str, Any]
    solution: dict[str, Any] | None
    confidence: float = 0.0
    novel: bool = False
    matches: Sequence[Match] = ()
    evidence: dict[str, Any] = field(factory=dict)
    intervals: dict[str, tuple[Any, Any]] = field(factory=dict)
    adjustments: Sequence[Adjustment] = ()

    @property
    def abstained(self) -> bool:
        """Whether the strategy declined to name a class."""
        return bool(self.evidence.get("abstained"))

    def to_json(self) -> dict[str, Any]:
        return {
            "solution": self.solution and to_json(self.solution),
            "confidence": self.confidence,
            "novel": self.novel,
            "evidence": self.evidence,
            "intervals": {name: list(map(jsonable, ends)) for name, ends in self.intervals.items()},
            "adjustments": [adjustment.to_json() for adjustment in self.adjustments],
            **matches_json(self.matches),
        }


@frozen
class Revision:
    """A verdict on a proposal. ``proposal`` is None for a case that was given with its solution."""

    problem: Mapping[str, Any]
    solution: dict[str, Any] | None
    verdict: Literal["accepted", "corrected", "rejected"]
    proposal: Proposal | None = field(default=None, repr=False)

    @property
    def corrected(self) -> bool:
        return self.verdict == "corrected"

    @property
    def rejected(self) -> bool:
        return self.verdict == "rejected"
