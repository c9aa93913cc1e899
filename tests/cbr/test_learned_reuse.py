"""What the default reuse learns, how it explains it, and how it keeps it."""

import copy
import math
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.optimize import check_grad
from sklearn import datasets, ensemble

import cbr
from cbr.reuse import dials, experience
from cbr.reuse.trend.fitting import fit_numbers
from cbr.reuse.trend.model import fitted_trend
from tests.shared_data import PENGUINS

PROBLEM = {"bill_length_mm": 43, "island": "Dream", "sex": "female", "body_mass_g": 3910}


def frame_of(x, y):
    return pl.DataFrame(x, schema=[f"x{place}" for place in range(x.shape[1])]).with_columns(y=pl.Series(y))


def test_classes_are_as_right_as_boostings_and_as_sure_as_they_are_right():
    x, y = datasets.make_classification(3000, 12, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
    frame = frame_of(x, np.array(list("abc"))[y])
    cases = cbr.CaseBase.in_memory(frame[:1000], solution="y")
    overconfidence = []
    for given in (np.s_[:], np.s_[::2], np.s_[1::2], np.s_[:6]):
        boosting = ensemble.HistGradientBoostingClassifier(max_iter=40).fit(x[:1000, given], y[:1000])
        report = cbr.evaluate(cases, test=frame[1000:].select(*frame.columns[:-1][given], "y"))
        assert report.accuracy > boosting.score(x[1000:, given], y[1000:]) - 0.02
        overconfidence.append(report.confidence - report.accuracy)
    assert np.abs(overconfidence).mean() < 0.04


def test_numbers_are_as_close_as_boostings():
    x, y = datasets.make_friedman1(1500, noise=1, random_state=0)
    boosting = ensemble.HistGradientBoostingRegressor().fit(x[:500], y[:500])
    report = cbr.evaluate(
        cbr.CaseBase.in_memory(frame_of(x, y)[:500], solution="y"), test=frame_of(x, y)[500:]
    )
    assert report.mae < np.abs(boosting.predict(x[500:]) - y[500:]).mean()


def test_the_trend_without_a_feature_is_the_least_squares_fit_to_the_rest():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3)) @ [[1, 0.8, 0], [0, 0.6, 0.5], [0, 0, 1]]
    points = np.column_stack([x, x @ [3, -2, 1]])
    trend = fitted_trend(points, 3, np.arange(3), np.zeros(4, bool), np.zeros(0), [np.zeros(3000, bool)])
    for unknown in ([False, False, True], [True, False, True]):
        curves, constant = trend.reading(np.array(unknown))
        kept = x[:, np.logical_not(unknown)]
        expected = kept @ np.linalg.lstsq(kept, points[:, 3], rcond=None)[0]
        assert (
            np.abs(curves.totals(points, np.arange(3000)[None])[0, :, 0] + constant - expected).mean() < 0.15
        )


def test_two_odd_cases_do_not_set_what_a_rare_feature_is_worth():
    random = np.random.default_rng(0)
    area, pool = random.normal(size=400), 1.0 * (np.arange(400) < 2)
    design = np.column_stack([area, pool - pool.mean()]).astype(np.float32)
    per_area, per_pool, _ = fit_numbers(design, np.arange(2), area + 3 * pool + random.normal(0, 0.3, 400))[
        :, 0
    ]
    assert per_area == pytest.approx(1, abs=0.05) and 0 < per_pool < 1.5


@pytest.mark.parametrize("solution", ["species", "body_mass_g"])
@pytest.mark.parametrize("types", [{}, {"island": "text"}])
def test_the_slopes_of_the_dials_are_those_of_the_loss(monkeypatch, solution, types):
    errors = []

    def checked(objective, start, *_):
        point = np.random.default_rng(0).normal(0, 0.3, len(start))
        error = check_grad(lambda x: objective(x)[0], lambda x: objective(x)[1], point, epsilon=1e-3)
        errors.append(error / np.linalg.norm(objective(point)[1]))
        return start

    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution=solution, types=types))
    for case_id in (1, 200, 300):
        reasoner.cases.add(
            dict(reasoner.cases[case_id]) | {"bill_length_mm": 44}, cbr.History(confirmed="2026-01-01")
        )
    monkeypatch.setattr(dials, "minimise", checked)
    reasoner.warm_up()
    assert len(errors) == 3 and max(errors) < 0.02


def test_the_odds_multiply_to_the_answers_chance_over_the_runner_ups(penguins):
    proposal = cbr.Reasoner(penguins).solve(PROBLEM)
    odds, (first, second) = proposal.evidence["odds"], proposal.alternatives[:2]
    factors = [
        odds["vote"],
        odds["base rate"],
        odds["exact matches and feedback"],
        *odds["attributes"].values(),
    ]
    assert (first[0], second[0]) == (proposal.solution, {"species": odds["against"]})
    assert math.prod(factors) == pytest.approx(first[1] / second[1], rel=0.02)
    assert odds["attributes"].keys() <= PROBLEM.keys() and sum(proposal.evidence["shares"]) == pytest.approx(
        1, abs=0.01
    )


def test_a_number_is_its_voters_mean_plus_what_each_difference_adds():
    rows = [
        {"area": a, "age": b, "y": 3000 * a - 800 * b - 90_000}
        for a in range(40, 200, 16)
        for b in range(0, 60, 7)
    ]
    cases = cbr.CaseBase.in_memory(rows, solution="y")
    proposal = cbr.Reasoner(cases).solve({"area": 45, "age": 30})
    evidence = proposal.evidence

    def mean(name):
        return np.average(
            [cases[case_id][name] for case_id in evidence["voters"]], weights=evidence["shares"]
        )

    assert proposal.solution["y"] == pytest.approx(3000 * 45 - 800 * 30 - 90_000, abs=20)
    assert evidence["start"] == pytest.approx(mean("y"), rel=0.01)
    assert evidence["effects"]["area"] == pytest.approx(3000 * (45 - mean("area")), rel=0.02)
    nearest = proposal.adjustments[0]
    assert (nearest.case, nearest.reason) == (proposal.matches[0].id, "+15000 for area, -1600 for age")


def test_an_explanation_that_is_read_later_is_of_the_cases_as_they_were(penguins):
    reasoner = cbr.Reasoner(penguins)
    expected, later = reasoner.solve(PROBLEM).to_json(), [reasoner.solve(PROBLEM) for _ in range(3)]
    for match in later[0].matches:
        penguins.update(match.id, {"bill_length_mm": 58, "species": "King"})
    assert reasoner.solve(PROBLEM).to_json() != expected
    for proposal in (later[0], copy.copy(later[1]), pickle.loads(pickle.dumps(later[2]))):
        assert proposal.to_json() == expected


@pytest.fixture
def trials(monkeypatch):
    runs, run = [], experience.Trial.run
    monkeypatch.setattr(experience.Trial, "run", lambda *arguments: runs.append(1) or run(*arguments))
    return runs


def test_what_is_learned_is_cached_until_a_quarter_of_the_cases_has_changed(stored, trials):
    def solved():
        with cbr.CaseBase.open(stored) as cases:
            return cbr.Reasoner(cases).solve(PROBLEM).confidence

    assert solved() == solved() and len(trials) == 1
    cases = cbr.CaseBase.open(stored)
    cases.remove(range(1, 30))
    assert solved() and len(trials) == 1
    cases.remove(range(30, 100))
    assert solved() and len(trials) == 2
    assert cbr.Reasoner(cases, weights={"year": 0}).solve(PROBLEM) and len(trials) == 3


def test_a_new_set_of_attributes_or_weights_needs_no_trial(penguins, trials):
    reasoner = cbr.Reasoner(penguins)
    reasoner.warm_up()
    for size in range(1, 5):
        reasoner.solve(dict(list(PROBLEM.items())[:size]), weights={"sex": size})
    assert len(trials) == 3


def test_a_lesson_may_be_learned_after_further_cases_have_come(penguins):
    reasoner = cbr.Reasoner(penguins)
    reasoner.solve(penguins[1].problem)
    penguins.remove(2)
    penguins.add_many([dict(penguins[case_id]) | {"year": 2010} for case_id in range(3, 70)])
    assert reasoner.solve({"island": "Torgersen"}).solution == {"species": "Adelie"}


def test_a_blank_that_is_common_tells_something():
    random = np.random.default_rng(0)
    rows = [
        {
            "noise": random.random(),
            "rash": "yes" if has_it else None,
            "age": random.random(),
            "size": random.random(),
            "y": "ab"[has_it],
        }
        for has_it in random.integers(2, size=200).tolist()
    ]
    assert cbr.evaluate(cbr.CaseBase.in_memory(rows, solution="y")).accuracy > 0.95


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"method": "auto", "sharpness": 2}, "auto learns its own"),
        ({"age": "year"}, "only with a half_life"),
        ({"half_life": 0}, "above 0"),
        ({"half_life": 1, "age": "yaer"}, "did you mean 'year'"),
        ({"weight": "island"}, "reuse.weight: unknown number"),
    ],
)
def test_a_bad_setting_is_named(section, message):
    with pytest.raises(cbr.ModelError, match=message):
        cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="species", model={"reuse": section})).solve(
            PROBLEM
        )


def test_a_sharpness_alone_means_the_plain_vote():
    assert (cbr.Blend().method, cbr.Blend(sharpness=2).method) == ("auto", "vote")
