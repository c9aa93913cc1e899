"""A question that is worth asking, the answers that it may get, and those that it has got."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from casebase.case import to_json
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.schema.values import jsonable
from cbr.matches import Problem

# For each set, the members that were asked about and are not in it: False for no, and None for "I don't know".
Members = Mapping[str, Mapping[Any, bool | None]]


@frozen
class Reply:
    """A likely answer to a `Question`.

    Attributes:
        value: The answer. For a number with many values, it is the middle one of a third of them. For a member of
            a set, it is True or False.
        chance: How likely it is, or that third is.
        solution: What would then be proposed, if anything.
        confidence: That proposal's.
    """

    value: Any
    chance: float
    solution: dict[str, Any] | None
    confidence: float | None

    def to_json(self) -> dict[str, Any]:
        """The reply as plain JSON data."""
        solution = self.solution and to_json(self.solution)
        return {
            "value": jsonable(self.value),
            "chance": self.chance,
            "solution": solution,
            "confidence": self.confidence,
        }


@frozen(kw_only=True, repr=False)
class Question:
    """What to find out next.

    Attributes:
        attribute: The name of the attribute to give.
        member: For a set, the member that it asks about. Otherwise None.
        text: The question in words.
        gain: How much the answer is expected to tell of the solution, in bits.
        cost: The attribute's. Questions are ranked by their gain for their cost.
        replies: The likely answers, each with what it would lead to. There are none for a text or a place.
    """

    attribute: str
    member: Any = None
    text: str
    gain: float
    cost: float
    replies: Sequence[Reply] = ()

    def to_json(self) -> dict[str, Any]:
        """The question as plain JSON data."""
        parts = {name: getattr(self, name) for name in ("attribute", "member", "text", "gain", "cost")}
        return parts | {"replies": [reply.to_json() for reply in self.replies]}

    def __repr__(self) -> str:
        return f"Question({self.text!r}, gain={self.gain:.2g})"


class Said(NamedTuple):
    """All the answers so far: the ``problem`` and the ``members`` that `Reasoner.questions` takes."""

    problem: Problem
    members: Members

    def and_then(self, schema: Schema, name: str, member: Any, value: Any) -> Said:
        """The same, once an attribute's ``name`` in ``schema``, or a ``member`` of that, has got this ``value``."""
        if member is None:
            return self._replace(problem={**self.problem, **schema.parse({name: value})})
        is_in = Attribute(str(member), "boolean").parse(value)
        if is_in:
            return self._replace(
                problem={**self.problem, name: frozenset([*(self.problem.get(name) or ()), member])}
            )
        return self._replace(members={**self.members, name: {**self.members.get(name, {}), member: is_in}})
