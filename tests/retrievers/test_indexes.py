"""How much work a search does, counted and never timed, and the seam for another index."""

import numpy as np
import pytest

import cbr
from retrievers.measures.base import Pairwise, ValueMeasure


def scattered(count, **more):
    random = np.random.default_rng(0)
    points = random.random((count, 3)).tolist()
    return [
        {"x": x, "y": y, "kind": "abcd"[int(4 * z)], **{name: make(row) for name, make in more.items()}}
        for row, (x, y, z) in enumerate(points)
    ]


def ranking(matches):
    return [(match.id, match.similarity, match.local) for match in matches]


@pytest.fixture(scope="module")
def many_cases():
    return cbr.CaseBase.in_memory(scattered(30_000))


def groups_opened(reasoner, problems, **options):
    reasoner.retrieve_many(problems, **options)
    with reasoner.workspace() as workspace:
        return workspace.space.boxes.router.opened / len(problems)


@pytest.mark.parametrize(
    ("given", "options", "share"),
    [
        (["x", "y", "kind"], {}, 0.02),
        (["x", "y"], {"where": "kind=a"}, 0.02),
        (["x", "y", "kind"], {"k": 100}, 0.04),
        (["x"], {}, 0.2),
        (["kind"], {}, 0.04),  # a quarter of the cases tie, and only their ids can prune
    ],
)
def test_a_query_opens_few_of_the_groups_that_a_scan_does(many_cases, given, options, share):
    problems = [{name: row[name] for name in given} for row in scattered(40)]
    scanned = groups_opened(cbr.Reasoner(many_cases, "scan"), problems, **options)
    assert scanned >= len(many_cases) / 32
    assert groups_opened(cbr.Reasoner(many_cases), problems, **options) < share * scanned


def test_small_covers_stay_whole_more_often_for_being_handed_to_the_index():
    cases = cbr.CaseBase.in_memory(scattered(4000), solution="kind")
    with cbr.Reasoner(cases).workspace() as covered, cbr.Reasoner(cases, "scan").workspace() as plain:
        ids, owners = covered.columns.ids(), covered.retriever.network.owners
        blocks = [each.space.boxes.layout.state()["places"][ids] // 32 for each in (covered, plain)]
    pieces = [len(set(zip(owners[ids].tolist(), block.tolist(), strict=True))) for block in blocks]
    assert pieces[0] < pieces[1]


class Counted:
    def __init__(self):
        self.pairs = []

    def __call__(self, query, case):
        self.pairs.append((query, case))
        return 1 / (1 + abs(int(str(query).strip("n")) - int(str(case).strip("n"))) % 7)


def with_own_measure(make, retriever=None, **choices):
    kind = "number" if make is int else "category"
    measure, cases = (
        Counted(),
        cbr.CaseBase.in_memory(scattered(5000, own=make), model={"attributes": {"own": {"type": kind}}}),
    )
    return cbr.Reasoner(cases, retriever, measures={"own": measure}, **choices), measure.pairs


@pytest.mark.parametrize("make", [int, "n{}".format])
def test_a_costly_measure_sees_only_the_cases_that_are_scored(make):
    reasoner, pairs = with_own_measure(make)
    with reasoner.workspace() as workspace:
        queries = cbr.Queries(workspace.columns.problems(np.array([1])))
        workspace.space.score(queries, np.array([[2, 3, 4, 5, 6]]))
    assert pairs == [(make(0), make(row)) for row in range(1, 6)]


@pytest.mark.parametrize("make", [int, "n{}".format])
def test_a_costly_measure_sees_only_the_cases_that_are_in_the_running(make):
    reasoner, pairs = with_own_measure(make, weights={"own": 0.1})
    reasoner.retrieve({"x": 0.5, "y": 0.5, "kind": "a", "own": make(77)})
    assert 5 <= len(pairs) < 50 and len(set(pairs)) == len(pairs)
    pairs.clear()
    reasoner.retrieve({"own": make(78)}, where="x<0.01")
    assert len(pairs) <= len(reasoner.cases.ids("x<0.01"))


def test_calibration_keeps_to_a_budget_of_calls():
    measure, rows = Counted(), scattered(1500, own=int)
    cases = cbr.CaseBase.in_memory(rows, solution="kind", model={"attributes": {"own": {"weight": 50}}})
    cbr.Reasoner(cases, measures={"own": lambda *pair: measure(*pair) / 2}).solve(rows[0])
    assert len(measure.pairs) < 500_000  # a thousand left-out cases would take 1,500,000


@pytest.mark.parametrize("aggregation", ["mean", "euclidean", "min", "max"])
def test_a_deferred_measure_gives_what_a_scan_does(aggregation):
    def name(row):
        return f"n{row}" if row % 9 else None

    cover, scan = (with_own_measure(name, each, aggregation=aggregation)[0] for each in ("cover", "scan"))
    problems = [row | {"own": f"n{4990 + 3 * place}"} for place, row in enumerate(scattered(6))]
    problems += [{"own": "n3"}, {"kind": "b", "own": "n3"}, {"x": 0.2}]
    for options in ({}, {"k": 60, "where": "y>0.5"}, {"min_similarity": 0.97}, {"weights": {"own": 9}}):
        expected = [ranking(matches) for matches in scan.iter_retrieve(problems, **options)]
        assert [ranking(matches) for matches in cover.iter_retrieve(problems, **options)] == expected
        assert [ranking(cover.retrieve(problem, **options)) for problem in problems] == expected


def test_equal_values_score_one_under_a_deferred_measure_of_folded_text():
    def by_ending(queries, values):
        return np.array([[0.5 * (query[-1] == value[-1]) for value in values] for query in queries])

    class Endings(ValueMeasure):
        def scorer(self):
            return Pairwise(by_ending, cost=1.0)

    model = {"attributes": {"name": {"type": "category"}}}
    cases = cbr.CaseBase.in_memory(scattered(2000, name="name {}".format), model=model)
    cover, scan = (cbr.Reasoner(cases, each, measures={"name": Endings()}) for each in ("cover", "scan"))
    assert cover.retrieve(cases[9].problem)[0].similarity == 1
    for problem in ({"x": 0.3, "y": 0.3, "name": "Name 717"}, {"name": "nam 11"}, cases[9].problem):
        assert ranking(cover.retrieve(problem)) == ranking(scan.retrieve(problem))


class ByFirstNumber(cbr.BaseRetriever):
    """An index that knows one attribute, and takes the others for perfect matches."""

    exact = True

    def retrieve(self, queries):
        return self.space.search(queries, index=self)

    def candidates(self, queries, count):
        columns, weights = self.space.columns, dict(queries.weights)
        ids, asked = columns.ids(), queries.problems.values
        given = [
            weights.get(part.column, 1) * ~np.isnan(asked[:, part.column])
            for part in self.space.similarity.parts
        ]
        gaps = np.abs(columns.values[ids, 0] - asked[:, :1]) / (self.space.ranges()[0] or np.inf)
        ceilings = np.round(
            1 - np.nan_to_num(gaps).clip(0, 1) * (given[0] / sum(given))[:, None] + 1e-9, 9
        ).clip(0, 1)
        order = np.argsort(-ceilings, axis=1, kind="stable")[:, :count]
        padding = (0, 0), (0, count - order.shape[1])
        return cbr.Candidates(
            np.pad(ids[order], padding), np.pad(np.take_along_axis(ceilings, order, 1), padding)
        )


def test_another_index_needs_only_to_offer_candidates():
    cbr.check_retriever(ByFirstNumber)
    cases, problems = cbr.CaseBase.in_memory(scattered(2000), solution="kind"), scattered(2030)[2000:]
    own, plain = cbr.Reasoner(cases, ByFirstNumber()), cbr.Reasoner(cases)
    for options in ({}, {"where": "y<0.1"}, {"min_similarity": 0.99}):
        found = [list(map(ranking, each.iter_retrieve(problems, **options))) for each in (own, plain)]
        assert found[0] == found[1]
    assert cbr.evaluate(own).scores == cbr.evaluate(plain).scores
