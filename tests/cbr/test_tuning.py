import numpy as np
import pytest
from scipy.optimize import check_grad

import cbr
from cbr.tuning.metric import Pairs, _objective

MODEL = """\
# Our own words.
[attributes]
noise1 = { type = "number", weight = 0.3 }
noise2 = { type = "number" }
[retrieve]
k = 7 # agreed with the clinic
"""


def rows(count, seed):
    """The class depends on one number and on which half of the alphabet a letter is in."""
    random = np.random.default_rng(seed)
    numbers, letters = random.random((count, 5)).tolist(), random.integers(12, size=count)
    names = ["signal", "noise1", "noise2", "noise3", "noise4"]
    return [
        dict(zip(names, row, strict=True))
        | {"letter": "abcdefghijkl"[letter], "y": "pq"[int(row[0] > (0.3 if letter < 6 else 0.7))]}
        for row, letter in zip(numbers, letters, strict=True)
    ]


def test_tuning_gains_on_new_cases_and_keeps_what_the_user_wrote(tmp_path):
    cases = cbr.CaseBase.create(tmp_path / "b", rows(400, 0), solution="y", model=cbr.Model(MODEL))
    original, before = cases.model, cbr.evaluate(cases, test=rows(500, 1)).accuracy
    tuning = cbr.tune(cases)
    assert tuning.after.accuracy > tuning.before.accuracy and cases.model == original
    assert tuning.apply() and cbr.evaluate(cases, test=rows(500, 1)).accuracy > before + 0.015
    text, schema = (tmp_path / "b" / "model.toml").read_text(), cases.schema
    assert "# Our own words." in text and "k = 7 # agreed with the clinic" in text
    assert schema["noise1"].settings["weight"] == 0.3
    assert schema["signal"].settings["weight"] > 5 * schema["noise2"].settings["weight"]
    assert schema["letter"].settings["table"]["a"]["b"] > schema["letter"].settings["table"]["a"]["l"]


def test_tuning_again_replaces_only_its_own_keys():
    cases = cbr.CaseBase.in_memory(rows(300, 0), solution="y")
    cbr.tune(cases, apply=True)
    from cbr.tuning.marks import untuned

    assert "tuned" in cases.model.text
    assert untuned(cases.model).schema == cbr.CaseBase.in_memory(rows(300, 0), solution="y").schema
    pinned = cbr.Model(cases.model.text.replace(" # tuned", "", 1))
    assert untuned(pinned).schema["signal"].settings.keys() == {"weight"}


def test_without_a_gain_the_model_is_left_alone():
    cases = cbr.CaseBase.in_memory(
        [{"x": x + 100 * (x % 2), "y": "ab"[x % 2]} for x in range(40)], solution="y"
    )
    original = cases.model
    assert not cbr.tune(cases, apply=True).improved and cases.model == original


def test_tuning_a_number_finds_the_attributes_that_act_together():
    numbers = np.random.default_rng(0).uniform(-1, 1, (400, 8)).tolist()
    cases = cbr.CaseBase.in_memory(
        [dict(zip("abcdefghy", [*row, row[0] * row[1]], strict=True)) for row in numbers], solution="y"
    )
    tuning = cbr.tune(cases, apply=True)
    assert tuning.after.mae < 0.75 * tuning.before.mae
    assert cases.schema["a"].settings["weight"] > 5 * cases.schema["h"].settings["weight"]


def test_tuning_keeps_usual_values_apart_beside_a_stray():
    cases = cbr.CaseBase.in_memory([*rows(300, 0), rows(1, 1)[0] | {"signal": -9999}], solution="y")
    for _ in range(2):
        cbr.tune(cases, apply=True)
        assert cases.schema["signal"].settings["range"] <= 1.1


def test_a_stale_tuning_is_not_applied():
    cases = cbr.CaseBase.in_memory(rows(60, 0), solution="y")
    tuning = cbr.tune(cases)
    cbr.add_attribute(cases, "later")
    with pytest.raises(cbr.StoreError, match="tune it again"):
        tuning.apply()


@pytest.mark.parametrize("numeric", [False, True])
def test_the_gradient_matches_finite_differences(numeric):
    random = np.random.default_rng(0)
    outcomes = random.normal(size=(30, 8)) if numeric else random.integers(2, size=(30, 8))
    pairs = Pairs(
        random.random((3, 30, 8)),
        {2: random.random((30, 8))},
        random.random((30, 8)) < 0.9,
        outcomes,
        numeric,
    )
    point, free = np.array([0.2, -0.3, 0.1, 0.3, 0.1, 0.5, 2.0]), np.array([True, False, True])
    value, gradient = (lambda x, part=part: _objective(x, pairs, free)[part] for part in (0, 1))
    assert check_grad(value, gradient, point, epsilon=1e-4) < 2e-3
