"""The worked examples and reference values of the four strategy papers."""

import numpy as np
import pytest

import cbr
from retrievers.features import Features
from retrievers.strategies.bpc.bases import background_base, reach
from retrievers.strategies.bpc.classifier import BasePoints
from retrievers.strategies.cloud.clouds import Cloud, elastic_decision, soft_and
from retrievers.strategies.cloud.concepts import cloud_transform, promote
from retrievers.strategies.piecewise.classifier import Piecewise
from retrievers.strategies.piecewise.local_training import close_opposed_pairs
from retrievers.strategies.sr.classifier import SetRules
from retrievers.strategies.sr.factors import Factor, decisive, join
from retrievers.training import Training
from tests.shared_data import data_file


def accuracy_alone(name, strategy):
    cases = cbr.CaseBase.in_memory(data_file(f"{name}.csv"), solution="class")
    with cbr.Reasoner(cases, "scan").workspace() as workspace:
        everything, right = Features(workspace.space).training(), 0
    fold = np.random.default_rng(0).permutation(len(cases)) % 5
    for number in range(5):
        strategy.fit(everything.take(np.flatnonzero(fold != number)))
        right += (
            strategy.classify(everything.values[fold == number]).labels == everything.labels[fold == number]
        ).sum()
    return 100 * right / len(cases)


def blobs(centres, count, seed=0):
    random = np.random.default_rng(seed)
    return Training.of(
        np.concatenate([random.normal(centre, 1, (count, len(centre))) for centre in centres]),
        np.repeat(range(len(centres)), count),
    )


def test_ibbe_gives_the_papers_base():
    base = background_base(np.array([(1, 3), (1, 1), (2, 4), (2, 3), (4, 2), (3, 1)]))
    assert set(map(tuple, base.tolist())) == {(1, 3), (1, 1), (2, 4), (4, 2), (3, 1)}


def test_reach_is_the_least_scale_at_which_a_point_is_interior():
    random = np.random.default_rng(0)
    base, centre, points = random.normal(size=(9, 3)), np.array([0.1, 0, -0.1]), random.normal(size=(50, 3))
    for point, (least,) in zip(points, reach(points, centre[None], [base]), strict=True):
        for factor in (0.99, 1.01):
            scaled = centre + factor * least * (base - centre)
            assert ((scaled - point) @ (centre - point) < 0).any() == (factor > 1)
    assert reach(centre[None], centre[None], [base]) == 0


@pytest.mark.parametrize(
    ("centres", "count", "published"),
    [([(0, 0), (7, 0), (3, 6)], 100, 0.9833), ([(0, 0, 0), (6, 0, 2), (2, 6, 4)], 220, 0.9773)],
)
def test_bpc_parts_convex_classes_as_published(centres, count, published):
    cases, bpc = blobs(centres, count), BasePoints(scale=1, parts=1)
    bpc.fit(cases)
    assert (bpc.classify(cases.values).labels == cases.labels).mean() >= published
    edge = bpc.classify(cases.values).abstained.mean()
    bpc.scale = 0.7  # with no retraining
    assert edge < bpc.classify(cases.values).abstained.mean() < 0.4
    assert bpc.classify(cases.values + 40).abstained.all()


@pytest.mark.parametrize(
    ("name", "one", "chained"), [("iris", 96, 91), ("vehicle", 30, 61), ("segment", 78, 90)]
)
def test_bpc_with_one_base_and_chained_bases(name, one, chained):
    assert accuracy_alone(name, BasePoints(parts=1)) >= one - 7
    assert accuracy_alone(name, BasePoints(parts=8)) >= chained - 5


def test_bpc_takes_a_scale_for_each_class_by_name(penguins):
    gentoo = penguins[200].problem | {"body_mass_g": 5001}
    assert not cbr.Reasoner(penguins, "bpc").solve(gentoo).novel
    assert cbr.Reasoner(penguins, "bpc", parameters={"scale": {"gentoo": 0.01}}).solve(gentoo).novel


def test_sr_on_breast_cancer_gives_the_published_rules():
    path = data_file("breast_cancer_wisconsin.csv")
    factors = path.read_text().splitlines()[0].split(",")[1:-1]
    cases = cbr.CaseBase.in_memory(path, solution="class", types=dict.fromkeys(factors, "category"))
    rules = cbr.Reasoner(cases, "sr", parameters={"min_support": 1}).explain()
    assert [(rule["if"], rule["class"]) for rule in rules[:2]] == [
        ("cell_size_uniformity in {5, 10}", "malignant"),
        ("clump_thickness in {9, 10}", "malignant"),
    ]
    left = 699 - np.cumsum([rule["cases"] for rule in rules])
    assert (left[0], left[1], left[-1]) == (602, 556, 0)
    assert next(rule["round"] for rule in rules if " and " in rule["if"]) == 13


@pytest.mark.parametrize(
    ("name", "trial"),
    [
        ("breast_cancer_wisconsin", 93.9),
        ("car_evaluation", 97.6),
        ("congressional_votes", 93.1),
        ("tic_tac_toe", 93.2),
    ],
)
def test_sr_is_as_accurate_as_the_reference_run(name, trial):
    assert accuracy_alone(name, SetRules()) >= trial - 2


def test_sr_joins_factors_when_none_decides_alone():
    a, b, labels = (
        Factor(np.array([0, 0, 1, 1]), 2),
        Factor(np.array([0, 1, 0, 1]), 2),
        np.array([0, 1, 1, 0]),
    )
    assert not len(decisive(a, labels, 1))
    assert decisive(join(a, b), labels, 1)[:, 2].tolist() == [0, 1, 1, 0]


def test_sr_uses_intervals_for_numbers_and_missing_as_a_value():
    rows = [{"x": x, "y": y} for x, y in [(1, "a"), (2, "a"), (4, "b"), (6, "b"), (10, "a"), (None, "c")]]
    rules = cbr.Reasoner(
        cbr.CaseBase.in_memory(rows, solution="y"), "sr", parameters={"min_support": 1}
    ).explain()
    assert {rule["class"]: rule["if"] for rule in rules} == {
        "a": "x ≤ 3 or x > 8",
        "b": "x is between 3 and 8",
        "c": "x is missing",
    }


def test_the_elastic_decision_gives_the_reference_values():
    left, own, right = Cloud(29, 9.5, 0.113), Cloud(50, 8.4, 0.097), Cloud(85, 10, 0.082)
    assert (own.crossing(left), own.crossing(right)) == pytest.approx((0.5025, 0.1638), abs=1e-4)
    below, above = own.values_at(0.3)
    assert (below, above) == pytest.approx((36.97, 63.03), abs=0.01)
    assert (left.certainty(below), right.certainty(above)) == pytest.approx((0.7036, 0.0896), abs=1e-4)
    assert [elastic_decision(strength, left, own, right) for strength in (0.6, 0.3)] == [0, -1]


def test_the_backward_generator_recovers_the_forward_ones_cloud():
    drops, certainties = Cloud(20, 3, 0.5).forward(200_000, np.random.default_rng(0))
    assert Cloud.backward(drops) == pytest.approx((20, 3, 0.5), abs=0.06)
    assert 0 < certainties.min() < certainties.max() <= 1
    assert Cloud.backward(np.array([0.0, 1.0])).he == 0  # the root's argument is negative


def test_soft_and_is_a_cloud_around_full_certainty():
    assert soft_and(np.array([[1, 1], [0.5, 0.8]]), 0.5) == pytest.approx([1, np.exp(-(0.25 + 0.04) / 0.5)])


def test_the_cloud_transform_and_promotion_find_the_modes():
    values = np.random.default_rng(0).normal(np.repeat([0, 10, 30], 3000), 1)
    assert [cloud.ex for cloud in promote(cloud_transform(values), 3)] == pytest.approx([0, 10, 30], abs=0.5)


def test_a_weak_cloud_rule_yields_to_a_neighbouring_class_of_a_number():
    x = np.random.default_rng(0).random(500)
    cases = cbr.CaseBase.in_memory([{"x": value, "y": 100 * value} for value in x.tolist()], solution="y")
    narrow = cbr.Reasoner(cases, "cloud", parameters={"width": 0.2, "seed": 1})
    queries = [{"x": value} for value in np.linspace(0, 1, 200).tolist()]
    proposals = narrow.solve_many(queries)
    assert any("elastic decision" in proposal.evidence["text"] for proposal in proposals)
    assert proposals[77].evidence == narrow.solve(queries[77]).evidence


def test_close_opposed_pairs_are_each_others_nearest():
    assert close_opposed_pairs(np.array([[0.0], [4], [20]]), np.array([[5.0], [7], [18]]), 1).tolist() == [
        [1, 0],
        [2, 2],
    ]


def test_piecewise_parts_classes_that_no_single_line_can():
    cases, tested = (blobs([(0, 0), (8, 0), (8, 8), (0, 8)], 100, seed) for seed in (0, 1))
    cases.labels[:] %= 2
    piecewise = Piecewise(prototypes=2)
    piecewise.fit(cases)
    assert len(piecewise.duels.planes) >= 2
    assert (piecewise.classify(tested.values).labels == tested.labels % 2).mean() > 0.98


def test_piecewise_rejects_a_small_mixed_region_and_retrains_a_large_one():
    same = Training.of([[0.0], [1.0]] * 6, [0, 0, 1, 1] * 3)
    piecewise = Piecewise(prototypes=1)
    piecewise.fit(same)
    assert piecewise.classify(same.values).abstained.all()
    stripes = blobs([(0, 0), (10, 0), (20, 0), (30, 0)], 300)
    stripes.labels[:] %= 2
    piecewise.fit(stripes)
    assert len(piecewise.duels.units) > 1
    assert (piecewise.classify(stripes.values).labels == stripes.labels).mean() > 0.95
