"""A purge leaves nothing of a case in any file."""

import random

import pytest

import cbr

PROBLEM = {"bill_length_mm": 70, "island": "Dream"}


def files_with(folder, text):
    return [p.name for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes().lower()]


@pytest.mark.parametrize("meanwhile", ["nothing", "edited", "retired"])
def test_a_purged_solution_leaves_the_history_of_the_case_that_corrected_it(stored, meanwhile):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    cases, secret = reasoner.cases, reasoner.retain(PROBLEM | {"species": "Confidential"})
    corrected = reasoner.retain(reasoner.revise(reasoner.solve(PROBLEM), {"species": "King"}))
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


def test_a_purged_value_leaves_the_tuned_table(tmp_path):
    draw, towns = random.Random(0), [f"town{n}" for n in range(24)] + ["Confidential"]
    rows = [{"town": towns[n % 25], "x": draw.random(), "y": "ab"[n % 25 % 2]} for n in range(100)]
    cases = cbr.CaseBase.create(tmp_path / "b", rows, solution="y")
    cbr.tune(cases, apply=True)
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
    from casebase.store.cache import FolderCache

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
