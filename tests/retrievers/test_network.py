import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from retrievers.strategies.route import CoverRoute
from retrievers.training import Training
from tests.shared_data import data_file


def network_of(reasoner):
    with reasoner.workspace() as workspace:
        return workspace.retriever.network


def mixed(count, seed):
    random = np.random.default_rng(seed)
    values = np.column_stack(
        [
            random.normal(size=count),
            random.random(count) * 1000,
            random.integers(4, size=count),
            random.normal(size=count),
        ]
    )
    labels = ((values[:, 0] > 0) + (values[:, 2] == 1) + (random.random(count) < 0.1)) % 3
    values[random.random(count) < 0.1, 3] = np.nan
    values[random.random(count) < 0.1, 2] = np.nan
    values[0, 2:] = np.nan
    return Training.of(values, labels, [False, False, True, False])


def forward(layers, values):
    """A plain pass through the three layers; -1 where no class neuron fires."""
    signal = layers.inputs(values)
    for weights, thresholds in (layers.covers, layers.first, layers.classes):
        signal = (signal @ weights.T > thresholds).astype(float)
    assert (signal.sum(axis=1) <= 1).all()
    return np.where(signal.any(axis=1), signal.argmax(axis=1), -1)


@settings(max_examples=25)
@given(st.sampled_from(["all", "uncovered"]), st.integers(1, 400), st.integers(0, 1000))
def test_every_stored_case_gets_its_own_class_and_a_forward_pass_agrees(rivals, built, seed):
    cases, network = mixed(built + 80, seed), CoverRoute(rivals)
    cases.values[-3:, 0] *= 500  # far outside the sphere
    cases.values[-5, 2], cases.labels[-5] = 9, 3  # a new value and a new class
    network.fit(cases.take(np.arange(built)))
    for row in range(built, built + 80, 4):
        network.learn(cases.take(np.arange(row, row + 4)))
        network.forget(cases.ids[row - built + 1 : row - built + 2])
    kept = cases.take(np.flatnonzero(network.owners[cases.ids]))
    assert len(kept.ids) == built + 60
    labels, abstained = network.classify(kept.values)
    assert (labels == kept.labels).all() and not abstained.any()
    queries = np.vstack([kept.values, mixed(200, seed + 1).values])
    labels, abstained = network.classify(queries)
    whole = ~np.isnan(queries).any(axis=1)
    passed = forward(network.layers(), queries)
    assert (passed[whole] == np.where(abstained, -1, labels)[whole]).all()
    assert (passed[: len(kept.ids)] == kept.labels).all()


def test_lifted_cases_lie_on_one_sphere():
    cases, network = mixed(100, 0), CoverRoute()
    network.fit(cases)
    assert np.ptp(np.linalg.norm(network.layers().inputs(cases.values), axis=1)) < 1e-12


def test_a_threshold_lies_midway_between_the_last_friend_and_the_first_rival():
    cases, network = Training.of([[0], [1], [2], [6]], [0, 0, 0, 1]), CoverRoute()
    network.fit(cases)
    layers = network.layers()
    products = layers.inputs(cases.values) @ layers.covers.weights[0]
    assert layers.covers.thresholds[0] == pytest.approx((products[:3].min() + products[3]) / 2)


def test_moving_to_the_centroid_gains_cases():
    # From 8, the case nearest the centre, the rival at 10.5 leaves room for 6, 7 and 8 only.
    network = CoverRoute()
    network.fit(Training.of([[x] for x in (2, 3, 4, 5, 6, 7, 8, 10.5, 14, 15, 16, 17)], [0] * 7 + [1] * 5))
    assert network.covers.sizes[1] == 7


def test_identical_problems_with_different_classes_do_not_loop():
    cases, network = Training.of([[0], [0], [0], [1]], [0, 1, 1, 0]), CoverRoute()
    network.fit(cases)
    assert network.classify(cases.values).labels.tolist() == [1, 1, 1, 0]
    network.forget(np.array([2, 3]))
    assert network.classify(cases.values[:1]) == (0, False)


def test_a_retain_does_not_rebuild_the_network(penguins):
    reasoner = cbr.Reasoner(penguins)
    network = network_of(reasoner)
    case_id = reasoner.retain({"bill_length_mm": 400, "island": "Ross", "species": "Emperor"})
    assert network_of(reasoner) is network and network.owners[case_id] > 0


def test_routing_a_far_problem_is_novel_and_searches_one_class(penguins):
    proposal = cbr.Reasoner(penguins, "cover-route").solve(penguins[200].problem | {"body_mass_g": 8500})
    assert proposal.novel and {match.case["species"] for match in proposal.matches} == {"Gentoo"}


@pytest.mark.parametrize(
    ("shuffled", "trial"), [(True, (0.873, 0.902, 0.490)), (False, (0.784, 0.736, 0.770))]
)
def test_covertype_matches_the_reference_run(shuffled, trial):
    import polars as pl

    frame = pl.read_csv(data_file("covtype.csv.gz"))
    frame = frame.sample(fraction=1, shuffle=True, seed=0) if shuffled else frame
    cases, tested = cbr.CaseBase.in_memory(frame[:100_000], solution="cover_type"), frame[100_000:120_000]
    routed, nearest = (
        cbr.evaluate(cbr.Reasoner(cases, name, k=1), test=tested).accuracy
        for name in ("cover-route", "cover")
    )
    commonest = (tested["cover_type"] == frame[:100_000]["cover_type"].mode()[0]).mean()
    assert (routed, nearest, commonest) == pytest.approx(trial, abs=0.015 if shuffled else 0.1)
