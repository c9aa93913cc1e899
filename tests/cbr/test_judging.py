"""Maintenance and retention that go by the reasoner's own reuse."""

import numpy as np
import pytest

import cbr
from cbr.maintenance import sufficient


def rows(size, stripes=2, seed=0):
    """Points in a square, whose class changes from one stripe to the next."""
    points = np.random.default_rng(seed).random((size, 2)).tolist()
    return [{"u": u, "v": v, "y": "ab"[int(u * stripes) % 2]} for u, v in points]


def base(cases):
    return cbr.CaseBase.in_memory(cases, solution="y")


def condensed(subject):
    return cbr.maintain(subject, "condense", score=False, apply=True)


@pytest.mark.parametrize("large", [12_000, 500])
def test_condensing_keeps_few_cases_and_their_accuracy_and_confidence(monkeypatch, large):
    monkeypatch.setattr(sufficient, "_LARGE", large)
    monkeypatch.setattr(sufficient, "_PANEL", 300)
    cases, unseen = base(rows(900, 4)), rows(1000, 4, seed=1)
    before = cbr.evaluate(cases, test=unseen)
    assert condensed(cases).method == "auto" and len(cases) < 0.45 * 900
    after = cbr.evaluate(cases, test=unseen)
    assert after.accuracy > before.accuracy - 0.015 and abs(after.confidence - after.accuracy) < 0.06


def test_condensing_keeps_more_of_a_harder_table():
    assert len(condensed(base(rows(300, 12))).removals) < len(condensed(base(rows(300))).removals) - 30


def test_condensing_numbers_hardly_raises_the_error():
    def amounts(seed):
        noise = np.random.default_rng(seed + 9).normal(0, 0.1, 400).tolist()
        return [row | {"y": 3 * row["u"] + e} for row, e in zip(rows(400, seed=seed), noise, strict=True)]

    cases = base(amounts(0))
    before = cbr.evaluate(cases, test=amounts(1)).mae
    assert condensed(cases).removals and cbr.evaluate(cases, test=amounts(1)).mae < 1.05 * before


def test_condensing_asks_the_users_reuser():
    def by_rule(problem, matches):
        return {"y": "ab"[int(problem["u"] * 12) % 2]}

    cases = base(rows(300, 12))
    condensed(cbr.Reasoner(cases, reuse=by_rule))
    assert len(cases) < 50


def test_a_persons_correction_outlasts_denoising_and_condensing():
    reasoner = cbr.Reasoner(base(rows(200)))
    corrected = reasoner.retain({"u": 0.1, "v": 0.5, "y": "b"})
    cbr.maintain(reasoner, "denoise", score=False, apply=True)
    condensed(reasoner)
    assert corrected in reasoner.cases


@pytest.mark.parametrize("size", [2, 3, 6])
@pytest.mark.parametrize("task", ["denoise", "condense"])
def test_a_handful_of_cases_can_be_maintained(task, size):
    assert len(cbr.maintain(base(rows(size)), task).removals) < size


@pytest.mark.parametrize(
    ("task", "keywords", "method"),
    [
        ("condense", {"k": 1}, "cnn"),
        ("condense", {"shuffle": False}, "cnn"),
        ("denoise", {"unanimous": True}, "renn"),
        ("denoise", {"tolerance": 1}, "renn"),
    ],
)
def test_keywords_of_a_vote_choose_a_method_that_votes(task, keywords, method):
    assert cbr.maintain(base(rows(30)), task, score=False, **keywords).method == method


def test_denoising_finds_flipped_labels_and_spares_the_rest():
    cases = rows(400)
    for row in cases[:30]:
        row["y"] = "b" if row["y"] == "a" else "a"
    taken = np.array(list(cbr.maintain(base(cases), "denoise", score=False).removals))
    assert (taken <= 30).sum() >= 26 and (taken > 30).sum() <= 8


def test_denoising_finds_a_number_that_is_far_off():
    cases = [row | {"y": 3 * row["u"] + row["v"]} for row in rows(200)]
    cases[7]["y"] += 20
    removals = cbr.maintain(base(cases), "denoise", score=False).removals
    assert 8 in removals and len(removals) <= 3


def test_a_preview_of_dedupe_passes_on_the_support_of_copies():
    # Without its copies' support, the usual answer to a problem would only tie with the rare one.
    cases = base([{"x": x + 0.5, "y": y} for x in range(12) for y in "abbbbbbb"])
    plan = cbr.maintain(cases, "dedupe")
    assert plan.after.accuracy == plan.before.accuracy > 0.8


def test_a_full_base_retires_what_the_users_reuser_solves():
    def knows_the_top(problem, matches):
        return {"y": "ab"[int(problem["u"] * 2)] if problem["v"] > 0.5 else None}

    cases = base(rows(200))
    reasoner = cbr.Reasoner(cases, reuse=knows_the_top, retain=cbr.KeepWithin(200))
    for row in rows(20, seed=1):
        reasoner.retain(row)
    assert len(cases) == 200 and sum(case["v"] > 0.5 for case in cases.retired()) >= 18


@pytest.mark.parametrize("capacity", [60, 20])
def test_a_full_base_spares_cases_with_much_support(capacity):
    cases = base(rows(50))
    weighty = [cbr.Reasoner(cases).retain(row, weight=20) for row in rows(5, seed=2)]
    reasoner = cbr.Reasoner(cases, retain=cbr.KeepWithin(capacity))
    for row in rows(40, seed=1):
        reasoner.retain(row)
    assert len(cases) == capacity and all(case_id in cases for case_id in weighty)
