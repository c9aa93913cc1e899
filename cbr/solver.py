"""Retrieve and reuse for a batch of encoded problems. One query is a batch of one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from casebase.columns.mirror import Mirror
from cbr.configuration import Configuration
from cbr.matches import Match, as_hits, as_matches
from cbr.proposal import Proposal
from cbr.retrieve import diversify
from cbr.reuse.blending import WITNESS
from cbr.reuse.estimator import Estimate, Estimator, Judgement
from cbr.reuse.proposing import parsed_solution, propose
from retrievers.engine import Engine
from retrievers.queries import Hits, Queries
from retrievers.space import Space
from retrievers.strategies.classifier import Classifier

_RELEARN_SHARE = 10  # calibration and learned adaptation are renewed when this fraction has changed
Problem = Mapping[str, Any]


class Answers(NamedTuple):
    """Solutions as cells of the columns, a row for each query and a column for each solution attribute."""

    values: np.ndarray
    intervals: np.ndarray
    confidence: np.ndarray
    novel: np.ndarray
    abstained: np.ndarray


class Solver:
    """Works on one mirror of the cases, which stays as it is while `Reasoner.solving` lends the solver out."""

    def __init__(self, mirror: Mirror, configuration: Configuration) -> None:
        self.mirror, self.configuration = mirror, configuration
        self.engine = Engine(
            mirror.columns, configuration.similarity, configuration.retriever(), mirror.cache
        )
        self._estimator, self._learned_at = Estimator(self.engine.space, configuration.blend), 0

    @property
    def space(self) -> Space:
        return self.engine.space

    @property
    def estimator(self) -> Estimator:
        engine = self.engine
        if (
            self._estimator.space is not engine.space
            or engine.changes - self._learned_at > engine.columns.count // _RELEARN_SHARE
        ):
            self._estimator, self._learned_at = (
                Estimator(engine.space, self.configuration.blend),
                engine.changes,
            )
        return self._estimator

    def classifier(self) -> Classifier | None:
        """What the retriever has fitted, if anything."""
        with self.engine.turn:
            return getattr(self.engine.retriever, "fitted", lambda: None)()

    def retrieve(self, queries: Queries) -> Hits:
        settings = self.configuration.settings
        if not (queries.diversity or settings.rerank):
            return self._first_stage(queries)
        pool = self._first_stage(
            queries._replace(k=queries.k * settings.pool, local=queries.local or bool(settings.rerank))
        )
        if not settings.rerank:
            return diversify(self.space, queries, pool)
        if queries.diversity:
            pool = diversify(self.space, queries._replace(k=max(queries.k, pool.ids.shape[1] // 2)), pool)
        ranked = [
            list(settings.rerank(*pair))
            for pair in zip(self.problems(queries), as_matches(pool, self.mirror.contents), strict=True)
        ]
        return as_hits(ranked, queries.k, len(self.space.similarity.parts))._replace(abstained=pool.abstained)

    def _first_stage(self, queries: Queries) -> Hits:
        with self.engine.turn:
            hits = self.engine.retriever.retrieve(queries)
        if queries.local and hits.local is None:  # a plug-in need not work these out
            return hits._replace(local=self.space.score(queries, hits.ids).local)
        return hits

    def matches(self, queries: Queries) -> list[list[Match]]:
        return as_matches(self.retrieve(queries._replace(local=True)), self.mirror.contents)

    def problems(self, queries: Queries) -> list[Problem]:
        """The queries' problems in the user's terms."""
        return self.space.columns.decode(
            queries.problems, [part.column for part in self.space.similarity.parts]
        )

    def solve(self, queries: Queries, problems: Sequence[Problem]) -> list[Proposal]:
        queries = self._for_solving(queries, local=True)
        hits = self._with_twins(queries, self.retrieve(queries))
        return self.reuse(queries, problems, hits, as_matches(hits, self.mirror.contents))

    def reuse(
        self, queries: Queries, problems: Sequence[Problem], hits: Hits, matches: list[list[Match]]
    ) -> list[Proposal]:
        estimator, own = self.estimator, self.configuration.reuse
        estimates, judgement = self._estimates(queries, hits)
        explain = getattr(self.engine.retriever, "evidence", None)
        witnesses = estimates[0].blends[:, WITNESS].astype(np.int64) if estimates else hits.ids[:, 0]
        with self.engine.turn:
            evidence = explain(queries, hits, witnesses) if explain else [{} for _ in problems]
        proposals = [
            propose(
                estimator,
                row,
                problem,
                queries.problems.values[row],
                matches[row],
                estimates,
                judgement,
                evidence[row],
            )
            for row, problem in enumerate(problems)
        ]
        return [self._reused_by(own, proposal) for proposal in proposals] if own else proposals

    def answers(self, queries: Queries) -> Answers:
        """As `solve`, but as arrays, and without making proposals unless the user's own code needs them."""
        configuration, columns = self.configuration, self.space.columns
        plain = self._for_solving(queries, local=False)
        hits = self._with_twins(plain, self.retrieve(plain))
        estimates, judgement = self._estimates(plain, hits)
        values, confidence = (
            np.column_stack([estimate.values for estimate in estimates]),
            judgement.confidence,
        )
        if configuration.reuse or configuration.blend.rules or configuration.blend.checks:
            for row, proposal in enumerate(self.solve(queries, self.problems(queries))):
                values[row] = columns.encode_one(proposal.solution or {}).values[0, self.estimator.columns]
                confidence[row] = proposal.confidence
        if hits.abstained is None:
            return Answers(
                values, judgement.intervals, confidence, judgement.far, np.zeros(len(values), bool)
            )
        return Answers(values, judgement.intervals, confidence, hits.abstained, hits.abstained)

    def _for_solving(self, queries: Queries, local: bool) -> Queries:
        return queries._replace(local=local, conditions=queries.conditions + self.estimator.usable())

    def _estimates(self, queries: Queries, hits: Hits) -> tuple[list[Estimate], Judgement]:
        estimator = self.estimator
        estimates = estimator.estimate(queries, hits)
        if hits.abstained is None:
            return estimates, estimator.judge(queries, hits, estimates)
        # A strategy's matches all share a class, so their agreement says nothing. The plain neighbours' does.
        plain = self.space.search(queries._replace(local=False))
        return estimates, estimator.judge(queries, plain, estimator.estimate(queries, plain, estimates))

    def _with_twins(self, queries: Queries, hits: Hits) -> Hits:
        """Other perfect matches can crowd out a case that equals the problem. It takes the last place."""
        rows = (
            np.flatnonzero(hits.similarities[:, -1] >= 1)
            if not queries.diversity
            else np.flatnonzero(hits.similarities[:, 0] >= 1)
        )
        if not len(rows):
            return hits
        part, space = queries.take(rows), self.space
        twins = space.twins(part.problems, 8, skipped=part.skipped)
        confirmed = np.nan_to_num(space.columns.values[twins, space.columns.confirmed])
        for condition in queries.conditions:
            twins[~condition.holds(space.columns.values[twins, condition.column])] = 0
        twin = twins[np.arange(len(rows)), np.where(twins > 0, confirmed, -1).argmax(axis=1)]
        absent = np.flatnonzero((twin > 0) & (hits.ids[rows] != twin[:, None]).all(axis=1))
        if len(absent):
            hits.put((rows[absent, None], [-1]), space.score(part.take(absent), twin[absent, None]))
        return hits

    def _reused_by(self, reuse: Any, default: Proposal) -> Proposal:
        result = reuse(default.problem, default.matches)
        if isinstance(result, Proposal):
            return evolve(
                result, matches=result.matches or default.matches, evidence=default.evidence | result.evidence
            )
        solution = parsed_solution(self.space.columns.schema, result) if result else None
        if solution == default.solution:
            return evolve(default, adjustments=())
        # The calibrated confidence was for another answer, so this one has at most the rest.
        confidence = min(default.confidence, 1 - default.confidence) if solution else 0.0
        return evolve(default, solution=solution, confidence=confidence, intervals={}, adjustments=())
