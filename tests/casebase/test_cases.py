from datetime import UTC, date, datetime

import pandas as pd
import polars as pl
import pytest
import tinydb

import cbr
from tests.shared_data import PENGUINS


def types(cases):
    return {attribute.name: attribute.type for attribute in cases.schema}


def test_a_file_frames_and_dicts_give_the_same_cases(penguins):
    frame = pl.read_csv(PENGUINS)
    for source in (
        frame,
        frame.lazy(),
        pd.read_csv(PENGUINS),
        pd.read_csv(PENGUINS).convert_dtypes(),
        frame.to_dicts(),
    ):
        assert list(cbr.CaseBase.in_memory(source, solution="species")) == list(penguins)


def test_values_come_back_with_their_type(tmp_path):
    values = {
        "day": date(2024, 2, 29),
        "moment": datetime(2024, 2, 29, 12, 30, tzinfo=UTC),
        "tags": {"red", "blue"},
        "ok": True,
        "long": 2**60 + 1,
        "note": "  As Typed ",
        "direction": (0.5, 1.5),
    }
    with cbr.CaseBase.create(tmp_path / "b", [values]) as cases:
        cases.add(values)
    cases = cbr.CaseBase.open(tmp_path / "b")
    assert dict(cases[1]) == dict(cases[2]) == values
    assert len(cases.search(tinydb.where("day") > date(2024, 1, 1))) == 2


def test_a_few_whole_numbers_are_a_class_and_many_are_an_amount():
    rows = [{"x": i / 7, "grade": i % 3, "price": i * 37} for i in range(60)]
    assert types(cbr.CaseBase.in_memory(rows, solution=["grade", "price"])) == {
        "x": "number",
        "grade": "code",
        "price": "number",
    }


def test_a_row_id_is_stored_but_not_compared(caplog):
    cases = cbr.CaseBase.in_memory([{"patient_id": 900 + i, "fever": 36 + i % 5} for i in range(20)])
    assert "patient_id looks like a row id" in caplog.text
    (match,) = cbr.Reasoner(cases).retrieve({"patient_id": 919, "fever": 36}, k=1)
    assert (match.case["patient_id"], match.local) == (900, {"fever": 1})


def test_changing_a_returned_case_leaves_the_store_untouched(penguins):
    with pytest.raises(TypeError):
        penguins[1]["island"] = "Mars"
    penguins[1].problem["island"] = penguins[1].to_json()["island"] = "Mars"
    assert penguins[1]["island"] == "Torgersen"


def test_tinydb_queries_work_and_pass_over_missing_values(penguins):
    assert len(penguins.search(tinydb.where("island") == "Dream")) == 124
    assert [case.id for case in penguins.search(tinydb.where("body_mass_g") < 2800)] == [315]


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("island=dream", 124),
        ("island=Dream,Biscoe", 292),
        ({"island": ["Dream", "Atlantis"]}, 124),
        (["year>2007", "year<=2008"], 114),
        ("year=2008..", 234),
        ("sex=", 11),
        ("sex!=male", 176),
        ({"year": cbr.Between(high=2007)}, 110),
    ],
)
def test_filters(penguins, where, count):
    assert (
        len(penguins.ids(where))
        == len(cbr.Reasoner(penguins).retrieve({"year": 2007}, k=400, where=where))
        == count
    )


def test_bad_input_changes_nothing(penguins):
    before = list(penguins)
    with pytest.raises(cbr.InputError, match="body_mass_g: expected a finite number"):
        penguins.update(1, {"island": "Dream", "body_mass_g": "heavy"})
    with pytest.raises(cbr.InputError, match="did you mean 'island'"):
        penguins.add({"iland": "Dream"})
    with pytest.raises(cbr.InputError, match="row 2, column year"):
        penguins.add_many([{"year": 2010}, {"year": "soon"}])
    with pytest.raises(cbr.UnknownCaseError, match="case 999 does not exist"):
        penguins.remove([1, 999])
    assert list(penguins) == before


def test_a_transaction_is_all_or_nothing(stored):
    cases = cbr.CaseBase.open(stored)
    with pytest.raises(RuntimeError), cases.transaction():
        cases.remove(1)
        cases.add({"year": 2010})
        raise RuntimeError
    assert cases.ids() == cbr.CaseBase.open(stored).ids() == list(range(1, 345))


def test_ids_are_never_issued_twice(stored):
    with cbr.CaseBase.open(stored) as cases:
        cases.remove(344, purge=True)
    assert cbr.CaseBase.open(stored).add({"year": 2010}) == 345


def test_restore_undoes_the_latest_removal_first(penguins):
    before = list(penguins)
    penguins.remove([1, 2])
    penguins.remove([3, 4])
    assert (penguins.restore(), penguins.restore()) == ([3, 4], [1, 2])
    assert list(penguins) == before and not penguins.retired()


def test_create_refuses_a_used_folder_and_leaves_none_on_failure(stored):
    with pytest.raises(cbr.StoreError, match="already exists"):
        cbr.CaseBase.create(stored, PENGUINS)
    with pytest.raises(cbr.InputError, match="did you mean 'species'"):
        cbr.CaseBase.create(stored.parent / "other", PENGUINS, solution="specie")
    assert list(stored.parent.iterdir()) == [stored]


def test_attributes_are_restructured_in_every_case_and_comments_survive(stored):
    model = stored / "model.toml"
    model.write_text(
        model.read_text().replace("[attributes.island]", "[attributes.island]\nweight = 2 # ours")
    )
    cases = cbr.CaseBase.open(stored)
    cases.remove(1)
    cbr.rename_attribute(cases, "island", "home")
    cbr.retype_attribute(cases, "year", "category")
    cbr.add_attribute(cases, "tagged", "boolean", default="no")
    cbr.drop_attribute(cases, "sex")
    with pytest.raises(cbr.InputError, match="case 2, home"):
        cbr.retype_attribute(cases, "home", "number")
    cases = cbr.CaseBase.open(stored)
    cases.restore()
    assert cases[1].items() >= {"home": "Torgersen", "year": "2007", "tagged": False}.items()
    assert "weight = 2 # ours" in model.read_text() and "female" not in (stored / "cases.json").read_text()
    assert cbr.Reasoner(cases).retrieve(cases[1].problem)[0].id == 1


def test_merge_adds_what_is_new(penguins):
    other = cbr.CaseBase.in_memory(
        [dict(penguins[5]), {"species": "Emperor", "ice": True}], solution="species"
    )
    assert cbr.merge(penguins, other) == [345]
    assert (penguins[345]["ice"], penguins[1]["ice"]) == (True, None)


def test_merge_brings_a_respelled_correction_and_a_later_confirmation():
    rows = [{"x": 1, "y": "5 mW"}, {"x": 7, "y": "p"}]
    ours = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"))
    ours.retain({"x": 7, "y": "q"})
    theirs = cbr.Reasoner(ours.cases.fork())
    theirs.retain({"x": 1, "y": "5 MW"})
    theirs.retain({"x": 7, "y": "p"})
    assert cbr.merge(ours.cases, theirs.cases) == [4] and cbr.merge(ours.cases, theirs.cases) == []
    assert [ours.solve({"x": x}).solution["y"] for x in (1, 7)] == ["5 MW", "p"]


@pytest.mark.parametrize(
    ("held", "given", "same"),
    [("belt", "Belt", True), ("Belt", " BELT", True), ("m2", "m²", False), ("rm -r", "rm -R", False)],
)
def test_which_spellings_of_a_category_are_a_correction(held, given, same):
    assert cbr.Attribute("y", "category").same_answer(given, held) == same
