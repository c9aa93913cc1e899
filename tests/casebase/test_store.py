import json
import os
import shutil

import pytest
import tinydb
from hypothesis import given
from hypothesis import strategies as st

import cbr
from casebase.columns.mirror import Mirror
from casebase.store.memory import Store
from casebase.store.table import Database
from retrievers.cover import Cover
from tests.shared_data import ROOT

PROBLEM = {"bill_length_mm": 44, "island": "Dream"}


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 4)), max_size=25))
def test_the_table_behaves_as_stock_tinydbs(operations):
    ours, stock = (
        Database(Store(cbr.Model())).table("cases"),
        tinydb.TinyDB(storage=tinydb.storages.MemoryStorage).table("cases"),
    )
    for table in (ours, stock):
        table.insert({"n": -1})
    for operation, n in operations:
        matching = tinydb.where("n") == n
        call = [
            lambda t, n=n: t.insert({"n": n}),
            lambda t, n=n: t.insert_multiple([{"n": n}, {"m": n}]),
            lambda t, n=n, q=matching: t.update({"n": n + 1}, q),
            lambda t, n=n: t.update({"m": 0}, doc_ids=[n, n + 1]),
            lambda t, q=matching: t.remove(q),
            lambda t, n=n, q=matching: t.upsert({"n": n, "m": 9}, q),
            lambda t, n=n, q=matching: (t.get(doc_id=n), t.count(q), t.contains(q), len(t)),
        ][operation]
        assert call(ours) == call(stock)
        assert {d.doc_id: d for d in ours} == {d.doc_id: d for d in stock}


def test_stock_tinydb_opens_the_snapshot(stored):
    with cbr.CaseBase.open(stored) as cases:
        cases.add({"island": "Île"})
        cases.remove(1)
    with tinydb.TinyDB(stored / "cases.json", access_mode="r", encoding="utf-8") as database:
        assert database.tables() == {"cases", "retired", "meta"}
        assert database.table("cases").get(doc_id=345)["island"] == "Île"
        assert (len(database.table("cases")), len(database.table("retired"))) == (344, 1)


def test_an_edit_by_stock_tinydb_is_adopted_beside_the_journal(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    cases = reasoner.cases
    ours = reasoner.retain({"island": "Ours", "species": "a"})
    cases.update(2, {"year": 1990})
    with tinydb.TinyDB(stored / "cases.json") as database:
        assert database.table("cases").insert({"island": "Theirs", "species": "b"}) == ours
        database.table("cases").update({"year": 1980}, doc_ids=[1])
    assert reasoner.retrieve({"island": "Theirs"})[0].id == 346
    assert cases.add({"year": 1}) == 347
    again = cbr.CaseBase.open(stored)
    assert [again[1]["year"], again[2]["year"], again[345]["island"], again[346]["island"]] == [
        1980,
        1990,
        "Ours",
        "Theirs",
    ]


def test_edits_of_one_case_from_both_sides_are_refused_and_salvage_keeps_both(stored, tmp_path):
    cbr.CaseBase.open(stored).update(1, {"year": 1990})
    with tinydb.TinyDB(stored / "cases.json") as database:
        database.table("cases").update({"year": 1980}, doc_ids=[1])
    with pytest.raises(cbr.DamagedStoreError, match="case 1 .*--salvage"):
        cbr.CaseBase.open(stored)
    cbr.salvage(stored, tmp_path / "new")
    assert [case["year"] for case in cbr.CaseBase.open(tmp_path / "new").get([1, 345])] == [1990, 1980]


def test_an_editor_that_saves_a_stale_copy_is_noticed(stored):
    stale = (stored / "cases.json").read_bytes()
    with cbr.CaseBase.open(stored) as cases:
        cases.add({"year": 1})
    (stored / "cases.json").write_bytes(stale.replace(b"3750", b"3751"))
    with pytest.raises(cbr.DamagedStoreError, match="older copy"):
        cbr.CaseBase.open(stored)


def journal_of_three(folder):
    cases = cbr.CaseBase.open(folder)
    for year in (1, 2, 3):
        cases.add({"year": year})
    return folder / "journal.jsonl"


def test_a_torn_last_record_is_an_unacknowledged_write(stored):
    journal = journal_of_three(stored)
    journal.write_bytes(journal.read_bytes()[:-7])
    assert cbr.CaseBase.open(stored).add({"year": 4}) == 347
    assert [case["year"] for case in cbr.CaseBase.open(stored).get([345, 346, 347])] == [1, 2, 4]


def test_a_whole_last_record_that_fails_its_checksum_is_kept_aside(stored, caplog):
    journal = journal_of_three(stored)
    journal.write_bytes(journal.read_bytes().replace(b'"year":3', b'"year":9'))
    cases = cbr.CaseBase.open(stored)
    cases.add({"year": 4})
    assert "fails its checksum" in caplog.text and b'"year":9' in (stored / "journal.torn").read_bytes()
    assert "journal.torn" in cbr.check(cases)[0].message


@pytest.mark.parametrize(
    "damage",
    [lambda data: data.replace(b'"year":2', b'"year":7'), lambda data: b"".join(data.splitlines(True)[::2])],
)
def test_a_bad_record_before_good_ones_is_damage_that_salvage_gets_past(stored, tmp_path, damage):
    journal = journal_of_three(stored)
    journal.write_bytes(damage(journal.read_bytes()))
    with pytest.raises(cbr.DamagedStoreError, match="change 3 is damaged or missing"):
        cbr.CaseBase.open(stored)
    assert cbr.salvage(stored, tmp_path / "new").cases == 346
    assert cbr.CaseBase.open(tmp_path / "new")[347]["year"] == 3


def test_a_cut_snapshot_is_refused_and_salvaged(stored, tmp_path):
    lines = (stored / "cases.json").read_bytes().splitlines(True)
    (stored / "cases.json").write_bytes(b"".join(lines[:101]) + lines[101][:30])
    with pytest.raises(cbr.DamagedStoreError, match="not a TinyDB database"):
        cbr.CaseBase.open(stored)
    rescued = cbr.salvage(stored, tmp_path / "new")
    assert rescued.cases == 100 and "case 101 is unreadable" in rescued.problems


def test_a_byte_that_changed_with_no_save_is_damage(stored):
    path = stored / "cases.json"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"3750", b"3751", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(cbr.DamagedStoreError, match="checksum"):
        cbr.check(cbr.CaseBase.open(stored))


def test_a_newer_format_is_refused(stored):
    data = json.loads((stored / "cases.json").read_text())
    data["meta"]["1"]["format"] = 2
    (stored / "cases.json").write_text(json.dumps(data))
    with pytest.raises(cbr.StoreError, match="format 2.*Upgrade"):
        cbr.CaseBase.open(stored)


def test_the_stored_fixture_of_format_1_opens_whole(tmp_path):
    cases = cbr.CaseBase.open(shutil.copytree(ROOT / "tests" / "fixtures" / "format1.cbr", tmp_path / "b"))
    assert {case.id: case.to_json() for case in cases} == {
        1: {"noise": 72.5, "seen": "2026-05-01", "parts": ["belt", "fan"], "fault": "belt"},
        3: {"noise": 61, "seen": "2026-06-11", "parts": ["pump"], "fault": "seal"},
        5: {"noise": 80, "seen": None, "parts": None, "fault": "Lüfter"},
    }
    assert [case.id for case in cases.retired()] == [2] and cases[5].history.corrected
    assert (
        cbr.Reasoner(cases).solve({"noise": 80}).solution == {"fault": "Lüfter"}
        and cases.add({"noise": 1}) == 6
    )


def solve_afresh(folder):
    return cbr.Reasoner(cbr.CaseBase.open(folder)).retrieve(PROBLEM)


def test_a_new_process_starts_from_the_cache_and_replays_the_rest(stored, monkeypatch):
    solve_afresh(stored)
    case_id, read, reread = cbr.CaseBase.open(stored).add(PROBLEM | {"species": "New"}), [], Mirror._read
    monkeypatch.setattr(Cover, "build", None)
    monkeypatch.setattr(Mirror, "_read", lambda self, ids: read.extend(ids) or reread(self, ids))
    assert solve_afresh(stored)[0].id == case_id and read == [case_id]


@pytest.mark.parametrize("name", ["offsets", "columns", "index-cover"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-999] + bytes(x ^ 1 for x in data[-999:]),
    ],
)
def test_a_damaged_cache_is_rebuilt(stored, name, damage):
    expected, path = solve_afresh(stored), stored / "cache" / name
    path.write_bytes(damage(path.read_bytes()))
    assert solve_afresh(stored) == expected


def test_a_cache_from_another_history_is_not_trusted(stored, tmp_path):
    other = shutil.copytree(stored, tmp_path / "other")
    for folder, island in ((stored, "Ross"), (other, "Elephant")):
        cbr.CaseBase.open(folder).add_many(
            [{"island": island, "bill_length_mm": 44, "species": island}] * 250
        )
        solve_afresh(folder)
    shutil.copy(other / "cache" / "index-cover", stored / "cache")
    assert cbr.Reasoner(cbr.CaseBase.open(stored)).solve({"island": "Ross"}).solution == {"species": "Ross"}
    shutil.copytree(other / "cache", stored / "cache", dirs_exist_ok=True)
    assert cbr.Reasoner(cbr.CaseBase.open(stored)).solve({"island": "Ross"}).solution == {"species": "Ross"}


def test_purge_erases_a_case_from_every_file(stored):
    cases = cbr.CaseBase.open(stored)
    secret = cases.add({"island": "Confidential", "species": "Adelie"})
    shutil.rmtree(stored / "cache")
    bystander = cbr.Reasoner(cbr.CaseBase.open(stored))
    bystander.retrieve(PROBLEM)
    cases.remove(secret)
    cases.remove(secret, purge=True)
    bystander.cases.add_many([PROBLEM] * 300)  # which makes it save its columns
    bystander.retrieve(PROBLEM)
    assert not [path for path in stored.rglob("*") if path.is_file() and b"onfidential" in path.read_bytes()]


def test_an_edit_to_the_model_takes_effect_at_the_next_query(stored):
    reasoner, model = cbr.Reasoner(cbr.CaseBase.open(stored)), stored / "model.toml"
    assert len(reasoner.retrieve(PROBLEM)) == 5
    good = model.read_text()
    model.write_text(good + "[retrieve\n")
    with pytest.raises(cbr.ModelError):
        reasoner.retrieve(PROBLEM)
    model.write_text("\ufeff" + good + "[retrieve]\nk = 2\n", encoding="utf-8", newline="\r\n")
    assert len(reasoner.retrieve(PROBLEM)) == 2


def test_a_long_journal_folds_itself(tmp_path):
    cases = cbr.CaseBase.create(tmp_path / "b", types={"note": "text"})
    for number in range(30):
        cases.add({"note": str(number) * 50_000})
    assert (tmp_path / "b" / "journal.jsonl").stat().st_size < 1.2e6 and len(
        cbr.CaseBase.open(tmp_path / "b")
    ) == 30
