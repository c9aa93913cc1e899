"""Layouts for repeated shapes of query: they save work, stay within their memory, and change no result."""

import threading
import weakref

import numpy as np
import polars as pl
import pytest

import cbr
from retrievers.indexes.boxes import accounts, routing, sides
from tests.retrievers.test_exactness import AGGREGATIONS, KINDS, World, rare_word


def sales(rows, seed=0, shops=800):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.random((rows, 4)).round(3), ["a", "b", "c", "d"]).with_columns(
        shop="shop" + pl.Series(random.integers(shops, size=rows)).cast(str),
        channel=pl.Series(random.choice(["web", "phone", "desk"], rows)),
    )


@pytest.fixture(scope="module")
def many_sales():
    return cbr.CaseBase.in_memory(sales(40_000))


@pytest.fixture
def eager_routes(monkeypatch):
    """Every shape gets its own route at its second query, and keeps it."""
    monkeypatch.setattr(routing, "LEAST_CASES", 0)
    for name, value in {"_BUILD": 0, "_BUILD_A_CASE": 0, "_GAIN": 1e9}.items():
        monkeypatch.setattr(accounts, name, value)


def router_of(reasoner):
    with reasoner.workspace() as workspace:
        return workspace.space.boxes.router


def work_of(reasoner, problems, **options):
    before = router_of(reasoner).opened
    reasoner.retrieve_many(problems, **options)
    return (router_of(reasoner).opened - before) / len(problems)


def assert_as_a_scan(reasoner, problems, **options):
    found = [
        list(each.iter_retrieve(problems, **options))
        for each in (reasoner, cbr.Reasoner(reasoner.cases, "scan"))
    ]
    ours, scanned = ([[(m.id, m.similarity, m.local) for m in row] for row in each] for each in found)
    assert ours == scanned


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (["a"], {}),
        (["b", "d"], {}),
        (["c", "channel"], {"k": 20}),
        (None, {"k": 100}),
        (None, {"where": ["channel=web", "a=0.2..0.4"]}),
        (["a", "b"], {"where": "c=0.5..0.51"}),
        (["a", "b", "c"], {"weights": {"a": 50}, "min_similarity": 0.99}),
    ],
)
def test_a_repeated_shape_takes_a_fraction_of_the_work_for_the_same_matches(many_sales, given, options):
    reasoner, problems = cbr.Reasoner(many_sales), sales(3000, 1).select(given or pl.all())
    at_first = work_of(reasoner, problems[:20], **options)
    assert not router_of(reasoner).sides.cuts
    reasoner.retrieve_many(problems, **options)
    assert work_of(reasoner, problems[:20], **options) < at_first / 5
    assert_as_a_scan(reasoner, problems[:30], **options)


def test_single_queries_pay_for_a_layout_as_a_batch_does(many_sales):
    reasoner, problems = cbr.Reasoner(many_sales), sales(600, 1).select("a", "b")
    for problem in problems.to_dicts():
        reasoner.retrieve(problem)
    assert work_of(reasoner, problems[:20]) < 8


def test_a_category_that_no_case_has_does_not_force_a_scan(many_sales):
    reasoner, problems = cbr.Reasoner(many_sales), sales(1000, 1).with_columns(shop=pl.lit("new"))
    reasoner.retrieve_many(problems)
    assert work_of(reasoner, problems[:20]) < 30
    assert_as_a_scan(reasoner, problems[:20])


def test_whole_queries_and_rare_shapes_get_no_layout(many_sales):
    reasoner, problems = cbr.Reasoner(many_sales), sales(5000, 1)
    reasoner.retrieve_many(problems, k=1)
    for names in ("a", "ab", "bc", "acd"):
        reasoner.retrieve_many(problems[:20].select(*names))
    assert not router_of(reasoner).sides.cuts


def test_a_layout_that_saves_nothing_is_dropped():
    points = pl.DataFrame(np.random.default_rng(0).random((6000, 40)))
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(points[1000:]))
    reasoner.retrieve_many(points[:1000, 1:])
    assert not router_of(reasoner).sides.cuts


def test_the_longest_unused_layout_makes_room(many_sales, monkeypatch):
    monkeypatch.setattr(sides, "LEAST_BUDGET", 0)  # which leaves as much as the columns take: one layout here
    reasoner, problems = cbr.Reasoner(many_sales), sales(3000, 1)
    reasoner.retrieve_many(problems.select("a", "b"))
    first = weakref.ref(router_of(reasoner).sides.get(((0, 1.0), (1, 1.0))).layout())
    for names in ("cd", "abcd"):
        reasoner.retrieve_many(problems.select(*names))
    assert first() is None
    assert router_of(reasoner).sides.cuts == [((2, 1.0), (3, 1.0))]
    assert_as_a_scan(reasoner, problems[:20].select("a", "b"))


def test_a_batch_of_many_shapes_keeps_its_order(many_sales, eager_routes):
    random, reasoner = np.random.default_rng(2), cbr.Reasoner(many_sales)
    problems = [
        {name: value for name, value in row.items() if name == "a" or random.random() < 0.5}
        for row in sales(150, 1).to_dicts()
    ]
    reasoner.retrieve_many(problems)
    assert_as_a_scan(reasoner, problems)


def test_two_splintering_categories_count_each_case_once(eager_routes):
    def with_clerks(frame):
        clerks = np.random.default_rng(len(frame)).integers(30, size=len(frame))
        return frame.select("shop", a=pl.col("a").round(1), clerk=pl.Series(clerks).cast(str) + "c")

    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(with_clerks(sales(3000, shops=40))))
    problems = with_clerks(sales(40, 1, shops=40))
    for k in (3, 30, 30, 300, 300):
        assert_as_a_scan(reasoner, problems, k=k)


def test_a_filter_on_a_category_is_not_taken_for_its_value(eager_routes):
    frame = sales(2000, shops=40).with_columns(clerk=pl.col("shop").shuffle(0))
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(frame))
    for _ in range(2):
        assert_as_a_scan(reasoner, frame[:5].select("shop", "clerk"), weights={"shop": 16})
    assert_as_a_scan(reasoner, frame[:5].select("clerk"), where="shop=7s")


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_routes_equal_the_reference_through_changes(eager_routes, aggregation):
    splintering = ({"type": "category"}, rare_word)
    for seed, kind in enumerate(KINDS[::5]):
        world = World([kind, splintering], aggregation, 150, seed)
        world.run(12, 3)
        assert router_of(world.reasoners[0]).sides.cuts


def test_a_layout_follows_changes_while_many_threads_ask(eager_routes):
    cases = cbr.CaseBase.in_memory(sales(3000))
    reasoner, found = cbr.Reasoner(cases), []
    for step in range(10):
        problem = {"a": 2.0 + step, "b": 0.5}
        case_id = cases.add(problem)
        threads = [
            threading.Thread(target=lambda p=problem: found.append(reasoner.retrieve(p)[0].id))
            for _ in range(4)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert found[-4:] == [case_id] * 4


@pytest.mark.parametrize("k", [1, 5, 41, 190, 400])
@pytest.mark.parametrize("columns", [2, 9])
def test_ties_among_categories_go_to_the_lowest_ids(k, columns):
    codes = np.random.default_rng(k).integers(3, size=(3030, columns))
    frame = pl.DataFrame(np.array(["x", "o", "b"])[codes])
    found = cbr.Reasoner(cbr.CaseBase.in_memory(frame[30:])).retrieve_many(frame[:30], k)
    differences = (codes[:30, None] != codes[None, 30:]).sum(axis=2)
    assert (found.ids == differences.argsort(axis=1, kind="stable")[:, :k] + 1).all()
    assert np.allclose(found.similarities, 1 - np.sort(differences, axis=1)[:, :k] / columns)
