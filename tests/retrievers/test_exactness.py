"""``cover`` and ``scan`` against the plain-Python reference."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from tests import reference
from tests.retrievers.world import World

cbr.register_function("last character", reference.last_character)
WORDS = ["ash", "beech", "birch", "cedar", "elm", "fir", "larch", "oak"]
TREE = {
    "tree": ["leafy", "needled"],
    "leafy": ["ash", "oak", "pale"],
    "pale": ["beech", "birch"],
    "needled": ["cedar", "fir"],
}
TABLE = {"ash": {"oak": 0.7, "elm": 0.2}, "oak": {"ash": 0.4}, "fir": {"cedar": 0.9}}
NUMBERS = {
    "few": lambda r: r.randint(-3, 3),
    "real": lambda r: round(r.gauss(0, 4), 3),
    "huge": lambda r: 1.7e15 + r.randint(0, 40),
    "outliers": lambda r: r.random() * (1e12 if r.random() < 0.02 else 1),
    "constant": lambda r: 7,
}
CURVES = [
    {},
    {"range": 2.5},
    {"measure": "equal"},
    {"measure": "threshold", "within": 1.00005},
    {"measure": "exponential"},
    {"measure": "sigmoid", "midpoint": 2, "width": 0.5},
    {"measure": "cyclic", "period": 5},
    {"measure": "asymmetric", "below": {"measure": "any"}, "above": {"measure": "linear"}},
    {
        "measure": "asymmetric",
        "below": {"measure": "exponential", "half": 1},
        "above": {"measure": "threshold", "within": 0},
    },
]
LABELS = [
    {},
    *({"measure": "ordered", "order": WORDS[:7], "cyclic": cyclic} for cyclic in (False, True)),
    *({"measure": "table", "table": TABLE, "symmetric": symmetric} for symmetric in (False, True)),
    *({"measure": "taxonomy", "tree": TREE, "method": method} for method in ("wu-palmer", "path")),
    {"measure": "taxonomy", "tree": TREE, "method": "node-weights", "weights": {"leafy": 0.4, "pale": 0.8}},
]


def word(r):
    return r.choice([str, str.upper, " {} ".format])(r.choice(WORDS))


def rare_word(r):
    return r.choice(WORDS) + str(r.randrange(30))


def members(r):
    return frozenset(r.sample(WORDS, r.randint(1, 4)))


KINDS = [
    *(({"type": "number", **curve}, draw) for curve in CURVES for draw in NUMBERS.values()),
    *(
        ({"type": "date", **curve}, lambda r: date(2024, 1, 1) + timedelta(r.randint(0, 20)))
        for curve in CURVES
    ),
    ({"type": "date"}, lambda r: datetime(2030, 5, 1, 12) + timedelta(milliseconds=r.randint(0, 50))),
    *(({"type": "category", **label}, word) for label in LABELS),
    *(
        ({"type": "category", "measure": name}, rare_word)
        for name in ("equal", "edit-distance", "jaro-winkler")
    ),
    ({"type": "category", "measure": "function", "function": "last character"}, rare_word),
    ({"type": "number", "measure": "function", "function": "last character"}, lambda r: r.randint(0, 90)),
    ({"type": "boolean"}, lambda r: r.random() < 0.3),
    ({"type": "text", "measure": "tfidf"}, lambda r: " ".join(r.choices(WORDS, k=r.randint(1, 4)))),
    *(({"type": "set", "measure": name}, members) for name in ("jaccard", "containment")),
    (
        {"type": "place", "range": 3000},
        lambda r: (r.uniform(30, 60), r.choice([-1, 1]) * r.uniform(160, 180)),
    ),
    ({"type": "vector"}, lambda r: tuple(float(r.randint(-2, 3)) for _ in range(3))),
]
AGGREGATIONS = ["mean", "euclidean", "min", "max"]


@settings(max_examples=120)
@given(
    st.lists(
        st.sampled_from(KINDS[:5] + KINDS[55:56] * 3) | st.sampled_from(KINDS) | st.sampled_from(KINDS[55:]),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(AGGREGATIONS),
    st.sampled_from([0, 1, 30, 200, 1500]),
    st.integers(0, 10**6),
)
def test_cover_and_scan_equal_the_reference_through_changes(kinds, aggregation, size, seed):
    World(kinds, aggregation, size, seed).run(4, 25)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_every_measure_is_exact_under_every_aggregation(aggregation):
    for seed, kind in enumerate(KINDS):
        World([kind, KINDS[1]], aggregation, 120, seed).run(2, 3)


def tree_shape(reasoner):
    with reasoner.workspace() as workspace:
        return workspace.space.boxes.layout.tree.shape


def test_a_tree_grown_case_by_case_splits_its_nodes_and_stays_exact():
    random = np.random.default_rng(0)
    rows = [{"x": x, "t": float(t), "y": "a"} for t, x in enumerate(random.random(36_000).tolist())]
    cases = cbr.CaseBase.in_memory(rows[:30_000], ignore="y")
    grown = cbr.Reasoner(cases)
    before = tree_shape(grown).copy()
    for start in range(30_000, 36_000, 500):
        cases.add_many(rows[start : start + 500])
        grown.assembly.prepare()
    assert tree_shape(grown)[3] > before[3]
    points = np.array([[row["x"], row["t"]] for row in rows])
    asked = points[::360] + 0.001
    distances = (np.abs(asked[:, None] - points) / np.ptp(points, axis=0)).sum(axis=2)
    found = grown.retrieve_many([{"x": x, "t": t} for x, t in asked.tolist()])
    assert (found.ids == np.argsort(distances, axis=1, kind="stable")[:, :5] + 1).all()


def test_a_threaded_batch_equals_single_queries():
    world = World([KINDS[1], KINDS[60], KINDS[-6], KINDS[-9]], "mean", 400, 1)
    queries = [
        {name: draw(world.r) for name, draw in world.draws.items() if name == "a0" or world.r.random() < 0.8}
        for _ in range(600)
    ]
    reasoner = world.reasoners[0]
    batch = reasoner.retrieve_many(queries, k=3)
    assert batch.ids.tolist() == [[match.id for match in reasoner.retrieve(query, 3)] for query in queries]
