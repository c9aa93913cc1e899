"""What retain records: confirmations, replacements and weights, and how one undo takes it back."""

import shutil

import numpy as np
import pytest

import cbr
from tests.shared_data import ROOT

TYPO = 36_100_590_000


def on(*pairs, **choices):
    rows = [{"x": x, "y": y} for x, y in pairs]
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y", types={"x": "number"}), **choices)


def judge(reasoner, x, y=None, **choices):
    """Solve, and retain the answer as accepted, or as corrected to ``y``."""
    return reasoner.retain(reasoner.revise(reasoner.solve({"x": x}), y and {"y": y}), **choices)


def supports(cases):
    return {case_id: cases.columns().support[case_id] for case_id in cases.ids()}


def state(cases):
    return [(case.id, dict(case), case.history) for case in cases], cases.rejections(), supports(cases)


def test_a_duplicate_counts_one_more_confirmation():
    reasoner = on((1, "a"), (9, "b"))
    assert [reasoner.retain({"x": x, "y": "a"}) for x in (1, 2, 3, 3, 3)] == [1, 3, 4, 4, 4]
    cases = reasoner.cases
    assert supports(cases) == {1: 2, 2: 1, 3: 1, 4: 3}
    assert [case.history.confirmations for case in cases] == [1, 0, 1, 3]
    assert cases[4].history.confirmed > cases[4].history.added and not cases[4].history.edited


def test_an_added_case_counts_as_one_observation():
    reasoner = on((1, "a"))
    added = reasoner.cases.add({"x": 5, "y": "b"})
    assert reasoner.retain({"x": 5, "y": "b"}) == added and supports(reasoner.cases)[added] == 2


def test_a_duplicate_is_found_beside_an_attribute_that_has_no_type_yet():
    reasoner = on((1, "a"))
    cbr.add_attribute(reasoner.cases, "later")
    assert reasoner.retain(dict(reasoner.cases[1])) == 1


def test_the_columns_say_whether_a_case_is_only_an_accepted_proposal():
    reasoner = on((1, "a"), (9, "b"))
    accepted, corrected, stated = (
        judge(reasoner, 2, "a"),
        judge(reasoner, 8, "a"),
        reasoner.retain({"x": 4, "y": "a"}),
    )
    assert reasoner.cases.columns().accepted[[1, accepted, corrected, stated]].tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_the_surprising_policy_counts_every_confirmation_of_a_known_problem():
    reasoner = on((1, "a"), (9, "b"), retain="surprising", reuse=lambda problem, matches: {"y": "a"})
    assert [judge(reasoner, 1) for _ in range(3)] == [1] * 3 and supports(reasoner.cases)[1] == 4


@pytest.mark.parametrize(("policy", "rounds"), [("all", 2000), ("surprising", 1000)])
def test_noisy_outcomes_end_with_supports_near_their_odds(policy, rounds):
    reasoner, random = on((-50, "right"), (50, "wrong"), retain=policy), np.random.default_rng(0)
    for turn in range(rounds):
        judge(reasoner, turn % 8, "right" if random.random() < 0.75 else "wrong")
    support = {(case["x"], case["y"]): case.history.support for case in list(reasoner.cases)[2:]}
    assert sum(support.values()) > 0.97 * rounds
    shares = [support[x, "right"] / (support[x, "right"] + support[x, "wrong"]) for x in range(8)]
    assert np.mean(shares) == pytest.approx(0.75, abs=0.03) and shares == pytest.approx([0.75] * 8, abs=0.12)


def test_a_correction_replaces_a_typo_in_the_same_change():
    reasoner = on((1, 300_000), (9, 400_000))
    cases, typo = reasoner.cases, reasoner.retain({"x": 5, "y": TYPO})
    sequence = cases.contents().sequence
    right = judge(reasoner, 5, 361_000)
    assert cases.ids() == [1, 2, right] and cases.contents().sequence == sequence + 1
    assert cases.retired([typo])[0].history.reason == f"replaced by case {right}"
    assert reasoner.solve({"x": 5.1}).solution["y"] < 400_000


@pytest.mark.parametrize("earlier", ["imported", "added", "confirmed twice", "one of two", "filtered out"])
def test_other_earlier_answers_stay_by_default(earlier):
    reasoner = on((1, "a"), (5 if earlier == "imported" else 9, "b"))
    if earlier == "added":
        reasoner.cases.add({"x": 5, "y": "b"})
    for y in {"confirmed twice": "bb", "one of two": "ab", "filtered out": "b"}.get(earlier, ""):
        reasoner.retain({"x": 5, "y": y})
    proposal = reasoner.solve({"x": 5}, where="x!=5" if earlier == "filtered out" else None)
    assert reasoner.retain(reasoner.revise(proposal, {"y": "c"})) and not reasoner.cases.retired()


@pytest.mark.parametrize("policy", ["all", "surprising", lambda confirmed, r: cbr.keep(confirmed, r)])
def test_replace_retires_every_identical_case_with_another_solution(policy):
    reasoner = on(*[(1, "a")] * 200, (1, "b"), (1, None), (2, "a"), retain=policy)
    assert reasoner.retain({"x": 1, "y": "b"}, replace=True) == 201
    assert reasoner.cases.ids() == [201, 202, 203]


def test_replace_false_retires_none():
    reasoner = on((1, "a"))
    reasoner.retain({"x": 5, "y": "b"})
    assert judge(reasoner, 5, "c", replace=False) == 3 == len(reasoner.cases)


def test_a_replacement_makes_its_own_room():
    reasoner = on((1, "a"), (9, "b"), retain=cbr.KeepWithin(3))
    reasoner.retain({"x": 5, "y": "c"})
    assert judge(reasoner, 5, "d") == 4 and reasoner.cases.ids() == [1, 2, 4]


def test_a_weight_is_set_on_retaining_and_kept_by_a_later_confirmation():
    reasoner = on((1, "a"))
    for weight, support in [(3, 3), (None, 6), (0, 0), (None, 0), (1, 5)]:
        assert reasoner.retain({"x": 5, "y": "b"}, weight=weight) == 2
        assert supports(reasoner.cases)[2] == support


@pytest.mark.parametrize(
    ("reject", "choices", "message"),
    [
        (False, {"replace": "yes"}, "replace: expected True, False or None"),
        (False, {"weight": -1}, "weight: expected a number from 0"),
        (False, {"wieght": 2}, "did you mean 'weight'"),
        (True, {"replace": True}, "replace is for a confirmed case"),
        (True, {"weight": 2}, "weight is for a confirmed case"),
    ],
)
def test_a_bad_choice_is_named_and_nothing_is_written(reject, choices, message):
    reasoner = on((1, "a"))
    before = reasoner.cases.contents()
    with pytest.raises(cbr.InputError, match=message):
        reasoner.retain(reasoner.revise(reasoner.solve({"x": 1}), reject=reject), **choices)
    assert reasoner.cases.contents() is before


def test_a_policy_that_fails_leaves_nothing():
    def failing(confirmed, reasoner):
        cbr.keep(confirmed, reasoner)
        raise RuntimeError

    reasoner = on((1, "a"), retain=failing)
    with pytest.raises(RuntimeError):
        reasoner.retain({"x": 2, "y": "b"})
    assert reasoner.cases.ids() == [1] and reasoner.cases.last_retain() is None


def own_policy(confirmed, reasoner):
    reasoner.cases.update(1, {"x": None, "y": "z"})
    reasoner.cases.remove(2)
    return reasoner.cases.add(confirmed.problem | confirmed.solution)


def reject(reasoner, x):
    reasoner.retain(reasoner.revise(reasoner.solve({"x": x}), reject=True))


RETAINS = {
    "a new case": lambda r: r.retain({"x": 7, "y": "c"}),
    "a first confirmation": lambda r: r.retain({"x": 1, "y": "a"}, weight=5),
    "a second confirmation": lambda r: judge(r, 5),
    "a replacement": lambda r: judge(r, 5, "d"),
    "a confirmation that replaces": lambda r: r.retain({"x": 9, "y": "b"}, replace=True),
    "making room": lambda r: cbr.Reasoner(r.cases, retain=cbr.KeepWithin(2)).retain({"x": 7, "y": "c"}),
    "an own policy": lambda r: cbr.Reasoner(r.cases, retain=own_policy).retain({"x": 7, "y": "c"}),
    "a first rejection": lambda r: reject(r, 2),
    "a second rejection": lambda r: reject(r, 1),
}


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("what", RETAINS)
def test_one_undo_from_another_handle_takes_back(what, folded, tmp_path):
    rows = [{"x": 1, "y": "a"}, {"x": 9, "y": "b"}, {"x": 9, "y": "c"}]
    reasoner = cbr.Reasoner(cbr.CaseBase.create(tmp_path / "b", rows, solution="y", types={"x": "number"}))
    reasoner.retain({"x": 5, "y": "c"})
    reject(reasoner, 1)
    before = state(reasoner.cases)
    RETAINS[what](reasoner)
    assert state(reasoner.cases) != before
    if folded:
        reasoner.cases.compact()
    retention = reasoner.cases.last_retain()
    assert cbr.CaseBase.open(tmp_path / "b").undo() == retention
    assert state(reasoner.cases) == before
    assert [(c.id, c.history.reason) for c in reasoner.cases.retired()] == [
        (i, "retain undone") for i in retention.added
    ]
    with pytest.raises(cbr.UndoError, match="no retain to undo"):
        reasoner.cases.undo()


def test_undo_passes_over_changes_to_other_cases():
    reasoner = on((1, "a"), (9, "b"))
    reasoner.retain({"x": 5, "y": "c"})
    reasoner.cases.remove(1)
    assert reasoner.cases.undo().added == [3] and reasoner.cases.ids() == [2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cases: cases.update(4, {"x": 6}), "case 4 has changed since"),
        (lambda cases: cases.restore(), "case 3 has changed since"),
        (lambda cases: cases.remove(1, purge=True), "not after an erasure"),
        (lambda cases: cbr.rename_attribute(cases, "y", "z"), "a change of attributes"),
    ],
)
def test_undo_refuses_after_a_change_in_its_way(change, message):
    reasoner = on((1, "a"), (9, "b"))
    reasoner.retain({"x": 5, "y": "c"})
    judge(reasoner, 5, "d")
    change(reasoner.cases)
    before = reasoner.cases.contents()
    with pytest.raises(cbr.UndoError, match=message):
        reasoner.cases.undo()
    assert reasoner.cases.contents() is before


def test_undo_by_number_takes_back_nobody_elses_retain():
    reasoner = on((1, "a"))
    cases = reasoner.cases
    reasoner.retain({"x": 2, "y": "mine"})
    mine = cases.last_retain().change
    reasoner.retain({"x": 3, "y": "theirs"})
    with pytest.raises(cbr.UndoError, match=f"change {mine + 1}, not {mine}"):
        cases.undo(mine)
    with pytest.raises(cbr.InputError, match="change: expected a whole number"):
        cases.undo("latest")
    assert cases.undo(mine + 1).added == [3]


def test_a_base_from_before_the_counts_takes_feedback(tmp_path):
    cases = cbr.CaseBase.open(shutil.copytree(ROOT / "tests" / "fixtures" / "format1.cbr", tmp_path / "b"))
    assert cases.last_retain() is None and cases.rejections() == []
    assert cbr.Reasoner(cases).retain(dict(cases[5])) == 5 and supports(cases)[5] == 2


def test_dedupe_passes_support_to_the_kept_case_and_restore_takes_it_back():
    reasoner = on(*[(1, "a")] * 4, (1, "b"))
    cases = reasoner.cases
    cases.update(1, {}, weight=2)
    cases.update(2, {}, weight=3, confirmations=2)
    before = state(cases)
    cbr.maintain(cases, "dedupe", apply=True)
    assert supports(cases) == {1: 13, 5: 1}
    assert cases.restore(3) == [3] and supports(cases) == {1: 12, 3: 1, 5: 1}
    cases.restore()
    assert state(cases) == before


def test_dedupe_keeps_a_case_that_can_carry_support():
    cases = on((1, "a"), (1, "a")).cases
    cases.update(1, {}, weight=0)
    cbr.maintain(cases, "dedupe", apply=True)
    assert supports(cases) == {2: 1}


def test_support_is_kept_through_near_duplicates_of_exact_ones():
    cases = on((1, "a"), (1.001, "a"), (1.001, "a"), (9, "b")).cases
    cbr.maintain(cases, "dedupe", "near", apply=True)
    assert supports(cases) == {1: 3, 4: 1}
    cases.restore()
    assert set(supports(cases).values()) == {1}


@pytest.mark.parametrize("order", [(2, 1), (1, 2)])
def test_support_that_was_passed_on_twice_is_never_counted_twice(order):
    cases = on((1, "a"), (1, "a")).cases
    cbr.maintain(cases, "dedupe", apply=True)
    cases.add({"x": 1, "y": "a"}, cbr.History(confirmed="2026-01-01T00:00:00+00:00", weight=2))
    cbr.maintain(cases, "dedupe", apply=True)
    assert supports(cases) == {3: 4}
    for case_id in order:
        cases.restore(case_id)
        assert sum(supports(cases).values()) == 4
    assert supports(cases) == {1: 1, 2: 1, 3: 2}


def test_merging_a_branch_twice_counts_its_feedback_once():
    ours = on((1, "a"), (9, "b"))
    judge(ours, 1)
    reject(ours, 9)
    theirs = cbr.Reasoner(ours.cases.fork())
    judge(theirs, 1)
    theirs.retain({"x": 5, "y": "c"}, weight=2)
    reject(theirs, 9)
    reject(theirs, 1)
    for _ in range(2):
        cbr.merge(ours.cases, theirs.cases)
        assert supports(ours.cases) == {1: 3, 2: 1, 3: 2}
        assert [(each.problem, each.count) for each in ours.cases.rejections()] == [
            ({"x": 9}, 2),
            ({"x": 1}, 1),
        ]
