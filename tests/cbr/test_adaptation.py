import numpy as np
import pytest

import cbr
from tests.shared_data import PENGUINS

TRIPS = [{"persons": 2, "place": "Crete", "price": 1000.5}, {"persons": 4, "place": "Rome", "price": 1200}]
WISH = {"persons": 3, "place": "Crete"}


def trips(model="", **choices):
    return cbr.Reasoner(cbr.CaseBase.in_memory(TRIPS, solution="price", model=cbr.Model(model)), **choices)


def houses(count, seed):
    random = np.random.default_rng(seed)
    area, age, garden = (
        random.uniform(40, 200, count),
        random.uniform(0, 60, count),
        random.integers(2, size=count),
    )
    price = 3000 * area - 800 * age + 20_000 * garden + random.normal(0, 30 * area)
    return [
        {"area": a, "age": b, "garden": "yn"[g], "price": p}
        for a, b, g, p in zip(area, age, garden, price, strict=True)
    ]


def test_proportional_adaptation_shows_value_change_and_result():
    proposal = trips('[adaptation.price]\nmethod = "proportional"\nby = "persons"').solve(WISH, k=1)
    (adjustment,) = proposal.adjustments
    assert proposal.solution == {"price": 1500.75}
    assert (adjustment.case, adjustment.before, adjustment.after) == (1, 1000.5, 1500.75)
    assert adjustment.change == 500.25
    assert adjustment.reason == "× 1.5 for persons"


def test_adaptation_learned_from_differences_beats_the_plain_mean():
    cases, tested = cbr.CaseBase.in_memory(houses(150, 0), solution="price"), houses(200, 1)
    adapted = cbr.Reasoner(cases, reuse=cbr.Blend(method="vote", adaptation={"price": cbr.Differences()}))
    plain = cbr.Reasoner(cases, reuse="vote")
    assert cbr.evaluate(adapted, test=tested).mae < 0.5 * cbr.evaluate(plain, test=tested).mae
    assert "for area" in adapted.solve(tested[0]).adjustments[0].reason


def test_constraints_round_and_limit_a_number():
    assert trips("[constraints.price]\nstep = 50").solve(WISH, k=1).solution == {"price": 1000}
    proposal = trips("[constraints.price]\nmin = 1110\nstep = 50").solve(WISH, k=1)
    assert proposal.solution == {"price": 1150} and proposal.adjustments[0].reason == "constraint"


def test_only_an_allowed_class_is_proposed(penguins):
    reasoner = cbr.Reasoner(
        penguins, reuse=cbr.Blend(constraints={"species": cbr.Constraint(allowed=["Adelie"])})
    )
    assert reasoner.solve(penguins[200].problem).solution == {"species": "Adelie"}


def test_a_users_rule_is_shown_and_still_meets_the_constraints():
    def group_discount(problem, solution, matches):
        return {"price": solution["price"] - 300} if problem["persons"] > 2 else None

    cbr.register_function("discount", group_discount)
    proposal = trips('[reuse]\nrules = ["discount"]\n[constraints.price]\nmin = 800').solve(WISH, k=1)
    assert [(a.reason, a.after) for a in proposal.adjustments] == [
        ("group_discount", 700.5),
        ("constraint", 800),
    ]


def test_a_failed_check_falls_back_to_a_case_that_passes_or_to_nothing():
    assert trips(reuse=cbr.Blend(checks=[lambda _, s: s["price"] >= 1200])).solve(WISH).solution == {
        "price": 1200
    }
    assert trips(reuse=cbr.Blend(checks=[lambda _, s: False])).solve(WISH).solution is None


@pytest.mark.parametrize("given", [["area", "age", "garden"], ["age"]])
def test_intervals_hold_about_nine_in_ten_and_few_ordinary_problems_are_novel(given):
    cases = cbr.CaseBase.in_memory(houses(2000, 0), solution="price")
    tested = [{name: row[name] for name in [*given, "price"]} for row in houses(2000, 1)]
    report = cbr.evaluate(cases, test=tested)
    assert 0.86 <= report.main.within_interval <= 0.94 and report.novel <= 0.05 * 2000
    assert cbr.Reasoner(cases).solve(dict.fromkeys(given[:2], 400)).novel


def test_an_interval_stays_sensible_where_most_cases_have_an_exact_match():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g"))
    proposal = reasoner.solve({"species": "Gentoo", "sex": "male", "flipper_length_mm": 236})
    low, high = proposal.intervals["body_mass_g"]
    assert 4000 < low < proposal.solution["body_mass_g"] < high < 7500


def test_confidence_is_the_share_that_is_right():
    random = np.random.default_rng(0)
    rows = [{"x": x, "y": "ab"[int(random.random() < x)]} for x in random.random(6000).tolist()]
    proposals = cbr.Reasoner(cbr.CaseBase.in_memory(rows[:3000], solution="y")).solve_many(rows[3000:])
    confidence = np.array([proposal.confidence for proposal in proposals])
    right = np.array(
        [proposal.solution["y"] == row["y"] for proposal, row in zip(proposals, rows[3000:], strict=True)]
    )
    for third in np.array_split(np.argsort(confidence), 3):
        assert confidence[third].mean() == pytest.approx(right[third].mean(), abs=0.06)
