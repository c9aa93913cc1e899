"""Retrieve, reuse, revise and retain, and the faults that other tools have shown in each."""

import numpy as np
import pytest

import cbr
from tests.shared_data import PENGUINS

PROBLEM = {"bill_length_mm": 46, "flipper_length_mm": 195, "island": "Dream"}


def on(rows, solution="y", **choices):
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution=solution, types={"x": "number"}), **choices)


def line(*pairs):
    return [{"x": x, "y": y} for x, y in pairs]


def ranking(matches):
    return [(match.id, match.similarity) for match in matches]


def test_missing_values_in_other_cases_change_no_score(penguins):
    reasoner = cbr.Reasoner(penguins)
    before = ranking(reasoner.retrieve(PROBLEM))
    for case_id in (1, 2, 3):
        penguins.update(case_id, {"bill_length_mm": float("nan")})
    assert ranking(reasoner.retrieve(PROBLEM)) == before


def test_a_partial_query_is_scored_on_what_it_gives_and_never_on_the_solution(penguins):
    (match,) = cbr.Reasoner(penguins).retrieve({"bill_length_mm": 70, "sex": None, "species": "Adelie"}, k=1)
    assert match.case["species"] == "Gentoo"
    assert match.local == {"bill_length_mm": match.similarity} and match.similarity == pytest.approx(
        1 - 10.4 / 27.5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"bill_lenght_mm": 2}}, "did you mean 'bill_length_mm'"),
        ({"weights": {"species": 2}}, "takes no part"),
        ({"weights": {"island": -1}}, "weight of island"),
        ({"k": 0}, "k: expected a whole number"),
        ({"min_similarity": 2}, "min_similarity"),
        ({"where": "island>Dream"}, "a range needs a number"),
        ({"where": {"year": {"from": 1}}}, "unknown test 'from'"),
    ],
)
def test_a_bad_option_is_named(penguins, options, message):
    with pytest.raises(cbr.InputError, match=message):
        cbr.Reasoner(penguins).retrieve(PROBLEM, **options)


@pytest.mark.parametrize("aggregation", ["mean", "euclidean", "min", "max"])
def test_an_identical_case_scores_one_under_uneven_weights(penguins, aggregation):
    matches = cbr.Reasoner(penguins, aggregation=aggregation).retrieve(
        penguins[1].problem, k=344, weights={"year": 3}
    )
    assert ranking(matches)[0] == (1, 1) and all(0 <= match.similarity <= 1 for match in matches)


@pytest.mark.parametrize(
    ("values", "query", "expected"), [([-9, -5, -1], -4, [2, 3, 1]), (["a", "b", "b"], "B", [2, 3, 1])]
)
def test_negative_whole_and_category_columns_work(values, query, expected):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory([{"x": value} for value in values]))
    assert [match.id for match in reasoner.retrieve({"x": query})] == expected


def test_sums_that_differ_only_by_rounding_tie_and_the_lowest_id_wins():
    rows = [{"a": a, "b": b} for a, b in [(1, 2), (3, 0), (0, 3), (2, 1), (10, 10), (0, 0)]]
    assert [match.id for match in cbr.Reasoner(cbr.CaseBase.in_memory(rows)).retrieve({"a": 0, "b": 0})] == [
        6,
        1,
        2,
        3,
        4,
    ]


def test_a_class_is_a_similarity_weighted_vote_or_a_copy_of_the_best():
    rows = line((0, "a"), (3, "b"), (4, "b"), (10, "c"))
    assert on(rows, reuse="vote").solve({"x": 1}).solution == {"y": "b"}
    assert on(rows, reuse="best").solve({"x": 1}).solution == {"y": "a"}


def test_a_number_is_a_weighted_mean_or_median():
    rows = line((0, 100.5), (4, 200.0), (10, 900.0))
    mean = (0.9 * 100.5 + 0.7 * 200 + 0.1 * 900) / 1.7
    assert on(rows, reuse="vote").solve({"x": 1}).solution["y"] == round(mean, 1)
    assert on(rows, reuse="median").solve({"x": 1}).solution == {"y": 100.5}


def test_a_tied_vote_goes_to_the_most_similar_case_with_low_confidence():
    proposal = on(line((3, "z"), (5, "a"), (20, "m")), reuse="vote").solve({"x": 4}, k=2)
    assert (
        proposal.solution == {"y": "z"} and proposal.confidence <= 0.5 and "tied" in proposal.evidence["text"]
    )


def test_when_nothing_passes_there_is_no_solution(penguins):
    for options in ({"where": {"island": "Atlantis"}}, {"min_similarity": 1}):
        proposal = cbr.Reasoner(penguins).solve({"bill_length_mm": 99}, **options)
        assert (proposal.solution, proposal.matches, proposal.confidence, proposal.novel) == (
            None,
            [],
            0,
            True,
        )


def test_an_identical_case_decides_against_the_vote():
    proposal = on(line((1, "b"), (2, "a"), (3, "b"), (4, "b"))).solve({"x": 2})
    assert (proposal.solution, proposal.evidence["identical"]) == (
        {"y": "a"},
        2,
    ) and proposal.confidence > 0.9


def test_the_latest_confirmation_decides_among_identical_problems(penguins):
    reasoner, problem = (
        cbr.Reasoner(penguins),
        {"island": "Dream", "body_mass_g": 3300},
    )  # a few older cases match it
    ids = []
    for species in ("Emperor", "King", "Emperor"):
        ids.append(reasoner.retain(reasoner.revise(reasoner.solve(problem), {"species": species})))
        proposal = reasoner.solve(problem)
        assert proposal.solution == {"species": species} and ids[-1] in [
            match.id for match in proposal.matches
        ]
    assert ids == [345, 346, 347]


def test_several_solutions_or_none():
    both = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution=["species", "body_mass_g"])).solve(PROBLEM)
    assert both.solution["species"] == "Chinstrap" and 3300 < both.solution["body_mass_g"] < 4200
    search = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS)).solve(PROBLEM)
    assert search.solution is None and len(search.matches) == 5


def test_cases_without_a_solution_do_not_crowd_out_those_with_one():
    assert on([{"x": 1}] * 50 + line((5, "a"), (9, "b"))).solve({"x": 1}).solution == {"y": "a"}


def test_solving_never_writes_and_only_the_confirmed_case_is_added(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    proposal = reasoner.solve(PROBLEM)
    with pytest.raises(cbr.InputError, match="revise first"):
        reasoner.retain(proposal)
    with pytest.raises(cbr.InputError, match="give species"):
        reasoner.retain(PROBLEM)
    assert not (stored / "journal.jsonl").read_bytes()
    assert reasoner.retain(reasoner.revise(proposal, reject=True)) is None
    assert reasoner.retain(reasoner.revise(proposal)) == 345 == len(reasoner.cases)


def test_a_case_records_its_correction_and_its_sources(penguins):
    reasoner = cbr.Reasoner(penguins)
    proposal = reasoner.solve(PROBLEM)
    history = penguins[reasoner.retain(reasoner.revise(proposal, {"species": "Adelie"}))].history
    assert history.corrected and history.confirmed and history.proposed == {"species": "Chinstrap"}
    assert history.sources == tuple(match.id for match in proposal.matches)
    assert not reasoner.revise(proposal, {"species": " chinstrap"}).corrected


def test_an_exact_duplicate_returns_the_id_it_has(penguins):
    reasoner = cbr.Reasoner(penguins)
    assert [reasoner.retain(dict(penguins[case_id]) | {"island": "TORGERSEN"}) for case_id in (3, 4)] == [
        3,
        4,
    ]
    assert len(penguins) == 344


def test_an_empty_case_base_learns_from_its_first_case(tmp_path):
    reasoner = cbr.Reasoner(cbr.CaseBase.create(tmp_path / "b", solution="fault"))
    proposal = reasoner.solve({"noise": "71", "part": "fan"})
    assert proposal.solution is None
    with pytest.raises(cbr.InputError, match="nothing to accept"):
        reasoner.revise(proposal)
    assert reasoner.retain(reasoner.revise(proposal, {"fault": "belt"})) == 1
    assert reasoner.solve({"noise": 70, "part": "fan"}).solution == {"fault": "belt"}
    assert cbr.CaseBase.open(tmp_path / "b").schema["noise"].type == "number"


def test_the_steps_one_by_one_equal_solve_and_so_does_a_batch(penguins):
    reasoner = cbr.Reasoner(penguins)
    problems = [PROBLEM, {"sex": "female", "body_mass_g": 5123}, penguins[9].problem]
    expected = [reasoner.solve(problem).to_json() for problem in problems]
    assert [reasoner.reuse(problem, reasoner.retrieve(problem)).to_json() for problem in problems] == expected
    assert [proposal.to_json() for proposal in reasoner.solve_many(problems)] == expected


def test_a_batch_pads_where_matches_run_out():
    batch = on(line((1, "a"), (2, "b"))).retrieve_many([{"x": 2}, {"x": None}], k=3)
    assert batch.ids.tolist() == [[2, 1, 0], [0, 0, 0]]
    assert np.array_equal(batch.similarities, [[1, 0, np.nan], [np.nan] * 3], equal_nan=True)


def test_each_step_can_be_replaced(penguins):
    class Last:
        def reuse(self, problem, matches):
            return matches[-1].case.solution

    kept = []
    reasoner = cbr.Reasoner(
        penguins,
        k=344,
        reuse=Last(),
        revise=lambda p: {"species": "King"},
        retain=lambda c, r: kept.append(c),
    )
    proposal = reasoner.solve(PROBLEM)
    assert proposal.solution == proposal.matches[-1].case.solution != {"species": "Chinstrap"}
    assert reasoner.retain(reasoner.revise(proposal)) is None and kept[0].solution == {"species": "King"}


def test_diversity_and_a_reranker_reorder_a_larger_pool():
    rows = line((5, "a"), (5.01, "a"), (5.02, "a"), (4, "b"), (0, "c"), (10, "c"))
    assert [match.id for match in on(rows, pool=2).retrieve({"x": 5}, k=2, diversity=0.7)] == [1, 4]
    reranked = on(rows, pool=2, k=2, rerank=lambda problem, matches: matches[::-1])
    assert (
        [match.id for match in reranked.retrieve({"x": 5})]
        == reranked.retrieve_many([{"x": 5}]).ids[0].tolist()
        == [4, 3]
    )


def test_the_surprising_policy_keeps_only_what_was_wrong_or_unsure(penguins):
    reasoner = cbr.Reasoner(penguins, retain="surprising")
    assert reasoner.retain(PROBLEM | {"species": "Chinstrap"}) is None
    assert reasoner.retain(PROBLEM | {"species": "Adelie"}) == 345
    assert reasoner.retain({"body_mass_g": 9000, "species": "Gentoo"}) == 346


def test_the_capacity_policy_retires_redundant_cases_and_spares_a_classs_last(penguins):
    reasoner = cbr.Reasoner(penguins, retain=cbr.KeepWithin(100))
    rare = reasoner.retain(PROBLEM | {"species": "Rare"})
    for mass in range(5000, 5030):
        newest = reasoner.retain({"body_mass_g": mass, "island": "Biscoe", "species": "Gentoo"})
    assert len(penguins) == 100 and rare in penguins and newest in penguins and len(penguins.retired()) == 275
    assert cbr.evaluate(penguins, test=PENGUINS).accuracy > 0.95


def test_novel_problems_are_grouped_and_labelled(penguins):
    random = np.random.default_rng(0)
    strangers = [
        penguins[case_id].problem | {"body_mass_g": mass + random.normal(0, 50), "flipper_length_mm": flipper}
        for case_id, mass, flipper in [(200, 30_000, 300)] * 6 + [(1, 1000, 100)] * 4
    ]
    reasoner = cbr.Reasoner(penguins, "bpc")
    large, small = cbr.discover(reasoner, [penguins[5].problem, *strangers])
    assert (large.rows, small.rows) == ([1, 2, 3, 4, 5, 6], [7, 8, 9, 10])
    assert large.label({"species": "Emperor"}) == list(range(345, 351))
    assert reasoner.solve(strangers[0] | {"body_mass_g": 30_001}).solution == {"species": "Emperor"}


@pytest.mark.parametrize("kind", ["text", "category"])
def test_a_correction_of_letter_case_is_stored_and_answers(kind):
    cases = cbr.CaseBase.in_memory(line((1, "5 mW"), (9, "2 kW")), solution="y", types={"y": kind})
    reasoner = cbr.Reasoner(cases, retain="surprising")
    for right in ("5 MW", "5 mW", "5 MW"):
        revised = reasoner.revise(reasoner.solve({"x": 1}), {"y": right})
        assert revised.corrected and cases[reasoner.retain(revised)]["y"] == right
        assert reasoner.solve({"x": 1}).solution == {"y": right}
    assert len(cases) == 3


def test_written_answers_that_differ_in_letter_case_are_different_answers():
    cases = cbr.CaseBase.in_memory(
        line((1, "Polish"), (1, "polish"), (1, " polish")), solution="y", types={"y": "text"}
    )
    assert cbr.Reasoner(cases).solve({"x": 1}).solution == {"y": "polish"}
    assert list(cbr.maintain(cases, "dedupe").removals) == [3]


def test_duplicates_and_capacity_hold_inside_a_transaction(penguins):
    reasoner = cbr.Reasoner(penguins, retain=cbr.KeepWithin(344))
    with penguins.transaction():
        same = [reasoner.retain(PROBLEM | {"species": "King"}) for _ in range(5)]
        for mass in range(5):
            reasoner.retain({"body_mass_g": mass, "species": "King"})
    assert same == [345] * 5 and (len(penguins), len(penguins.retired())) == (344, 6)
