"""Whole numbers that a float cannot tell apart, against Python's own integers."""

import json
import operator

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from cbr.cli import main

FIRST = 1234567890123456789
NEAR = st.sampled_from([0, 2**53, -(2**53), FIRST, -FIRST, 2**63, 2**64 - 600]).flatmap(
    lambda centre: st.integers(centre - 5, centre + 5) | st.integers(centre - 500, centre + 500)
)
TESTS = {
    "min": operator.ge,
    "max": operator.le,
    "above": operator.gt,
    "below": operator.lt,
    "not": operator.ne,
}
USERS = [{"user_id": FIRST + n, "plan": "ab"[n % 2]} for n in range(40)]


def users(**roles):
    model = cbr.Model('[attributes.user_id]\ntype = "number"')
    return cbr.CaseBase.in_memory(USERS, model=model, **roles)


def test_a_purge_by_a_long_id_erases_that_case_alone(tmp_path):
    cbr.CaseBase.create(tmp_path / "b", USERS, solution="plan").close()
    arguments = ["remove", str(tmp_path / "b"), "--where", f"user_id={FIRST + 7}", "--purge", "--json"]
    assert json.loads(CliRunner().invoke(main, arguments).stdout) == {"removed": [8]}
    cases = cbr.CaseBase.open(tmp_path / "b")
    assert len(cases) == 39 and cases.ids(f"user_id={FIRST + 7}") == []


@settings(max_examples=60)
@given(
    st.lists(NEAR, min_size=1, max_size=20), st.lists(NEAR | st.sampled_from([1e18, 1e30]), max_size=8), NEAR
)
def test_filters_sorting_and_duplicates_are_exact(imported, added, other):
    cases = cbr.CaseBase.in_memory([{"n": n} for n in imported], types={"n": "number"})
    reasoner = cbr.Reasoner(cases)
    for number in added:
        cases.add({"n": number})
        reasoner.warm_up()
    numbers = dict(enumerate([*imported, *added], 1))
    for bound in (other, imported[0], numbers[len(numbers)]):
        assert cases.ids({"n": bound}) == [i for i, n in numbers.items() if n == bound]
        for name, passes in TESTS.items():
            expected, where = [i for i, n in numbers.items() if passes(n, bound)], {"n": {name: bound}}
            assert (
                cases.ids(where)
                == sorted(m.id for m in reasoner.retrieve({"n": 0}, 99, where=where))
                == expected
            )
    assert [case.id for case in cbr.page(cases, sort="n", limit=99).cases] == sorted(numbers, key=numbers.get)
    counted = cbr.stats(reasoner)["attributes"]["n"]
    assert (counted["min"], counted["max"]) == (min(numbers.values()), max(numbers.values()))
    assert len(cbr.maintain(cases, "dedupe").removals) == len(numbers) - len(set(numbers.values()))


def test_a_new_user_is_no_duplicate_and_finds_their_own_case(tmp_path):
    cbr.CaseBase.create(tmp_path / "b", USERS, solution="plan", model=users().model).close()
    for number in (40, -1):  # each time from the cache
        reasoner = cbr.Reasoner(cbr.CaseBase.open(tmp_path / "b"))
        case_id = reasoner.retain({"user_id": FIRST + number, "plan": "a"})
        assert case_id > 40 and reasoner.retrieve({"user_id": FIRST + number})[0].id == case_id
    assert reasoner.retain(USERS[7]) == 8 == reasoner.solve({"user_id": FIRST + 7}).evidence["identical"]
    assert reasoner.retrieve_many(USERS, k=1).ids[:, 0].tolist() == list(range(1, 41))
    assert cbr.merge(reasoner.cases, cbr.CaseBase.in_memory([{"user_id": FIRST + 41, "plan": "a"}])) == [43]
    assert cbr.check(reasoner.cases) == []


@given(st.lists(st.integers(0, 30), min_size=2, max_size=12, unique=True), st.integers(0, 30))
def test_distances_between_close_long_numbers_are_exact_in_any_order_of_arrival(steps, asked):
    cases = cbr.CaseBase.in_memory(types={"n": "number"})
    reasoner = cbr.Reasoner(cases)
    for step in steps:
        reasoner.retain({"n": FIRST + step})
    expected = {
        i: max(0, 1 - abs(step - asked) / (max(steps) - min(steps))) for i, step in enumerate(steps, 1)
    }
    for each in (reasoner, cbr.Reasoner(cases.fork(reread=True))):
        found = {match.id: match.similarity for match in each.retrieve({"n": FIRST + asked}, 99)}
        assert found == pytest.approx(expected)


def test_a_short_number_among_long_ones_leaves_every_index_right(tmp_path):
    reasoner = cbr.Reasoner(cbr.CaseBase.create(tmp_path / "b", USERS, solution="plan", model=users().model))
    reasoner.warm_up()
    short = [reasoner.retain({"user_id": number, "plan": "a"}) for number in (7, 7.5)]
    for each in (reasoner, cbr.Reasoner(cbr.CaseBase.open(tmp_path / "b"))):
        assert [each.solve({"user_id": n}).evidence["identical"] for n in (7, 7.5, FIRST + 9)] == [*short, 10]


def test_a_long_solution_keeps_its_digits():
    reasoner = cbr.Reasoner(users(solution="user_id"), reuse="best")
    proposal = reasoner.solve({"plan": "b"})
    assert proposal.solution == {"user_id": FIRST + 1}
    assert reasoner.revise(proposal, {"user_id": FIRST + 2}).corrected


def test_codes_sort_by_size():
    cases = cbr.CaseBase.in_memory([{"n": n} for n in (10, "x", 9, FIRST + 1, FIRST)], types={"n": "code"})
    assert [case["n"] for case in cbr.page(cases, sort="n").cases] == [9, 10, FIRST, FIRST + 1, "x"]


def test_a_number_whose_digits_would_be_lost_is_refused():
    cases = users()
    with pytest.raises(cbr.InputError, match="more digits than a number keeps"):
        cases.add({"user_id": 10**21 + 1})
    assert cases[cases.add({"user_id": 10**30})]["user_id"] == 1e30
