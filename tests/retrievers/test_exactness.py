"""``cover`` and ``scan`` against the plain-Python reference."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from tests import reference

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


class World:
    def __init__(self, kinds, aggregation, size, seed):
        self.r = r = random.Random(seed)
        self.specs = {
            f"a{i}": spec | r.choice([{}, {}, {"weight": 2.5}, {"missing": 0.6}])
            for i, (spec, _) in enumerate(kinds)
        }
        self.draws = {f"a{i}": draw for i, (_, draw) in enumerate(kinds)}
        self.aggregation, self.gaps = aggregation, r.choice([0, 0.2])
        model = cbr.Model(
            tomlkit.dumps({"attributes": self.specs | {"y": {"type": "category", "role": "solution"}}})
        )
        self.cases = {case_id: self.case() for case_id in range(1, size + 1)}
        self.base = cbr.CaseBase.in_memory(model=model)
        self.base.add_many(list(self.cases.values()))
        self.reasoners = [
            cbr.Reasoner(self.base, name, aggregation=aggregation) for name in ("cover", "scan")
        ]

    def case(self):
        return {
            n: None if self.r.random() < self.gaps else draw(self.r) for n, draw in self.draws.items()
        } | {"y": self.r.choice("abc")}

    def change(self):
        case, roll = self.case(), self.r.random()
        if roll < 0.5 or not self.cases:
            self.cases[self.base.add(case)] = case
        elif roll < 0.8:
            self.base.remove(gone := self.r.choice(list(self.cases)))
            del self.cases[gone]
        else:
            self.base.update(changed := self.r.choice(list(self.cases)), case)
            self.cases[changed] = case

    def filter(self):
        name = self.r.choice(list(self.specs))
        first, second = self.draws[name](self.r), self.draws[name](self.r)
        options = [({}, lambda case: True)] * 2 + [
            ({"y": ["a", "c"]}, lambda case: case["y"] != "b"),
            ({name: None}, lambda case: case[name] is None),
        ]
        if self.specs[name]["type"] in ("number", "date"):
            low, high = sorted([first, second])
            options.append(
                (
                    {name: cbr.Between(low, high)},
                    lambda case: case[name] is not None and low <= case[name] <= high,
                )
            )
            options.append(
                ({name: {"not": first}}, lambda case: case[name] not in (None, first) or (case[name] is None))
            )
        elif self.specs[name]["type"] == "category":
            options.append(
                ({name: first}, lambda case: reference.folded(case[name] or "") == reference.folded(first))
            )
        return self.r.choice(options)

    def check(self):
        r = self.r
        query = {
            name: self.draws[name](r) for name in r.sample(list(self.specs), r.randint(1, len(self.specs)))
        }
        weights = {name: r.choice([0.1, 3, 40]) for name in query if r.random() < 0.3}
        (where, passes), k, least = self.filter(), r.choice([1, 5, 5, 40, 250]), r.choice([0, 0, 0.4321])
        cover, scan = (
            reasoner.retrieve(query, k, weights=weights, where=where, min_similarity=least)
            for reasoner in self.reasoners
        )
        assert [(m.id, m.similarity) for m in cover] == [(m.id, m.similarity) for m in scan]
        scored = reference.score_all(self.specs, self.cases, query, weights, self.aggregation)
        ranked = sorted(
            (
                (score, i)
                for i, (score, _) in scored.items()
                if passes(self.cases[i]) and score >= least - 1e-12
            ),
            reverse=True,
        )
        assert [m.similarity for m in cover] == pytest.approx([score for score, _ in ranked[:k]], abs=1e-7)
        assert cover == sorted(cover, key=lambda m: (-m.similarity, m.id))
        for match in cover:
            assert 0 <= match.similarity <= 1 and passes(self.cases[match.id])
            assert match.similarity == pytest.approx(scored[match.id][0], abs=1e-7)
            assert match.local == pytest.approx(scored[match.id][1], abs=1e-7)
        if cover:  # no case that ties with the last match has a lower id and was left out
            last, found = cover[-1], {m.id for m in cover}
            assert not [
                i for score, i in ranked if score == scored[last.id][0] and i < last.id and i not in found
            ]

    def run(self, rounds, changes):
        for _ in range(rounds):
            self.check()
            self.check()
            for _ in range(self.r.randint(0, changes)):
                self.change()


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
