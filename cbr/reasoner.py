"""The 4R cycle: retrieve, reuse, revise, retain."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from casebase.base import CaseBase
from casebase.columns.conditions import Where
from casebase.columns.matrix import Problems
from casebase.columns.mirror import Mirror
from casebase.errors import InputError, UnknownCaseError
from casebase.files.table import SourceTable
from casebase.progress import report_progress
from casebase.schema.attributes import Schema
from casebase.schema.model import Model
from casebase.store.documents import CASES
from cbr.configuration import Choices, Configuration, step
from cbr.matches import Batch, Match, as_hits
from cbr.proposal import Proposal, Revision
from cbr.revise import Accept, revision, revision_of
from cbr.solver import Problem, Solver
from retrievers.protocol import Retriever
from retrievers.queries import Evidence, Hits, Queries, joined

_PARTITION_MATCHES = 250_000  # in one partition of a batch, which bounds its working memory
_PARTITION_PROPOSALS = 20_000


class Reasoner:
    """Answers problems from a case base, and sees every change to it at the next query.

    ``retriever`` is a name, with ``parameters`` for it, or an object. ``reuse``, ``revise`` and ``retain``
    are objects with a method of that name, or functions. ``measures`` and ``weights`` are by attribute, and
    the other keywords are the keys of ``[retrieve]``. Whatever is given here goes before ``model.toml``.

    >>> rows = [{"fever": 39.5, "illness": "flu"}, {"fever": 36.8, "illness": "none"}]
    >>> reasoner = Reasoner(CaseBase.in_memory(rows, solution="illness"))
    >>> proposal = reasoner.solve({"fever": 39})
    >>> proposal.solution
    {'illness': 'flu'}
    >>> reasoner.retain(reasoner.revise(proposal, {"illness": "cold"}))
    3
    """

    def __init__(
        self,
        cases: CaseBase,
        retriever: Any = None,
        *,
        reuse: Any = None,
        revise: Any = None,
        retain: Any = None,
        parameters: Mapping[str, Any] | None = None,
        measures: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
        **retrieve: Any,
    ) -> None:
        self.cases = cases
        self.choices = Choices(
            retriever=retriever,
            parameters=parameters,
            reuse=reuse,
            revise=revise,
            retain=retain,
            measures=measures,
            weights=weights,
            retrieve=retrieve,
        )
        self._has_own_index = isinstance(retriever, Retriever)
        self._revise = step(revise or Accept(), "revise")
        self._configuration = Configuration(cases.model, self.choices)
        self._configuration.retriever()  # a wrong name or parameter shows now

    def on(self, cases: CaseBase, **changes: Any) -> "Reasoner":
        """A reasoner with the same choices, but for ``changes``, on another case base."""
        return Reasoner(cases, **(self.choices.keywords() | changes))

    @property
    def configuration(self) -> Configuration:
        return self._configured(self.cases.model)

    @property
    def retriever_name(self) -> str:
        retriever = self.configuration.retriever()
        return str(getattr(retriever, "name", type(retriever).__name__))

    @property
    def exact(self) -> bool:
        """Whether the retriever gives the plain nearest cases, with no model of its own between."""
        return bool(getattr(self.configuration.retriever(), "exact", False))

    def _configured(self, model: Model) -> Configuration:
        configuration = self._configuration
        if configuration.model is not model:
            configuration = self._configuration = Configuration(model, self.choices)
        return configuration

    def solving(self) -> AbstractContextManager[Solver]:
        """A block with the working parts, up to date. They see no further change until it ends."""
        # A retriever object is one index, and so can follow only one mirror.
        return self.cases.reading(self._solver_on, only_first=self._has_own_index)

    def solver(self) -> Solver:
        """The working parts, up to date. Where another thread may change the cases, use `solving` instead."""
        with self.solving() as solver:
            return solver

    def _solver_on(self, mirror: Mirror) -> Solver:
        model, kept = mirror.contents.model, mirror.derived_for(self)
        solver = kept.value
        if solver is not None and solver.configuration.model is model and not solver.engine.behind:
            return solver
        configuration = self._configured(model)

        def caught_up(solver: Solver | None) -> Solver:
            if solver is None or solver.configuration.model is not model:
                solver = Solver(mirror, configuration)
            solver.engine.follow()
            return solver

        return kept.update(caught_up)

    def retrieve(
        self,
        problem: Problem,
        k: int | None = None,
        *,
        weights: Mapping[str, float] | None = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> list[Match]:
        """The k most similar cases, on the attributes that the problem gives. Ties go to the lowest id."""
        return self.retrieve_each(
            [problem], k, weights=weights, where=where, min_similarity=min_similarity, diversity=diversity
        )[0]

    def reuse(self, problem: Problem, matches: Sequence[Match]) -> Proposal:
        with self.solving() as solver:
            parsed, queries = _asked(solver, [problem], len(matches) or 1)
            for match in matches:
                if solver.mirror.contents.table_of(match.id) != CASES:
                    raise UnknownCaseError(
                        f"case {match.id} was removed after it was retrieved; retrieve again"
                    )
            hits = as_hits([matches], queries.k, len(solver.space.similarity.parts))
            if not self.exact:
                hits = hits._replace(abstained=solver.retrieve(queries).abstained)
            return solver.reuse(queries, parsed, hits, [list(matches)])[0]

    def solve(
        self,
        problem: Problem,
        k: int | None = None,
        *,
        weights: Mapping[str, float] | None = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> Proposal:
        """Retrieve and reuse. It never writes."""
        return self.solve_each(
            [problem], k, weights=weights, where=where, min_similarity=min_similarity, diversity=diversity
        )[0]

    def revise(
        self, proposal: Proposal, solution: Problem | None = None, *, reject: bool = False
    ) -> Revision:
        """Correct it to ``solution``, reject it, or leave it to the reviser, who by default accepts."""
        verdict = False if reject else self._revise(proposal) if solution is None else solution
        return revision(self.cases.schema, proposal, verdict)

    def retain(self, confirmed: Revision | Problem) -> int | None:
        """Store a revised proposal, or a case given with its solution. None if it was rejected or not worth keeping."""
        if isinstance(confirmed, Proposal):
            raise InputError("only a confirmed answer is retained; pass the proposal through revise first")
        with self.solving() as solver:  # any slow catching up happens before other writers are locked out
            schema, policy = solver.space.columns.schema, solver.configuration.retain
        if not isinstance(confirmed, Revision):
            confirmed = revision_of(schema, confirmed)
        return None if confirmed.rejected else policy(confirmed, self)

    def retrieve_each(
        self, problems: Sequence[Problem], k: int | None = None, **options: Any
    ) -> list[list[Match]]:
        """`retrieve` for a few problems that share their options."""
        with self.solving() as solver:
            return solver.matches(_asked(solver, problems, k, **options)[1])

    def solve_each(self, problems: Sequence[Problem], k: int | None = None, **options: Any) -> list[Proposal]:
        with self.solving() as solver:
            parsed, queries = _asked(solver, problems, k, **options)
            return solver.solve(queries, parsed)

    def retrieve_many(self, problems: Any, k: int | None = None, **options: Any) -> Batch:
        """Retrieve for each row of a source. Takes the options of `retrieve`, and those of `partitions`."""
        hits = joined(list(self.partitions(_hits, problems, k, **options)))
        return Batch(hits.ids, hits.similarities)

    def solve_many(self, problems: Any, k: int | None = None, **options: Any) -> list[Proposal]:
        return list(self.iter_solve(problems, k, **options))

    def iter_retrieve(self, problems: Any, k: int | None = None, **options: Any) -> Iterator[list[Match]]:
        """Each row's matches, as they are found. A CSV, JSON Lines or Parquet file may be larger than memory."""
        return (matches for part in self.partitions(_matches, problems, k, **options) for matches in part)

    def iter_solve(self, problems: Any, k: int | None = None, **options: Any) -> Iterator[Proposal]:
        return (proposal for part in self.partitions(_proposals, problems, k, **options) for proposal in part)

    def warm_up(self) -> None:
        """Load or build the index and compile the kernels now, so that the first query does not wait."""
        with self.solving() as solver:
            columns = solver.space.columns
            queries = solver.configuration.settings.queries(columns, columns.problems(columns.ids()[:1]))
            solver.solve(queries, solver.problems(queries))

    def explain(self) -> list[Evidence]:
        """What the retriever has learned: its covers, regions, rules or boundaries."""
        with self.solving() as solver, solver.engine.turn:
            return getattr(solver.engine.retriever, "explain", list)()

    def partitions(
        self,
        work: Callable[[Solver, Queries, SourceTable], Any],
        problems: Any,
        k: int | None = None,
        *,
        client: Any = None,
        read: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Iterator[Any]:
        """Run ``work`` on each partition of a source, here or on a Dask ``client``. ``read`` holds `ReadOptions`."""
        from casebase.files.read import read_batches

        with self.solving() as solver:
            columns = solver.space.columns
            wanted = solver.configuration.settings.queries(
                columns, Problems(columns.values[:0]), k, **options
            ).k
        rows = max(
            1, (_PARTITION_MATCHES if work is _hits and not client else _PARTITION_PROPOSALS) // wanted
        )
        tables = read_batches(problems, columns.schema, rows, **(read or {}))
        done, total = (
            0,
            len(problems) if hasattr(problems, "__len__") and not isinstance(problems, str) else 0,
        )
        for result, count in self.run(_partition, ((work, table, k, options) for table in tables), client):
            done += count
            report_progress("Answering", done, total)
            yield result

    def run(self, task: Callable[..., Any], arguments: Any, client: Any = None) -> Iterator[Any]:
        """``task(reasoner, *each)`` for each tuple of arguments, in order, here or on a Dask client."""
        if client is None:
            return (task(self, *each) for each in arguments)
        from cbr.cluster import run_on

        return run_on(client, self, task, arguments)


def _asked(
    solver: Solver, problems: Sequence[Problem], *options: Any, **named: Any
) -> tuple[list[Problem], Queries]:
    columns = solver.space.columns
    schema = columns.schema
    parsed = [_parsed(schema, problem) for problem in problems]
    encoded = columns.encode_each(parsed if schema.problem else [{}] * len(parsed))
    queries = solver.configuration.settings.queries(columns, encoded, *options, **named)
    return parsed, queries._replace(k=columns.count or 1) if queries.k > columns.count else queries


def _parsed(schema: Schema, problem: Problem) -> Problem:
    if not schema.problem:  # a case base that has not met its attributes yet
        return dict(problem)
    parsed = schema.parse(problem)
    for attribute in schema.solution:
        parsed.pop(attribute.name, None)
    for name in schema.problem_names:
        if parsed.get(name) is not None:
            return parsed
    names = ", ".join(schema.problem_names[:20])
    raise InputError(f"the problem gives no value to compare. Give any of: {names}", "problem")


def _partition(
    reasoner: Reasoner, work: Any, table: SourceTable, k: int | None, options: dict[str, Any]
) -> tuple[Any, int]:
    with reasoner.solving() as solver:
        columns = solver.space.columns
        schema = columns.schema
        table = table.without(attribute.name for attribute in schema.solution)
        problems = columns.encode(table if schema.problem else SourceTable((), table.rows))
        return work(
            solver, solver.configuration.settings.queries(columns, problems, k, **options), table
        ), table.rows


def _hits(solver: Solver, queries: Queries, _: SourceTable) -> Hits:
    return solver.retrieve(queries)


def _matches(solver: Solver, queries: Queries, _: SourceTable) -> list[list[Match]]:
    return solver.matches(queries)


def _proposals(solver: Solver, queries: Queries, table: SourceTable) -> list[Proposal]:
    return solver.solve(queries, table.records())
