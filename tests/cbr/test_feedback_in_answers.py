"""What confirmations, corrections, rejections, weights and age do to an answer."""

import datetime
import random

import numpy as np
import polars as pl
import pytest

import cbr
from tests.shared_data import data_file

FEVER = {"fever": "high", "cough": "dry"}
OTHERS = [{"fever": "none", "cough": "wet", "y": "cold"}, {"fever": "none", "cough": "dry", "y": "dust"}]


def on(rows, model=None, **choices):
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y", model=model), **choices)


def correct(reasoner, problem, value):
    return reasoner.retain(reasoner.revise(reasoner.solve(problem), {"y": value}))


@pytest.mark.parametrize("copies", [2, 200, 6000])
@pytest.mark.parametrize("choices", [{}, {"reuse": "vote"}, {"retriever": "sr"}])
def test_one_correction_does_not_outweigh_many_identical_cases(copies, choices):
    reasoner = on([FEVER | {"y": "flu"}] * copies + OTHERS, **choices)
    correct(reasoner, FEVER, "cold")
    proposal = reasoner.solve(FEVER)
    assert proposal.solution == {"y": "flu"} and proposal.confidence < 1
    assert [side["solution"] for side in proposal.evidence["conflict"]] == ["flu", "cold"]
    assert [solution["y"] for solution, _ in proposal.alternatives[:2]] == ["flu", "cold"]


@pytest.mark.parametrize(("before", "after"), [("flu", "cold"), (100.5, 250.5)])
def test_a_correction_of_one_identical_case_decides(before, after):
    reasoner = on([FEVER | {"y": before}, {"fever": "none", "cough": "dry", "y": before}])
    case_id = correct(reasoner, FEVER, after)
    proposal = reasoner.solve(FEVER)
    assert (proposal.solution, proposal.evidence["identical"]) == ({"y": after}, case_id)
    assert proposal.alternatives[1][0] == {"y": before}


def test_a_correction_of_a_partial_problem_does_not_outweigh_many_exact_matches(penguins):
    reasoner, problem = cbr.Reasoner(penguins), {"island": "Biscoe"}
    reasoner.retain(reasoner.revise(reasoner.solve(problem), {"species": "Emperor"}))
    assert [solution["species"] for solution, _ in reasoner.solve(problem).alternatives] == [
        "Gentoo",
        "Adelie",
        "Emperor",
    ]


def test_a_correction_carries_over_to_a_problem_right_beside_it(penguins):
    reasoner, problem = (
        cbr.Reasoner(penguins),
        penguins[1].problem | {"body_mass_g": 4444, "bill_depth_mm": 20.3},
    )
    reasoner.retain(reasoner.revise(reasoner.solve(problem), {"species": "Gentoo"}))
    assert reasoner.solve(problem | {"body_mass_g": 4460}).solution == {"species": "Gentoo"}
    assert reasoner.solve(penguins[1].problem | {"body_mass_g": 3800}).solution == {"species": "Adelie"}


def test_repeated_outcomes_are_counted():
    r, problems = random.Random(0), [{"a": a, "b": b, "c": c} for a in "pq" for b in "pq" for c in "pq"]
    reasoner, history = on([problem | {"y": "no"} for problem in problems]), []
    for _ in range(1200):
        place = r.randrange(8)
        outcome = ["no", "yes"][(place % 3 == 0) ^ (r.random() > 0.75)]
        proposal = reasoner.solve(problems[place])
        history.append((proposal.solution["y"] == outcome, proposal.confidence))
        reasoner.retain(reasoner.revise(proposal, {"y": outcome}))
    right, confidence = np.mean(history, axis=0)
    assert right >= 0.72 and confidence == pytest.approx(right, abs=0.05)


@pytest.mark.parametrize(
    "problem", [{"island": "Dream"}, {"body_mass_g": 4601}, {"bill_length_mm": 43.33, "island": "Dream"}]
)
def test_accepting_a_guess_at_a_partial_problem_changes_little_until_it_is_repeated(penguins, problem):
    reasoner = cbr.Reasoner(penguins)
    guess = reasoner.solve(problem)
    reasoner.retain(reasoner.revise(guess))
    again = reasoner.solve(problem)
    assert again.solution == guess.solution and guess.confidence <= again.confidence < guess.confidence + 0.07
    for _ in range(40):
        reasoner.retain(reasoner.revise(guess))
    assert reasoner.solve(problem).confidence > guess.confidence + 0.1


def test_a_corrected_typo_no_longer_votes_next_door():
    reasoner = on([{"area": area, "y": 1000 * area + area % 7} for area in range(50, 250, 5)])
    correct(reasoner, {"area": 102}, 102_000_102_000)
    assert reasoner.solve({"area": 140}).solution["y"] == pytest.approx(140_000, rel=0.02)
    correct(reasoner, {"area": 102}, 102_000)
    assert reasoner.solve({"area": 102.5}).solution["y"] == pytest.approx(102_500, rel=0.01)


def test_a_rejected_class_loses_ground_for_that_problem_only(penguins):
    reasoner, problem = cbr.Reasoner(penguins), {"bill_length_mm": 47.77, "island": "Dream"}
    first = reasoner.solve(problem)
    reasoner.retain(reasoner.revise(first, reject=True))
    assert reasoner.solve(problem).confidence < first.confidence - 0.1
    for _ in range(49):
        reasoner.retain(reasoner.revise(first, reject=True))
    later = reasoner.solve(problem)
    assert later.solution != first.solution and later.evidence["rejected"] == [
        {"solution": "Chinstrap", "times": 50}
    ]
    assert reasoner.solve(problem | {"bill_length_mm": 47.9}).solution == first.solution


def test_a_rejected_number_loses_its_confidence():
    reasoner = on([{"area": area, "y": 1000 * area + area % 7} for area in range(50, 250, 5)])
    first = reasoner.solve({"area": 102})
    for _ in range(10):
        reasoner.retain(reasoner.revise(first, reject=True))
    assert first.confidence > 0.9 and reasoner.solve({"area": 102}).confidence < 0.2


def test_a_case_counts_by_its_weight():
    rows = [{"x": 1.5, "y": "a", "n": 1}, {"x": 2.5, "y": "b", "n": 9}, {"x": 9.5, "y": "c", "n": None}]
    model = {"attributes": {"n": {"type": "number", "role": "ignored"}}}
    reasoner = on(rows, model)
    assert reasoner.solve({"x": 1.95}).solution == {"y": "a"}
    assert on(rows, model | {"reuse": {"weight": "n"}}).solve({"x": 1.95}).solution == {"y": "b"}
    reasoner.cases.update(1, {}, weight=0)
    assert reasoner.solve({"x": 1.5}).solution == {"y": "b"}


def test_a_correction_without_a_date_is_of_today():
    rows = [FEVER | {"on": "2010-06-01", "y": "flu"}, OTHERS[0] | {"on": "2008-01-01"}]
    model = {
        "attributes": {"on": {"type": "date", "role": "ignored"}},
        "reuse": {"half_life": 90, "age": "on"},
    }
    reasoner = on(rows, model)
    correct(reasoner, FEVER, "covid")
    assert reasoner.solve(FEVER).solution == {"y": "covid"}


def test_old_confirmations_fade():
    def answer(model):
        reasoner = on(OTHERS, model)
        for _ in range(5):
            reasoner.cases.add(FEVER | {"y": "flu"}, cbr.History(confirmed="2020-01-01T00:00:00+00:00"))
        reasoner.retain(FEVER | {"y": "covid"})
        return reasoner.solve(FEVER).solution["y"]

    assert (answer(None), answer({"reuse": {"half_life": 200}})) == ("flu", "covid")


@pytest.mark.parametrize("role", ["problem", "ignored"])
def test_intervals_hold_under_inflation_with_a_half_life(role):
    frame = pl.read_csv(data_file("ames_housing.csv.gz"), infer_schema_length=None).drop("order", "pid")
    frame = frame.with_columns(
        y=(pl.col("saleprice") * 1.1 ** (pl.col("yr_sold") - 2006)).round(),
        sold=pl.date("yr_sold", "mo_sold", 1),
    ).drop("saleprice", "yr_sold", "mo_sold")
    is_earlier = pl.col("sold") < datetime.date(2010, 1, 1)
    model = {
        "attributes": {"sold": {"type": "date", "role": role}},
        "reuse": {"half_life": 365, "age": "sold"},
    }
    reasoner = on(frame.filter(is_earlier), model)
    for tested in (frame.filter(~is_earlier), frame.filter(~is_earlier).drop("sold")):
        # On these 341 cases, chance alone moves the share by a few points.
        assert 0.83 <= cbr.evaluate(reasoner, test=tested).main.within_interval <= 0.98
