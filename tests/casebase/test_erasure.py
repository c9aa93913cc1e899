"""A purge leaves nothing of a case in any file."""

import random

import pytest
from click.testing import CliRunner

import cbr
from casebase.store.cache import FolderCache
from cbr.cli import main

PROBLEM = {"bill_length_mm": 70, "island": "Dream"}


def files_with(folder, text):
    return [p.name for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes().lower()]


@pytest.mark.parametrize("meanwhile", ["nothing", "edited", "retired"])
def test_a_purged_solution_leaves_the_history_of_the_case_that_corrected_it(stored, meanwhile):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    cases, secret = reasoner.cases, reasoner.retain(PROBLEM | {"species": "Confidential"})
    corrected = reasoner.retain(reasoner.revise(reasoner.solve(PROBLEM), {"species": "King"}), replace=False)
    other = reasoner.retain(reasoner.revise(reasoner.solve({"body_mass_g": 6300}), {"species": "King"}))
    assert cases[corrected].history.proposed == {"species": "Confidential"}
    if meanwhile == "edited":
        cases.update(secret, {"species": "Adelie"})
    elif meanwhile == "retired":
        cases.remove(corrected)
    cases.remove([secret, *cases[other].history.sources[:1]], purge=True)
    reasoner.solve(PROBLEM)
    assert files_with(stored, "confidential") == []
    assert cases[other].history.proposed == {"species": "Gentoo"}, "other cases still have that solution"


def test_a_purge_by_filter_takes_retired_cases_too(stored):
    cases = cbr.CaseBase.open(stored)
    cases.remove(cases.add_many([{"island": "Confidential"}] * 2)[:1])
    cases.remove(1)
    result = CliRunner().invoke(main, ["remove", str(stored), "--where", "island=Confidential", "--purge"])
    assert result.stdout == "Erased 2 cases.\n" and files_with(stored, "confidential") == []
    assert [case.id for case in cases.retired()] == [1]


def test_a_proposal_that_was_open_during_a_purge_does_not_bring_the_text_back(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    secret = reasoner.retain(PROBLEM | {"species": "Confidential"})
    proposal = reasoner.solve(PROBLEM)
    reasoner.cases.remove(secret, purge=True)
    assert reasoner.retain(reasoner.revise(proposal, {"species": "King"}))
    assert files_with(stored, "confidential") == []


def test_an_earlier_wording_leaves_a_history_that_has_no_sources(stored):
    cases = cbr.CaseBase.open(stored)
    secret = cases.add(PROBLEM | {"species": "Confidential, as edited"})
    cases.add(PROBLEM | {"species": "King"}, cbr.History(proposed={"species": "Confidential"}))
    cases.remove(secret, purge=True)
    assert files_with(stored, "confidential") == []


def test_a_purged_value_leaves_the_tuned_table(tmp_path):
    draw, towns = random.Random(0), [f"town{n}" for n in range(24)] + ["Confidential"]
    rows = [{"town": towns[n % 25], "x": draw.random(), "y": "ab"[n % 25 % 2]} for n in range(100)]
    cases = cbr.CaseBase.create(tmp_path / "b", rows, solution="y")
    cbr.tune(cbr.Reasoner(cases, reuse="vote"), apply=True)
    assert "model.toml" in files_with(tmp_path, "confidential")
    cases.remove(cases.ids("town=Confidential"), purge=True)
    assert cbr.Reasoner(cases).solve({"town": "town3"}).solution == {"y": "b"}
    assert files_with(tmp_path, "confidential") == []
    assert len(cases.schema["town"].settings["table"]) == 23 and "# tuned" in cases.model.text


def test_the_users_own_list_is_left_and_pointed_out(caplog):
    model = cbr.Model('[attributes.size]\ntype = "category"\nmeasure = "ordered"\norder = ["S", "M", "L"]')
    cases = cbr.CaseBase.in_memory([{"size": size} for size in "SML"], model=model)
    cases.remove(2, purge=True)
    assert cases.model == model and "settings for size" in caplog.text


def test_a_dropped_solution_leaves_every_history(stored):
    cases = cbr.CaseBase.open(stored)
    cases.add(PROBLEM, cbr.History(proposed={"species": "Confidential"}))
    cbr.drop_attribute(cases, "species")
    assert files_with(stored, "confidential") == []


def test_a_reader_that_is_saving_its_cache_during_a_purge_takes_the_file_back(stored, monkeypatch):
    purger, write = cbr.CaseBase.open(stored), FolderCache._write
    secret = purger.add_many([{"island": "Confidential"}] * 201)

    def purge_first(self, path, *rest):
        if path.name == "columns" and secret[0] in purger:
            purger.remove(secret, purge=True)
        write(self, path, *rest)

    purger.add_many([PROBLEM] * 150)
    purger.add_many([PROBLEM] * 150)
    monkeypatch.setattr(FolderCache, "_write", purge_first)
    cbr.CaseBase.open(stored).ids("island=Dream")
    assert secret[0] not in purger and files_with(stored, "confidential") == []
