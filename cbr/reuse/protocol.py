"""The Reuser protocol, and the batch form in which the cycle calls every reuser."""

from collections.abc import Mapping
from typing import Any, Protocol

from cbr.matches import Match, Problem
from cbr.proposal import Proposal
from cbr.request import Request
from cbr.retrieve import Retrieved
from cbr.reuse.answers import Answers
from retrievers.queries import Queries

Reused = Proposal | Mapping[str, Any] | None


class Reuser(Protocol):
    """Turns the matches of a problem into an answer. `Blend` is the default one."""

    def reuse(self, problem: Problem, matches: list[Match]) -> Reused:
        """A proposal for ``problem`` from its ``matches``, or just its solution, or None for no answer."""


class BatchReuser(Protocol):
    """A reuser with the constraints applied to it, for many problems at once."""

    def wider(self, request: Request) -> Queries | None:
        """The search that it needs for a ``request``, if it looks past the matches, so that one can serve for both."""

    def reuse_many(self, retrieved: Retrieved) -> list[Proposal]:
        """A proposal for each problem of ``retrieved``."""

    def answers(self, retrieved: Retrieved) -> Answers:
        """What those proposals say, as arrays."""
