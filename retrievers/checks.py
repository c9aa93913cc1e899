"""Conformance checks that any retriever must pass. Each is named for the property that it holds it to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from casebase.base import CaseBase
from casebase.columns.conditions import conditions
from casebase.errors import InputError
from casebase.store.cache import Cache
from retrievers.plug_ins import PlugIn
from retrievers.queries import Hits, Queries
from retrievers.registry import as_retriever, make_retriever
from retrievers.similarity import Similarity
from retrievers.synced import SyncedRetriever

Factory = Callable[[], Any]
_PROBLEMS: list[dict[str, Any]] = [
    {"size": 2.5, "shade": 0.3, "colour": "red"},
    {"size": 7, "colour": "blue"},
    {"shade": 0.9},
    {"size": -50, "shade": 4, "colour": "unheard of"},
]


def _example(count: int) -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    rows = []
    for number in range(count):
        size, colour = (
            number % 3 * 3 + random.normal(),
            ("red", "green", "blue")[(number + random.integers(2)) % 3],
        )
        rows.append(
            {
                "size": size,
                "shade": random.random() if number % 11 else None,
                "colour": colour,
                "kind": "abc"[number % 3],
            }
        )
    return rows


class _Bench:
    """A retriever at work on a small case base of mixed types with some values missing."""

    def __init__(self, make: Factory, count: int = 120, cache: Cache | None = None) -> None:
        self.cases = CaseBase.in_memory(_example(120), solution="kind")
        self.cases.remove(range(count + 1, 121))
        made = make()
        self.retriever = made if isinstance(made, PlugIn) else as_retriever(made, make=make)
        columns = self.cases.columns()
        similarity = Similarity.from_schema(columns.schema)
        self.synced = SyncedRetriever(columns, similarity, self.retriever, cache, key="checked")

    def queries(self, problem: dict[str, Any], **options: Any) -> Queries:
        columns = self.cases.columns()
        self.synced.follow()
        where = conditions(options.pop("where", None), columns)
        return Queries(columns.encode_one(columns.schema.parse(problem)), conditions=where, **options)

    def ask(self, problem: dict[str, Any], **options: Any) -> Hits:
        return self.retriever.retrieve(self.queries(problem, **options))

    def found(self, problem: dict[str, Any], **options: Any) -> list[int]:
        return [case_id for case_id in self.ask(problem, **options).ids[0].tolist() if case_id]


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def returns_distinct_stored_cases_best_first(make: Factory) -> None:
    """Hits have their shape, name stored cases once each, and come in order."""
    bench = _Bench(make)
    for problem in _PROBLEMS:
        hits, found = bench.ask(problem, k=7), bench.found(problem, k=7)
        _require(hits.ids.shape == hits.similarities.shape == (1, 7), "hits must have the shape (queries, k)")
        _require(found and len(set(found)) == len(found), f"no matches, or one twice, for {problem}")
        _require(all(case_id in bench.cases for case_id in found), "a match is not a stored case")
        ranks = list(zip((-hits.similarities[0]).tolist(), found, strict=False))
        _require(ranks == sorted(ranks), "matches must come most similar first, ties by lowest id")


def reports_the_true_similarity(make: Factory) -> None:
    """Each similarity is the one that the model gives, under the query's weights."""
    bench = _Bench(make)
    for problem in _PROBLEMS:
        queries = bench.queries(problem, weights=((0, 3.0),))
        hits = bench.retriever.retrieve(queries)
        true = bench.synced.space.score(queries, hits.ids).similarities
        _require(
            np.allclose(hits.similarities, true, atol=1e-6, equal_nan=True),
            "similarities differ from the model's",
        )


def honours_filters_and_thresholds(make: Factory) -> None:
    """No match fails a filter, falls short of the least similarity, or was to be skipped."""
    bench = _Bench(make)
    found = bench.found(_PROBLEMS[0], where={"colour": "blue"})
    _require(
        found and all(bench.cases[i]["colour"] == "blue" for i in found),
        "a match fails the filter, or none is found",
    )
    _require(not bench.found(_PROBLEMS[3], min_similarity=0.9), "a match is below the minimum similarity")
    best = bench.found(_PROBLEMS[0])[0]
    _require(best not in bench.found(_PROBLEMS[0], skipped=np.array([best])), "a skipped case is returned")


def follows_adds_updates_and_removes(make: Factory) -> None:
    """Each change shows in the next answer."""
    bench = _Bench(make)
    problem = {"size": 40, "shade": 0.5, "colour": "new colour"}
    case_id = bench.cases.add(problem | {"kind": "new kind"})
    _require(bench.found(problem)[:1] == [case_id], "an added case is not its own best match")
    bench.cases.update(case_id, {"size": -40})
    _require(
        bench.found(problem | {"size": -40})[:1] == [case_id], "an updated case is not its own best match"
    )
    gone = [case_id, *bench.found(_PROBLEMS[0])]
    bench.cases.remove(set(gone))
    _require(
        not set(gone) & {*bench.found(problem), *bench.found(_PROBLEMS[0])}, "a removed case is returned"
    )


def grows_from_empty_and_shrinks_to_empty(make: Factory) -> None:
    """It works with no case, with one, and with each size on the way up and down."""
    bench = _Bench(make, 0)
    _require(not bench.found(_PROBLEMS[0]), "an empty case base gave a match")
    for row in _example(14):
        case_id = bench.cases.add(row)
        _require(bench.found(row)[:1] == [case_id], f"case {case_id} is not seen by the next query")
    for case_id in bench.cases.ids():
        _require(bench.found(_PROBLEMS[0]), "no match, though cases are left")
        bench.cases.remove(case_id)
    _require(not bench.found(_PROBLEMS[0]), "an emptied case base gave a match")


def answers_a_batch_as_it_answers_one(make: Factory) -> None:
    """A query's matches do not depend on the others in its batch."""
    bench = _Bench(make)
    columns = bench.cases.columns()
    queries = Queries(columns.problems(columns.ids()[:40]))
    batch = bench.retriever.retrieve(queries).ids
    single = [bench.retriever.retrieve(queries.take(slice(row, row + 1))).ids[0] for row in range(40)]
    _require(np.array_equal(batch, single), "a batch gives other matches than single queries")


def answers_the_same_on_every_run_and_from_the_cache(make: Factory) -> None:
    """Building twice, and restoring what was cached, give the same matches."""
    cache = Cache()
    runs = [
        [bench.found(problem) for problem in _PROBLEMS]
        for bench in (_Bench(make), _Bench(make, cache=cache), _Bench(make, cache=cache))
    ]
    _require(runs[0] == runs[1] == runs[2], "two runs on the same cases give different matches")


CHECKS = (
    returns_distinct_stored_cases_best_first,
    reports_the_true_similarity,
    honours_filters_and_thresholds,
    follows_adds_updates_and_removes,
    grows_from_empty_and_shrinks_to_empty,
    answers_a_batch_as_it_answers_one,
    answers_the_same_on_every_run_and_from_the_cache,
)


def check_retriever(retriever: str | Factory) -> None:
    """Run all checks, and raise AssertionError at the first that fails.

    ``retriever`` is a registered name, or a function or class that makes a retriever or a classifier.
    """
    if not (isinstance(retriever, str) or callable(retriever)):
        raise InputError(
            "the checks need several of it, so pass its class, or a function that makes one", "retriever"
        )
    for check in CHECKS:
        check(partial(make_retriever, retriever) if isinstance(retriever, str) else retriever)
