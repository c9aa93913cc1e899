"""A case's confirmations and weight, and the support that the columns make of them."""

import shutil

import numpy as np
import pytest
import tinydb

import cbr
from tests.shared_data import ROOT


def test_support_is_weight_times_observations(penguins):
    penguins.update(1, {}, confirmations=1)
    penguins.update(2, {}, confirmations=2, weight=0.5)
    new = penguins.add({"year": 1}, cbr.History(retained=True, confirmations=1, weight=4))
    columns = penguins.columns()
    assert columns.support[[1, 2, 3, new]].tolist() == [2, 1.5, 1, 4]
    assert columns.support.flags.c_contiguous and len(columns.support) >= len(columns.values)


def test_a_weight_of_zero_is_stored_and_one_is_not(penguins):
    penguins.update(1, {}, weight=np.float32(0))
    assert penguins[1].history.to_json() == {"weight": 0} and penguins.columns().support[1] == 0
    penguins.update(1, {}, weight=1)
    assert penguins[1].history.to_json() == {} and penguins.columns().support[1] == 1


@pytest.mark.parametrize("weight", [-1, 1e7, float("nan"), "3", True, None, 10**400])
def test_a_bad_weight_is_refused_with_the_limits(penguins, weight):
    with pytest.raises(cbr.InputError, match="weight: expected a number from 0 to 1,000,000"):
        penguins.update(1, {"year": 1}, weight=weight)
    assert penguins[1]["year"] == 2007


def test_an_attribute_named_weight_is_another_thing():
    cases = cbr.CaseBase.in_memory([{"weight": 70.5}])
    cases.update(1, {"weight": 80}, weight=3)
    assert (cases[1]["weight"], cases[1].history.weight) == (80, 3) and cases[1].history.edited


def test_support_and_acceptance_reach_the_cache_a_fork_and_a_subset(stored):
    with cbr.CaseBase.open(stored) as cases:
        cases.update(4, {}, sources=[1])
        cases.update(5, {}, weight=3, sources=[1], last_corrected=True)
        cases.update(6, {}, sources=[1], corrected=True)
    shutil.rmtree(stored / "cache")
    built, cached = cbr.CaseBase.open(stored).columns(), cbr.CaseBase.open(stored)
    for columns in (built, cached.columns(), cached.fork().columns(), built.subset(np.array([5, 6]))):
        assert columns.support[4:7].tolist() == [1, 3, 1]
        assert columns.accepted[3:7].tolist() == [False, True, False, False]


def test_a_case_that_was_retained_without_a_count_was_confirmed_once(tmp_path):
    cases = cbr.CaseBase.open(shutil.copytree(ROOT / "tests" / "fixtures" / "format1.cbr", tmp_path / "b"))
    assert (cases[5].history.confirmations, cases.columns().support[5]) == (1, 1)
    cases.update(5, {}, confirmations=2)
    assert cases.columns().support[5] == 2


def test_a_weight_that_an_editor_mangled_counts_as_one(stored):
    with tinydb.TinyDB(stored / "cases.json") as database:
        database.table("cases").update({"_cbr": {"weight": "heavy", "confirmations": -4}}, doc_ids=[1])
    assert cbr.CaseBase.open(stored).columns().support[1] == 1
