"""A cover is cited only where it says something of the problem and the answer."""

import numpy as np
import pytest

import cbr
from retrievers.network.founders import Founders
from retrievers.strategies.route import CoverRoute
from retrievers.training import Training
from tests.shared_data import PENGUINS


def two_groups():
    rows = [{"x": x + 0.5, "y": y + 0.5} for x in (0, 1, 2, 3, 10, 11, 12, 13) for y in range(4)]
    return cbr.CaseBase.in_memory([row | {"kind": "ab"[row["x"] > 5]} for row in rows], solution="kind")


def test_a_cover_that_holds_the_problem_and_has_the_answers_class_is_cited():
    evidence = cbr.Reasoner(two_groups()).solve({"x": 1.7, "y": 1.2}).evidence
    assert evidence["class"] == "a" and 1 < evidence["cases"] <= 16
    assert f"The problem lies in cover {evidence['cover']}" in evidence["text"]


@pytest.mark.parametrize("problem", [{"x": 1.7, "y": 90}, {"x": 1.7, "y": 1e30}, {"x": 1.7}])
def test_no_cover_is_cited_for_a_far_or_partial_problem(problem):
    assert "cover" not in cbr.Reasoner(two_groups()).solve(problem).evidence


def test_no_cover_is_cited_against_the_answer():
    reasoner, problem = cbr.Reasoner(two_groups()), {"x": 1.7, "y": 1.2}
    reasoner.solve(problem)
    reasoner.retain(problem | {"kind": "b"})
    proposal = reasoner.solve(problem)
    assert proposal.solution == {"kind": "b"} and "cover" not in proposal.evidence


def test_no_cover_is_cited_for_a_number():
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g")
    proposals = cbr.Reasoner(cases).solve_many([cases[case_id].problem for case_id in range(1, 60)])
    assert not any("cover" in proposal.evidence for proposal in proposals)


@pytest.mark.parametrize("retains", [3, 230])
def test_equal_calls_cite_the_same_whatever_is_asked_between_them(penguins, retains):
    reasoner, problem = cbr.Reasoner(penguins), penguins[200].problem
    for extra in range(1, retains + 1):
        reasoner.retrieve(problem)
        reasoner.retain(problem | {"body_mass_g": problem["body_mass_g"] + extra, "species": "Gentoo"})
    first = reasoner.solve(problem).evidence
    reasoner.solve(problem | {"body_mass_g": problem["body_mass_g"] + 2})
    reasoner.explain()
    assert "cover" in first and reasoner.solve(problem).evidence == first


def test_a_removed_case_is_no_longer_counted():
    cases, problem = two_groups(), {"x": 1.7, "y": 1.2}
    reasoner = cbr.Reasoner(cases)
    before = reasoner.solve(problem)
    cases.remove(before.matches[0].id)
    assert reasoner.solve(problem).evidence["cases"] == before.evidence["cases"] - 1


def test_founders_hold_just_what_the_network_holds():
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(500, 2)) * [1, 50], random.integers(3, size=500)])
    values[:20, 2], values[300:320, 2], values[320:340, 2] = np.nan, -1, 7
    network = CoverRoute()
    network.fit(Training.of(values[:200], values[:200, 0] > values[:200, 1] / 50, [False, False, True]))
    founders, covers, queries = Founders(network, network.owners), network.covers, values[20:]
    for case_id in range(1, 200, 7):
        cover = network.owners[case_id]
        distances = network.lift.squared_distances(network.lift(queries), covers.centres.values[cover])
        expected = np.where(distances < covers.squared_radii[cover], cover, 0)
        assert [founders.holding(query, [cover]) for query in queries.tolist()] == expected.tolist()


def test_routing_says_that_a_partial_problem_is_placed_only_as_far_as_it_is_given():
    evidence = cbr.Reasoner(two_groups(), "cover-route").solve({"x": 1.7}).evidence
    assert evidence["text"].startswith("As far as it is given, the problem lies in cover")


def test_routing_says_so_when_a_filter_rules_out_the_covers_class():
    proposal = cbr.Reasoner(two_groups(), "cover-route").solve({"x": 1.7, "y": 1.2}, where={"kind": "b"})
    assert proposal.solution == {"kind": "b"}
    assert "No case of that class can be used" in proposal.evidence["text"]
