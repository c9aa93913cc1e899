"""Default answers that a person would stand behind: ties, strange values, novelty, and plausible numbers."""

import datetime
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from tests.shared_data import PENGUINS, data_file


def on(rows, solution="y", **choices):
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution=solution), **choices)


def line(*pairs):
    return [{"x": x, "y": y} for x, y in pairs]


def answer(reasoner, problem, **options):
    return next(iter(reasoner.solve(problem, **options).solution.values()))


@pytest.fixture(scope="module")
def ames():
    cases = cbr.CaseBase.in_memory(
        data_file("ames_housing.csv.gz"), solution="saleprice", ignore=["order", "pid"]
    )
    return cbr.Reasoner(cases), cases[10].problem | {"gr_liv_area": 1900}


@pytest.mark.parametrize("reuse", ["auto", "vote"])
def test_all_cases_that_tie_vote(penguins, reuse):
    proposal = cbr.Reasoner(penguins, reuse=reuse).solve({"island": "Biscoe"})
    assert proposal.solution == {"species": "Gentoo"} and "124 of the 168" in proposal.evidence["text"]
    assert proposal.alternatives == [
        ({"species": "Gentoo"}, pytest.approx(124 / 168, abs=0.02)),
        ({"species": "Adelie"}, pytest.approx(44 / 168, abs=0.02)),
    ]


def test_the_mushrooms_of_paths_are_poisonous():
    proposal = on(data_file("mushroom.csv"), "class").solve({"habitat": "p"})
    assert proposal.solution == {"class": "p"} and proposal.confidence == pytest.approx(0.88, abs=0.01)


def test_a_sample_of_many_ties_is_even_in_a_file_sorted_by_class():
    frame = pl.DataFrame(
        {"tag": ["t"] * 60_000, "n": np.arange(60_000.0), "y": ["a"] * 18_000 + ["b"] * 42_000}
    )
    proposal = on(frame).solve({"tag": "t"})
    assert proposal.solution == {"y": "b"} and proposal.confidence == pytest.approx(0.7, abs=0.02)
    assert 2000 < proposal.evidence["votes"] < 5000


def test_where_no_match_has_the_answers_class_the_nearest_that_has_is_shown(penguins):
    proposal = cbr.Reasoner(penguins).solve({"island": "Biscoe"})
    assert [match.case["species"] for match in proposal.matches] == ["Adelie"] * 5 + ["Gentoo"]
    assert proposal.matches[-1].id == penguins.ids({"species": "Gentoo"})[0]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([4, 30, 300]))
def test_row_order_changes_no_answer(seed, numeric, count):
    r = random.Random(seed)

    def problem():
        return {"size": r.randint(0, 6), "shade": round(r.random(), 1), "colour": r.choice("rgbkw")}

    def solved(values):
        score = values["size"] / 3 + (values["colour"] in "rg") + r.gauss(0, 0.7)
        return values | {"y": round(score, 3) if numeric else "abc"[int(np.clip(score, 0, 2))]}

    rows = [solved(problem()) for _ in range(count)]
    model = {"attributes": {"size": {"type": "number"}}}
    first, second = (
        cbr.Reasoner(cbr.CaseBase.in_memory(order, solution="y", model=model))
        for order in (rows, r.sample(rows, count))
    )
    for _ in range(8):
        asked = dict(r.sample(list(problem().items()), r.randint(1, 3)))
        ours, theirs = first.solve(asked), second.solve(asked)
        assert (ours.confidence, ours.novel) == (pytest.approx(theirs.confidence, abs=1e-6), theirs.novel)
        if ours.solution and numeric:
            assert ours.solution["y"] == pytest.approx(
                theirs.solution["y"], abs=0.0011
            )  # the last digit may tie
        elif ours.solution != theirs.solution:
            assert ours.alternatives[0][1] == pytest.approx(ours.alternatives[1][1])


@pytest.mark.parametrize("reuse", ["auto", "vote", "best"])
def test_a_case_of_similarity_zero_is_no_evidence(reuse):
    parts = line(("pump", "A"), ("valve", "A"), ("fan", "A"), ("belt", "A"), ("hose", "A"), ("lamp", "B"))
    proposal = on(parts, reuse=reuse).solve({"x": "pumpp"})
    assert (proposal.solution, proposal.confidence, proposal.novel, proposal.alternatives) == (
        None,
        0,
        True,
        (),
    )
    assert proposal.evidence["strange"] == [{"attribute": "x", "value": "pumpp", "nearest": "pump"}]


def test_a_number_far_beyond_the_cases_gets_no_answer_or_an_unsure_one_from_the_largest():
    reasoner = on(line(*((area, 1000 * area) for area in range(50, 250))))
    assert reasoner.solve({"x": 1000}).solution is None
    nearer = reasoner.solve({"x": 300})
    assert (
        nearer.novel and nearer.confidence < 0.5 and nearer.solution["y"] == pytest.approx(300_000, rel=0.01)
    )


def test_an_impossible_number_is_named_and_makes_the_problem_novel(ames):
    reasoner, problem = ames
    usual, odd = reasoner.solve(problem), reasoner.solve(problem | {"year_built": 19600})
    assert not usual.novel and odd.novel and odd.confidence < 0.5
    assert odd.evidence["strange"] == [{"attribute": "year_built", "value": 19600, "nearest": 2010}]
    assert odd.solution["saleprice"] == pytest.approx(usual.solution["saleprice"], rel=0.1)


def test_an_unknown_category_is_named_and_gives_no_more_confidence(ames):
    reasoner, problem = ames
    odd = reasoner.solve(problem | {"neighborhood": "Manhattan"})
    assert "No case comes near neighborhood = Manhattan" in odd.evidence["text"]
    assert odd.confidence <= reasoner.solve(problem).confidence


def test_a_value_that_its_measure_takes_for_near_is_not_strange():
    reasoner = on(line((10, "a"), (20, "a"), (30, "b")), measures={"x": cbr.Asymmetric()})
    assert "strange" not in reasoner.solve({"x": 9000}).evidence


def test_a_novel_text_is_never_confident():
    cases = cbr.CaseBase.in_memory(data_file("banking77.csv.gz"), solution="category", ignore="split")
    reasoner = cbr.Reasoner(cases)
    assert reasoner.solve({"text": "zzzz qqqq"}).solution is None
    assert reasoner.solve({"text": "What is the weather in Paris tomorrow"}).confidence < 0.5


@pytest.mark.parametrize(
    ("temperature", "fault"), [(89, "overheat"), (83, "overheat"), (70, "none"), (25, "idle")]
)
def test_one_near_case_beats_several_far_ones(temperature, fault):
    rows = line((20, "idle"), (60, "none"), (62, "none"), (64, "none"), (65, "none"), (90, "overheat"))
    assert answer(on(rows), {"x": temperature}) == fault


def test_a_correction_holds_when_a_full_stop_is_added():
    rows = line(
        *((f"my card was declined at the {place} today", "card") for place in ("shop", "bar", "gym", "zoo"))
    )
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y", types={"x": "text"}))
    sentence = "my card was stolen today"
    reasoner.retain(reasoner.revise(reasoner.solve({"x": sentence}), {"y": "theft"}))
    assert (
        answer(reasoner, {"x": sentence + "."})
        == answer(reasoner, {"x": "today my card was stolen!"})
        == "theft"
    )


def test_a_solution_that_was_always_positive_stays_so():
    proposal = on(line((1, 10), (2, 14), (3, 900), (4, 22), (5, 30), (6, 1500))).solve({"x": 1.5})
    low, high = proposal.intervals["y"]
    assert 0 < low < proposal.solution["y"] < 20 and high < 3000 and proposal.confidence < 0.9


def test_an_answer_stays_within_the_cases_range_while_the_problem_does():
    random = np.random.default_rng(0)
    rows = [
        {"a": a, "b": b, "y": min(100, round(80 * a + 80 * b))} for a, b in random.random((300, 2)).tolist()
    ]
    assert answer(on(rows), {"a": 0.99, "b": 0.99}) == 100


def test_cars_whose_matches_agree_get_an_interval_near_the_usual_width():
    frame = pl.read_csv(data_file("mycbr_used_cars.csv")).drop("case_id", "car_code")
    cases = cbr.CaseBase.in_memory(frame.gather_every(2), solution="price")
    cbr.tune(cases, apply=True)
    proposals = cbr.Reasoner(cases).solve_many(frame.gather_every(2, 1))
    widths = [np.ptp(each.intervals["price"]) / each.solution["price"] for each in proposals]
    assert np.quantile(widths, 0.99) < 5 * np.median(widths)


@pytest.mark.parametrize("reuse", ["auto", "vote"])
def test_an_answer_is_rounded_as_the_cases_are(reuse):
    dates = line((1, "2024-03-01"), (2, "2024-03-05"), (4, "2024-03-20"), (5, "2024-03-22"))
    proposal = on(dates, reuse=reuse).solve({"x": 2.7})
    assert {type(each) for each in (proposal.solution["y"], *proposal.intervals["y"])} == {datetime.date}
    assert type(answer(on(line((1, 100), (2, 213), (4, 380)), reuse=reuse), {"x": 2.7})) is int
    cents = answer(on(line((1, 1.25), (2, 2.13), (4, 3.8)), reuse=reuse), {"x": 2.7})
    assert cents == round(cents, 2) != round(cents)


def test_a_reading_far_beyond_the_cases_does_not_reverse_the_class():
    rows = [
        {"temp": t, "machine": m, "y": "overheat" if t >= 80 else "ok"}
        for t in range(40, 95, 5)
        for m in "AB"
    ]
    assert {answer(on(rows), {"temp": t, "machine": "A"}) for t in (100, 120, 140, 900)} == {"overheat"}


def test_an_amount_that_is_mostly_zero_is_answered_with_zero():
    proposal = on([{"g": "a", "h": h + 0.5, "y": y} for h, y in enumerate([0] * 8 + [1000.5, 5000.5])]).solve(
        {"g": "a"}
    )
    assert proposal.solution == {"y": 0} and proposal.evidence["text"].startswith("8 of the 10")
    assert proposal.intervals["y"][1] >= 1000


def test_an_identical_cases_interval_is_as_wide_as_identical_problems_differ():
    def homes(count, seed):
        random = np.random.default_rng(seed)
        return line(
            *(
                (area, 3000 * area * random.normal(1, 0.2))
                for area in random.integers(400, 1600, count).tolist()
            )
        )

    tested = homes(1000, 1)
    held = {True: [], False: []}
    for home, proposal in zip(tested, on(homes(1200, 0)).solve_many(tested), strict=True):
        low, high = proposal.intervals["y"]
        held["identical" in proposal.evidence].append(low <= home["y"] <= high)
    assert [np.mean(each) for each in held.values()] == pytest.approx([0.9, 0.9], abs=0.05)


def test_the_parts_of_an_answer_agree():
    faults = [("bearing", 900.5), ("fuse", 5.5), ("leak", 200.5)]
    rows = [
        {"temp": t, "cost": faults[t // 2 % 3][1], "fault": faults[t // 2 % 3][0]} for t in range(50, 76, 2)
    ]
    solution = on(rows, ["cost", "fault"]).solve({"temp": 50.9}).solution
    assert (solution["fault"], solution["cost"]) in faults


def test_an_answer_stays_within_a_filter_on_the_solution():
    reasoner = on(line(*((area, 1000 * area) for area in range(50, 250))))
    assert answer(reasoner, {"x": 200.5}, where="y<100000") < 100_000


def test_a_given_k_is_obeyed(penguins):
    problem = {"bill_length_mm": 45.05, "bill_depth_mm": 17.03, "body_mass_g": 4111}
    reasoner = cbr.Reasoner(penguins)
    assert reasoner.solve(problem).evidence["votes"] == 32
    for proposal in (reasoner.solve(problem, k=3), cbr.Reasoner(penguins, k=3).solve(problem)):
        assert proposal.evidence["voters"] == [match.id for match in reasoner.retrieve(problem, k=3)]
    assert reasoner.solve(problem, k=1).solution == reasoner.retrieve(problem)[0].case.solution


@pytest.mark.parametrize("solution", ["species", "body_mass_g"])
def test_a_weight_of_zero_removes_all_of_an_attributes_influence(solution):
    frame = pl.read_csv(PENGUINS, null_values="NA")
    problem = {"bill_length_mm": 44, "flipper_length_mm": 205, "bill_depth_mm": 17, "sex": "male"}

    def figures(reasoner, problem, **options):
        proposal = reasoner.solve(problem, **options)
        return proposal.solution, proposal.confidence, proposal.intervals

    unweighted = {"weights": {"flipper_length_mm": 0}}
    scrambled = frame.with_columns(pl.col("flipper_length_mm").shuffle(0))
    expected = figures(on(frame, solution, **unweighted), problem)
    assert figures(on(scrambled, solution, **unweighted), problem | {"flipper_length_mm": 9000}) == expected
    plain = on(frame, solution)
    assert figures(plain, problem, **unweighted) == figures(plain, problem | {"flipper_length_mm": None})


def test_a_filter_keeps_out_the_classes_that_it_excludes(penguins):
    gentoo = penguins[penguins.ids({"species": "Gentoo"})[0]].problem | {"island": None}
    proposal = cbr.Reasoner(penguins).solve(gentoo, where={"island": "Torgersen"})
    assert [solution for solution, _ in proposal.alternatives] == [{"species": "Adelie"}]


def test_a_class_that_has_lost_its_last_case_is_not_the_answer():
    rows = line(*((x / 2, "ab"[x > 194]) for x in range(200)))
    reasoner = on(rows)
    assert answer(reasoner, {"x": 99.2}) == "b"
    reasoner.cases.remove(reasoner.cases.ids({"y": "b"}))
    assert answer(reasoner, {"x": 99.2}) == "a"


@pytest.mark.parametrize("store", ["retain", "add"])
def test_the_only_case_of_a_new_class_counts_at_once(penguins, store):
    reasoner = cbr.Reasoner(penguins)
    emperor = {
        "bill_length_mm": 47,
        "bill_depth_mm": 19,
        "flipper_length_mm": 230,
        "body_mass_g": 6200,
        "island": "Dream",
    }
    assert answer(reasoner, emperor) != "Emperor"
    (reasoner.retain if store == "retain" else penguins.add)(emperor | {"species": "Emperor"})
    assert answer(reasoner, emperor) == answer(reasoner, emperor | {"body_mass_g": 6150}) == "Emperor"


@pytest.mark.parametrize("retriever", ["sr", "bpc", "cloud"])
def test_a_strategys_class_stands(retriever):
    frame = (
        pl.read_csv(PENGUINS, null_values="NA").drop_nulls().select("species", "bill_depth_mm", "body_mass_g")
    )
    reasoner, tested = (
        on(frame.gather_every(2), "species", retriever=retriever),
        frame.gather_every(2, 1).to_dicts(),
    )
    for problem, proposal in zip(tested, reasoner.solve_many(tested), strict=True):
        if not proposal.abstained and "identical" not in proposal.evidence:
            assert proposal.solution == reasoner.retrieve(problem)[0].case.solution
