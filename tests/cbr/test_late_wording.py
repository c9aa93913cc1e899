"""A proposal words most of its fields when they are read, and they still say what held when it was solved."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

import cbr
from cbr.reuse.class_reasons import ClassReasons


def plants(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(2), columns=["height", "width"])
    frame["soil"] = random.choice(["clay", "sand", "loam"], rows)
    frame["price"] = (20 + 3 * frame.height + random.normal(size=rows)).round(1)
    frame["kind"] = np.where(frame.height + random.normal(0, 0.5, rows) > 0, "tree", "shrub")
    return frame


def problems_of(rows):
    problems = plants(rows, 1)[["height", "width", "soil"]]
    problems.loc[0, "soil"] = "clayey"
    return problems


@pytest.mark.parametrize("rows", [3, 150])
@pytest.mark.parametrize(
    ("solution", "retriever"),
    [("kind", "cover"), ("price", "cover"), ("kind", "cover-route"), ("kind", "sr")],
)
def test_what_is_read_after_changes_is_what_would_have_been_read_at_once(solution, retriever, rows):
    cases, problems = cbr.CaseBase.in_memory(plants(400, 0), solution=solution), problems_of(rows)
    reasoner = cbr.Reasoner(cases, retriever)
    at_once = [proposal.to_json() for proposal in reasoner.solve_many(problems)]
    waiting = reasoner.solve_many(problems)
    for answer in at_once[:3]:
        first, second = (match["id"] for match in answer["matches"][:2])
        cases.update(first, {"height": 9, "soil": "clayey", "kind": "moss", "price": 1})
        cases.remove(second)
        reasoner.retain(problems.iloc[1].to_dict() | {"kind": "fern", "price": 2})
        reasoner.solve({"height": 0})
    assert [proposal.to_json() for proposal in waiting] == at_once


def test_a_problem_does_not_follow_the_frame_that_it_came_from():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(plants(100, 0), solution="kind"))
    heights = np.linspace(0.05, 0.95, 100)
    proposals = reasoner.solve_many(pd.DataFrame({"height": heights}, copy=False))
    heights[:] = 7
    assert proposals[0].problem == {"height": 0.05}


def test_nothing_is_worded_for_a_caller_who_reads_only_solutions(monkeypatch):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(plants(400, 0), solution="kind"))
    monkeypatch.setattr(ClassReasons, "evidence", None)
    monkeypatch.setattr(ClassReasons, "rivals", None)
    assert {proposal.solution["kind"] for proposal in reasoner.solve_many(problems_of(150))} == {
        "tree",
        "shrub",
    }


def test_a_proposal_that_has_been_read_lets_go_of_its_batch():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(plants(400, 0), solution="kind"))
    proposal = reasoner.solve_many(problems_of(150))[5]
    batch = weakref.ref(proposal._wording)
    assert pickle.loads(pickle.dumps(proposal)) == proposal
    gc.collect()
    assert batch() is None


def test_equal_problems_with_many_voters_get_their_own_copies():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(plants(1200, 0), solution="kind"))
    first, second = reasoner.solve_many([{"soil": "clay"}] * 2)
    assert first == second and first.evidence["votes"] > 300
    first.evidence["voters"].clear()
    first.solution.clear()
    assert second == reasoner.solve({"soil": "clay"})


def test_a_class_is_spelled_as_in_its_case_after_reopening(tmp_path):
    rows = [{"size": 1.5, "kind": "Small"}, {"size": 5.5, "kind": "SMALL"}, {"size": 9.5, "kind": "big"}]
    cbr.Reasoner(cbr.CaseBase.create(tmp_path / "base", rows, solution="kind")).warm_up()
    reasoner = cbr.Reasoner(cbr.CaseBase.open(tmp_path / "base"))
    assert [reasoner.solve({"size": size}).solution["kind"] for size in (1.5, 5.5)] == ["Small", "SMALL"]


def test_a_proposal_is_the_same_in_any_batch_also_after_a_rejection():
    cases = cbr.CaseBase.in_memory(plants(400, 0), solution="kind")
    reasoner, problems = cbr.Reasoner(cases), plants(40, 1).drop(columns="kind").to_dict("records")
    reasoner.retain(reasoner.revise(reasoner.solve(problems[0]), reject=True))
    alone = [reasoner.solve(problem) for problem in problems]
    assert alone[0].evidence["odds"]["exact matches and feedback"] != 1
    assert reasoner.solve_many([*problems, cases[1].problem])[:-1] == alone
