"""Rejections: how they are recorded, found, kept and erased."""

import json
import pickle
import shutil

import numpy as np
import pytest
import tinydb

import cbr
from casebase.store import held

PROBLEM = {"bill_length_mm": 46, "island": "Dream"}
SECRET = "Zebulon"


def reject(cases, problem=PROBLEM, solution=None):
    """Reject what is proposed for the problem, or else this solution."""
    reasoner = cbr.Reasoner(cases)
    proposal = cbr.Proposal(problem=problem, solution=solution) if solution else reasoner.solve(problem)
    assert reasoner.retain(reasoner.revise(proposal, reject=True)) is None


def rejected(cases, problem=PROBLEM):
    """What the columns have for a problem: each solution's values, None for an unknown one, and its count."""
    with cbr.Reasoner(cases).workspace() as workspace:
        columns, positions = workspace.columns, workspace.schema.solution_positions
        problems = columns.encode_each([{}, workspace.schema.parse(problem)])
        return [
            (
                [
                    columns.value(p, cell) if cell >= 0 else None
                    for p, cell in zip(positions, cells, strict=True)
                ],
                count,
            )
            for cells, count in columns.rejections.of(problems, 1)
        ]


def files_with(folder, text):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


def test_a_rejection_is_counted_and_is_no_case(penguins):
    penguins.remove(1)
    assert not penguins.columns().rejections
    for spelling in ("Dream", "dream", " DREAM"):
        reject(penguins, PROBLEM | {"island": spelling, "sex": None})
    (rejection,) = penguins.rejections()
    assert (rejection.id, rejection.problem, rejection.count) == (1, PROBLEM, 3)
    assert rejection.solution == {"species": "Chinstrap"} and rejection.last.startswith("20")
    assert penguins.columns().rejections and rejected(penguins) == [(["Chinstrap"], 3)]
    assert len(penguins) == 343 and penguins.restore() == [1] and penguins.add({"year": 1}) == 345


def test_rejecting_no_solution_records_nothing(penguins):
    reasoner, before = cbr.Reasoner(penguins), penguins.contents()
    reasoner.retain(reasoner.revise(reasoner.solve(PROBLEM, where="island=Atlantis"), reject=True))
    assert penguins.contents() is before


@pytest.mark.parametrize(
    "other", [{"island": None}, {"island": "Biscoe"}, {"year": 2008}, {"bill_length_mm": 46.1}]
)
def test_a_rejection_is_for_just_its_problem(penguins, other):
    reject(penguins)
    assert rejected(penguins, PROBLEM | other) == []


def test_values_that_no_case_has_are_found_before_and_after_one_has(penguins):
    problem, islands = {"island": "Atlantis"}, len(penguins.columns().vocabularies[1])
    reject(penguins, problem, {"species": "King"})
    reject(penguins, problem, {"species": "Emperor"})
    assert rejected(penguins, problem) == [([None], 1), ([None], 1)]
    assert rejected(penguins, {"island": "Lemuria"}) == []
    assert len(penguins.columns().vocabularies[1]) == islands
    penguins.add({"island": "ATLANTIS", "species": "King"})
    assert rejected(penguins, problem) == [(["King"], 1), ([None], 1)]


def test_dates_sets_and_several_solutions_are_found():
    rows = [{"day": "2026-01-01", "parts": ["a", "b"], "fault": "belt", "cost": 10.5}]
    cases = cbr.CaseBase.in_memory(rows, solution=["fault", "cost"])
    reject(cases, {"day": "2026-03-04", "parts": ["c", "a"]}, {"cost": 7.25})
    assert rejected(cases, {"day": "4 March 2026", "parts": ["a", "c"]}) == [([None, 7.25], 1)]
    assert cases.rejections()[0].problem["parts"] == {"a", "c"}


def test_long_numbers_are_told_apart_as_their_column_changes():
    serial = 10**18
    cases = cbr.CaseBase.in_memory([{"x": serial, "y": "a"}], solution="y", types={"x": "number"})
    reject(cases, {"x": serial + 1}, {"y": "a"})
    for newcomer in (serial + 2, 5, serial + 1):
        cases.add({"x": newcomer, "y": "b"})
        assert rejected(cases, {"x": serial + 1}) == [(["a"], 1)]
        assert rejected(cases, {"x": serial}) == rejected(cases, {"x": serial + 2}) == []


def test_a_rejection_follows_a_change_of_roles(stored):
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    assert rejected(cases, {"bill_length_mm": 46}) == []
    cases.set_model(cases.model.edited(lambda model: model["attributes"]["island"].update(role="ignored")))
    assert rejected(cases, {"bill_length_mm": 46}) == [(["Chinstrap"], 1)]


def test_another_handle_sees_each_rejection_and_a_failed_transaction_leaves_none(stored):
    ours, theirs = cbr.CaseBase.open(stored), cbr.CaseBase.open(stored)
    for count in (1, 2):
        reject(theirs, solution={"species": "Adelie"})
        assert rejected(ours) == [(["Adelie"], count)]
    with pytest.raises(RuntimeError), ours.transaction():
        reject(ours, solution={"species": "Gentoo"})
        assert len(rejected(ours)) == 2
        raise RuntimeError
    theirs.compact()
    assert rejected(ours) == [(["Adelie"], 2)]


@pytest.mark.parametrize("large", [False, True])
def test_rejections_survive_compaction_backup_fork_and_a_trip_to_a_worker(
    stored, tmp_path, monkeypatch, large
):
    if large:
        monkeypatch.setattr(held, "SMALL", 0)
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    expected = cases.rejections()
    cases.backup(tmp_path / "backup")
    copies = [cases.fork(), pickle.loads(pickle.dumps(cases.fork()))]
    cases.compact()
    copies += [cbr.CaseBase.open(stored), cbr.CaseBase.open(tmp_path / "backup")]
    for copy in copies:
        assert copy.rejections() == expected and rejected(copy) == [(["Chinstrap"], 1)]
    reject(copies[0], {"year": 2008})
    assert cases.rejections() == expected


def test_rejections_follow_a_change_of_attributes(penguins):
    for sex in ("male", "female"):
        reject(penguins, PROBLEM | {"sex": sex}, {"species": "Adelie"})
    reject(penguins, {"sex": "male"})
    cbr.rename_attribute(penguins, "species", "kind")
    cbr.rename_attribute(penguins, "island", "place")
    cbr.drop_attribute(penguins, "sex")
    cbr.add_attribute(penguins, "ringed", "boolean", default="no")
    assert [each.solution for each in penguins.rejections()] == [{"kind": "Adelie"}] * 2
    assert rejected(penguins, {"bill_length_mm": 46, "place": "Dream", "ringed": False}) == [(["Adelie"], 2)]


def test_a_type_that_a_rejection_does_not_fit_is_refused():
    cases = cbr.CaseBase.in_memory([{"x": "1", "y": "a"}], solution="y", types={"x": "category"})
    reject(cases, {"x": "many"}, {"y": "a"})
    with pytest.raises(cbr.InputError, match="rejection 1, x: expected .* Erase it first"):
        cbr.retype_attribute(cases, "x", "number")
    cases.set_model(cases.model.edited(lambda model: model["attributes"]["x"].update(type="number")))
    assert not cases.columns().rejections and cases.rejections()[0].problem == {"x": "many"}


def test_an_erased_rejection_is_gone_from_every_file_and_its_id_is_not_used_again(stored):
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    reject(cases, {"island": SECRET, "year": 2008}, {"species": "Adelie"})
    cases.compact()
    reject(cases, {"island": SECRET, "year": 2008}, {"species": "Adelie"})
    with pytest.raises(cbr.UnknownCaseError, match="rejection 0 does not exist"):
        cases.erase_rejections([2, 0])
    assert cases.erase_rejections(2) == [2] and not files_with(stored, SECRET)
    reject(cbr.CaseBase.open(stored), {"year": 2007})
    assert [each.id for each in cases.rejections()] == [1, 3]


@pytest.mark.parametrize("secret", [{"species": SECRET}, {"island": SECRET}])
def test_a_purged_cases_text_does_not_live_on_in_a_rejection(stored, secret):
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    case_id = cbr.Reasoner(cases).retain({"island": "Dream", "species": "Adelie"} | secret)
    reject(cases, cases[case_id].problem, cases[case_id].solution)
    cases.remove(case_id, purge=True)
    assert not files_with(stored, SECRET) and [each.id for each in cases.rejections()] == [1]


def test_an_answer_that_was_purged_while_under_review_is_not_recorded(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    case_id = reasoner.retain(PROBLEM | {"species": SECRET})
    proposal = reasoner.solve(PROBLEM)
    reasoner.cases.remove(case_id, purge=True)
    reasoner.retain(reasoner.revise(proposal, reject=True))
    assert not files_with(stored, SECRET)


def test_a_dropped_attributes_values_leave_the_rejections(stored):
    cases = cbr.CaseBase.open(stored)
    reject(cases, {"island": SECRET, "year": 2008})
    cbr.drop_attribute(cases, "island")
    assert not files_with(stored, SECRET) and cases.rejections()[0].problem == {"year": 2008}


def test_stock_tinydb_reads_the_rejections_and_its_edit_keeps_them(stored):
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    cases.compact()
    reject(cases, {"year": 2008})
    with tinydb.TinyDB(stored / "cases.json") as database:
        assert database.table("rejections").get(doc_id=1)["problem"] == PROBLEM
        database.table("rejections").update({"count": 7}, doc_ids=[1])
    assert [each.count for each in cases.rejections()] == [7, 1]
    assert cases.undo().rejections == [2] and rejected(cbr.CaseBase.open(stored)) == [(["Chinstrap"], 7)]
    assert json.loads((stored / "cases.json").read_bytes())["meta"]["1"]["format"] == 1


def test_salvage_rescues_rejections_and_takes_none_for_a_case(stored, tmp_path):
    cases = cbr.CaseBase.open(stored)
    reject(cases)
    cases.compact()
    reject(cases, {"year": 2008})
    expected, file = cases.rejections(), stored / "cases.json"
    file.write_bytes(file.read_bytes().replace(b'"7":{', b'"7":{{'))
    rescued = cbr.salvage(stored, tmp_path / "new")
    assert (rescued.cases, rescued.retired) == (343, 0)
    assert cbr.CaseBase.open(tmp_path / "new").rejections() == expected


@pytest.mark.parametrize("later_changes", [0, 1])
def test_another_branchs_rejections_are_noticed_and_salvage_keeps_both(stored, tmp_path, later_changes):
    branch = shutil.copytree(stored, tmp_path / "branch")
    with cbr.CaseBase.open(stored) as ours:
        reject(ours)
    theirs = cbr.CaseBase.open(branch)
    for _ in range(1 + later_changes):
        reject(theirs, {"year": 2008}, {"species": "King"})
    shutil.copy(branch / "journal.jsonl", stored)
    with pytest.raises(cbr.DamagedStoreError, match="another copy"):
        cbr.CaseBase.open(stored)
    cbr.salvage(stored, tmp_path / "both")
    assert [each.problem for each in cbr.CaseBase.open(tmp_path / "both").rejections()] == [
        {"year": 2008},
        PROBLEM,
    ]


def test_many_rejections_stay_in_step_with_the_columns(penguins):
    random, counts = np.random.default_rng(0), {}
    for year in random.integers(0, 40, 300).tolist():
        reject(penguins, {"year": year}, {"species": "Adelie"})
        if random.random() < 0.2:
            penguins.undo()
        else:
            counts[year] = counts.get(year, 0) + 1
    assert all(rejected(penguins, {"year": year}) == [(["Adelie"], count)] for year, count in counts.items())
    assert len(penguins.rejections()) == len(counts)
