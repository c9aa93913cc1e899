"""A type that few values have shown is guessed again as cases arrive. A stated one is kept."""

import pytest

import cbr
from casebase.guessing import ENOUGH_VALUES

TITLES = ["printer broken", "screen flickers", "password expired", "printer out of paper"]


def taught(cells, name="x", **options):
    cases = cbr.CaseBase.in_memory(solution="y", **options)
    reasoner = cbr.Reasoner(cases)
    for row, cell in enumerate(cells):
        reasoner.retain({"x": f"v{row}", "y": "a"} | {name: cell})
    return cases


@pytest.mark.parametrize(
    ("cells", "kind", "stored"),
    [
        (TITLES, "text", TITLES),
        (["drip", "drip;rust"], "set", [{"drip"}, {"drip", "rust"}]),
        (["drip", ["rust", "heat"]], "set", [{"drip"}, {"rust", "heat"}]),
        (["no", "yes", "maybe"], "category", ["no", "yes", "maybe"]),
        (["911", "Golf"], "category", ["911", "Golf"]),
        (["NA", "1.5"], "number", [None, 1.5]),
        (["10", "10", "XP"], "category", ["10", "XP"]),
    ],
)
def test_the_type_follows_the_values(cells, kind, stored, caplog):
    cases = taught(cells)
    assert cases.schema["x"].type == kind and [case["x"] for case in cases] == stored
    assert f"x now has the type {kind}" in caplog.text


def test_a_folder_is_guessed_again_by_another_handle_and_by_an_import(tmp_path):
    cbr.CaseBase.create(tmp_path, [{"x": TITLES[0], "y": "hw"}], solution="y").close()
    cbr.CaseBase.open(tmp_path).add_many([{"x": title, "y": "other"} for title in TITLES[1:3]])
    assert cbr.Reasoner(cbr.CaseBase.open(tmp_path)).solve({"x": "broken"}).solution == {"y": "hw"}


@pytest.mark.parametrize("amount", [250, "12.5"])
def test_small_amounts_do_not_stay_classes(amount):
    assert taught([5, 7], "y").schema["y"].type == "code"
    assert taught([5, 7, amount], "y").schema["y"].type == "number"
    reasoner = cbr.Reasoner(taught([5, 7], "y"))
    reasoner.retain(reasoner.revise(reasoner.solve({"x": "v0"}), {"y": amount}), replace=False)
    assert [case["y"] for case in reasoner.cases] == [5, 7, float(amount)]


def test_a_stated_type_is_kept():
    assert taught(TITLES, types={"x": "category"}).schema["x"].type == "category"
    for state in (
        lambda cases: cbr.retype_attribute(cases, "x", "category"),
        lambda cases: cases.set_model(cbr.Model(cases.model.text.replace("# guessed", "# once"))),
        lambda cases: cases.set_model(cbr.Model(cases.model.text + 'measure = "edit-distance"\n')),
    ):
        cases = taught(TITLES[:1])
        state(cases)
        cases.add_many([{"x": title} for title in TITLES[1:]])
        assert cases.schema["x"].type == "category"


def test_a_slip_among_numbers_is_refused_and_changes_nothing():
    cases = taught(["38", "39"])
    model = cases.model
    with pytest.raises(cbr.InputError, match="x: expected a finite number"):
        cases.add({"x": "high"})
    assert cases.model == model and len(cases) == 2


def test_enough_values_settle_a_type():
    cases = taught(["red", "blue"] * 2)
    assert "x" in cases.model.guessed
    cases.add_many([{"x": "red", "y": "a"}] * ENOUGH_VALUES)
    assert not cases.model.guessed and "guessed" not in cases.model.text


def test_a_retired_case_has_a_say():
    cases = taught(["none of them"])
    cases.remove(1)
    cases.add({"x": "1.5"})
    assert cases.restore() == [1] and cases[1]["x"] == "none of them"


@pytest.mark.parametrize(
    "cells",
    [
        ["3 Main", "5 Main", "7 Main", "9 Elm"],
        ["Y", "N", "U"],
        ["None", "yes", "no", "maybe"],
        ["no", "yes", "None"],
        ["NO", "SE"],
        ["Paris, TX", "Austin, TX", "Paris, FR", "Lyon, FR", "TX, Paris", "Rome"],
        ["slow; freezes", "The screen flickers, mostly when I open the lid"],
    ],
)
def test_no_guess_on_the_way_alters_a_text(cells):
    assert [case["x"] for case in taught(cells)] == cells


def test_a_case_that_is_let_go_changes_no_type():
    cases = taught(["yes"])
    model = cases.model
    assert not cbr.Reasoner(cases, retain=lambda *_: None).retain(
        {"x": "maybe", "n": 3, "y": "a"}, new_columns=True
    )
    assert cases.model == model and cases[1]["x"] is True
