"""A value in a problem that is not compared gets a notice, and ordinary use gets none."""

import pytest

import cbr
from tests.shared_data import PENGUINS

ASKED = {"Species": "Gentoo", "year": 2008}


@pytest.mark.parametrize("method", ["solve", "retrieve"])
def test_a_solution_in_a_problem_gets_one_notice_that_offers_where(penguins, method, caplog):
    reasoner = cbr.Reasoner(penguins)
    for number in range(5):
        assert getattr(reasoner, method)(ASKED) == getattr(reasoner, method)({"year": 2008})
        reasoner.retain({"species": "Gentoo", "body_mass_g": 5000 + number})
    (notice,) = caplog.messages
    assert "species is a solution" in notice and "--where species=" in notice


def test_whole_cases_batches_and_test_files_get_no_notice(penguins, caplog):
    reasoner = cbr.Reasoner(penguins)
    for problem in (penguins[4], dict(penguins[4]), penguins[1].to_json(), {"year": 2008, "species": None}):
        reasoner.reuse(problem, reasoner.retrieve(problem))
    reasoner.solve_many([ASKED])
    reasoner.retrieve_many(PENGUINS)
    cbr.evaluate(reasoner, test=PENGUINS)
    assert not caplog.messages


def test_a_problem_of_only_a_solution_is_an_error_that_offers_where(penguins):
    with pytest.raises(cbr.InputError, match="no value to compare.*--where species="):
        cbr.Reasoner(penguins).solve({"species": "Gentoo"})


@pytest.mark.parametrize("call", ["/api/solve", "/api/retrieve"])
def test_an_http_answer_carries_the_notice_each_time(client, penguins, call):
    for _ in range(2):
        (notice,) = client.post(call, json={"problem": ASKED}).json()["notices"]
        assert "species is a solution" in notice
    assert "notices" not in client.post(call, json={"problem": penguins[1].to_json()}).json()
    assert "notices" not in client.post(f"{call}/batch", json={"problems": [ASKED]}).text
