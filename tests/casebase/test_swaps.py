"""Other programs replace the files: git, cp, mv, and editors."""

import os
import shutil
import subprocess

import pytest
import tinydb
from click.testing import CliRunner

import cbr
from casebase.store import held, watch
from cbr.cli import main
from tests.shared_data import PENGUINS, ROOT

PROBLEM = {"bill_length_mm": 44, "island": "Dream"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """A large snapshot is read a document at a time, and a small one at once."""
    if request.param == "large":
        monkeypatch.setattr(held, "SMALL", 0)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "state")


def copy_over(source, target):
    """As ``cp -r source/. target/``, which rewrites each file in place."""
    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)


def listing(cases):
    return {case.id: dict(case) for case in cases}


def fresh_answer(folder):
    return cbr.Reasoner(cbr.CaseBase.open(folder)).solve(PROBLEM).to_json()


@needs_git
def test_a_handle_follows_a_checkout_between_branches_whose_journals_differ(stored):
    git(stored, "init", "-b", "main")
    commit(stored)
    for branch, islands in (("one", ["Aaa"]), ("two", ["Bbb", "Ccc"])):
        git(stored, "checkout", "-b", branch, "main")
        for island in islands:
            cbr.CaseBase.open(stored).add(PROBLEM | {"island": island, "species": "King"})
        commit(stored)
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    for branch, count in (("one", 345), ("two", 346), ("main", 344), ("one", 345), ("two", 346)):
        git(stored, "checkout", branch)
        assert listing(reasoner.cases) == listing(cbr.CaseBase.open(stored)) and len(reasoner.cases) == count
        assert reasoner.solve(PROBLEM).to_json()["matches"] == fresh_answer(stored)["matches"]
        assert git(stored, "status", "--short") == "", "queries left files that git would commit"
    reasoner.cases.compact()
    assert [case["island"] for case in cbr.CaseBase.open(stored).get([345, 346])] == ["Bbb", "Ccc"]


@needs_git
@pytest.mark.parametrize(("theirs", "ours"), [(1, 1), (1, 2), (2, 1)])
def test_a_merge_that_git_finds_clean_loses_no_case(stored, tmp_path, theirs, ours):
    git(stored, "init", "-b", "main")
    commit(stored)
    git(stored, "checkout", "-b", "other")
    with cbr.CaseBase.open(stored) as cases:  # closing folds them, so this branch leaves the journal alone
        for _ in range(theirs):
            cases.add({"island": "Theirs"})
    commit(stored)
    git(stored, "checkout", "main")
    cases = cbr.CaseBase.open(stored)
    for _ in range(ours):
        cases.add({"island": "Ours"})
    git(stored, "merge", "other")
    for call in (cases.ids, lambda: cbr.CaseBase.open(stored)):
        with pytest.raises(cbr.DamagedStoreError, match="another copy.*--salvage"):
            call()
    cbr.salvage(stored, tmp_path / "both")
    both = cbr.CaseBase.open(tmp_path / "both")
    assert (len(both.ids("island=Theirs")), len(both.ids("island=Ours"))) == (theirs, ours)


def test_an_old_journal_whose_changes_are_all_in_the_snapshot_does_no_harm(stored):
    cases = cbr.CaseBase.open(stored)
    cases.add({"island": "First"})
    journal = (stored / "journal.jsonl").read_bytes()
    cases.add({"island": "Second"})
    cases.compact()
    (stored / "journal.jsonl").write_bytes(journal)
    assert cases.add({"island": "Third"}) == 347 == len(cbr.CaseBase.open(stored))


def test_a_backup_cannot_go_inside_its_base(stored):
    with pytest.raises(cbr.InputError, match="inside the case base"):
        cbr.CaseBase.open(stored).backup(stored / "copy")


@pytest.mark.parametrize("further", [[], ["Ddd"]], ids=["same size", "longer"])
def test_a_journal_that_differs_only_before_its_last_record_is_no_append(stored, tmp_path, further):
    sibling = shutil.copytree(stored, tmp_path / "sibling")
    cases = cbr.CaseBase.open(stored)
    for handle, islands in ((cases, ["Aaa", "Zzz"]), (cbr.CaseBase.open(sibling), ["Bbb", "Zzz", *further])):
        for island in islands:
            handle.add_many([{"island": island}])
    times = (stored / "journal.jsonl").stat()
    shutil.copyfile(sibling / "journal.jsonl", stored / "journal.jsonl")
    os.utime(stored / "journal.jsonl", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert cases[345]["island"] == "Bbb" and len(cases) == 346 + len(further)


def test_a_rewrite_is_noticed_where_file_times_are_too_coarse_to_show_it(stored, monkeypatch):
    status, now = watch._status, (stored / "model.toml").stat().st_mtime_ns // 10**9 * 10**9
    monkeypatch.setattr(watch, "_status", lambda path: (*status(path)[:2], now, now))
    monkeypatch.setattr(watch.time, "time_ns", lambda: now + 10**9)
    model = (stored / "model.toml").read_text()
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    for k in (2, 3):
        (stored / "model.toml").write_text(f"{model}\n[retrieve]\nk = {k}\n")
        assert len(reasoner.retrieve(PROBLEM)) == k


def test_an_idle_reasoner_gives_the_answers_of_a_copy_that_was_put_over_its_folder(
    stored, tmp_path, any_size
):
    other = tmp_path / "other"
    with cbr.CaseBase.create(other, [PROBLEM | {"species": "King"}], solution="species") as cases:
        cbr.Reasoner(cases).warm_up()
    fresh_answer(stored)
    reasoner, original = (
        cbr.Reasoner(cbr.CaseBase.open(stored)),
        shutil.copytree(stored, tmp_path / "original"),
    )
    before = reasoner.solve(PROBLEM).to_json()
    copy_over(other, stored)
    assert reasoner.solve(PROBLEM).to_json() == fresh_answer(other)
    copy_over(original, stored)
    assert reasoner.solve(PROBLEM).to_json() == before


def test_a_fork_keeps_its_cases_when_stock_tinydb_rewrites_the_file(stored, any_size):
    cases = cbr.CaseBase.open(stored)
    fork, expected = cases.fork(), fresh_answer(stored)
    with tinydb.TinyDB(stored / "cases.json") as database:
        database.table("cases").remove(doc_ids=list(range(2, 345)))
    assert cbr.Reasoner(fork).solve(PROBLEM).to_json() == expected and len(cases) == 1


@pytest.mark.skipif(os.name != "posix", reason="elsewhere every snapshot is read at once")
def test_a_large_snapshot_that_is_overwritten_during_a_read_gives_an_error_and_no_wrong_case(
    stored, monkeypatch
):
    monkeypatch.setattr(held, "SMALL", 0)
    contents = cbr.CaseBase.open(stored).store.current()
    (stored / "cases.json").write_bytes((stored / "cases.json").read_bytes().replace(b"Adelie", b"Gentoo"))
    with pytest.raises(cbr.StoreError, match="overwrote"):
        contents.entry(1)


def test_a_backup_copied_over_its_base_restores_it(stored, tmp_path, any_size):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    reasoner.cases.backup(tmp_path / "monday")
    before = reasoner.solve(PROBLEM).to_json()
    reasoner.cases.remove(range(1, 200), purge=True)
    reasoner.retain(PROBLEM | {"species": "King"})
    copy_over(tmp_path / "monday", stored)
    assert reasoner.solve(PROBLEM).to_json() == fresh_answer(stored) == before
    assert reasoner.retain(PROBLEM | {"species": "King"}) == 345


@pytest.mark.parametrize("journal", [False, True])
def test_an_older_snapshot_is_refused_until_the_named_command_accepts_it(stored, journal):
    older, cases = (stored / "cases.json").read_bytes(), cbr.CaseBase.open(stored)
    cases.add({"island": "Folded"})
    cases.compact()
    if journal:
        cases.add({"island": "Journalled"})
    (stored / "cases.json").write_bytes(older)
    with pytest.raises(cbr.DamagedStoreError, match="older copy.* run: cbr accept-older"):
        len(cases)
    assert "Accepted the older copy" in CliRunner().invoke(main, ["accept-older", str(stored)]).stdout
    assert len(cases) == 344 and cases.add({"year": 1}) == 345 and not cbr.accept_older(stored)
    assert not journal or b"Journalled" in (stored / "journal.torn").read_bytes()


def test_a_journal_is_not_applied_to_a_siblings_snapshot(stored, tmp_path):
    sibling = shutil.copytree(stored, tmp_path / "sibling")
    for folder, count in ((stored, 1), (sibling, 2)):
        with cbr.CaseBase.open(folder) as cases:
            cases.add_many([{"island": folder.name}] * count)
    cbr.CaseBase.open(stored).add({"island": "takes the id 346"})
    shutil.copyfile(sibling / "cases.json", stored / "cases.json")
    with pytest.raises(cbr.DamagedStoreError, match="another copy"):
        cbr.CaseBase.open(stored)


def test_a_folder_that_was_moved_away_is_not_made_again(stored, tmp_path):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    before = reasoner.solve(PROBLEM).solution
    stored.rename(tmp_path / "away")
    for call in (
        lambda: reasoner.solve(PROBLEM),
        lambda: reasoner.cases.add(PROBLEM),
        reasoner.cases.compact,
    ):
        with pytest.raises(cbr.StoreError, match="moved or deleted"):
            call()
    assert not stored.exists()
    (tmp_path / "away").rename(stored)
    assert reasoner.solve(PROBLEM).solution == before


def test_a_write_is_refused_if_the_folder_is_swapped_during_its_transaction(stored, tmp_path):
    sibling = shutil.copytree(stored, tmp_path / "sibling")
    cbr.CaseBase.open(sibling).add({"island": "Theirs"})
    cases = cbr.CaseBase.open(stored)
    with pytest.raises(cbr.StoreError, match="during this write"), cases.transaction():
        cases.add({"island": "Ours"})
        copy_over(sibling, stored)
    assert cases[345]["island"] == "Theirs"


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n",
        lambda data: b"\xef\xbb\xbf" + data,
    ],
    ids=["crlf", "no last line break", "blank lines", "byte-order mark"],
)
@pytest.mark.parametrize("names", [["journal.jsonl"], ["journal.jsonl", "cases.json", "model.toml"]])
def test_files_whose_line_ends_were_changed_open_whole_and_take_more(tmp_path, resave, names):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "format1.cbr", tmp_path / "b")
    cases = cbr.CaseBase.open(folder)
    before = listing(cases)
    for name in names:
        (folder / name).write_bytes(resave((folder / name).read_bytes()))
    assert listing(cases) == listing(cbr.CaseBase.open(folder)) == before
    assert cases.add({"noise": 1}) == 6 and cbr.CaseBase.open(folder).ids() == [1, 3, 5, 6]


@needs_git
def test_git_leaves_the_checksummed_files_alone(stored, tmp_path):
    cbr.CaseBase.open(stored).add(PROBLEM | {"species": "King"})
    fresh_answer(stored)
    git(stored, "init")
    commit(stored)
    git(tmp_path, "-c", "core.autocrlf=true", "clone", stored, "clone")
    for name in ("cases.json", "journal.jsonl"):
        assert (tmp_path / "clone" / name).read_bytes() == (stored / name).read_bytes()
    assert (
        not (tmp_path / "clone" / "cache").exists() and cbr.check(cbr.CaseBase.open(tmp_path / "clone")) == []
    )


def test_init_fills_the_empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    inode = tmp_path.stat().st_ino
    assert CliRunner().invoke(main, ["init", ".", str(PENGUINS), "--solution", "specie"]).exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == [".git"]
    assert CliRunner().invoke(main, ["init", ".", str(PENGUINS), "--solution", "species"]).exit_code == 0
    assert tmp_path.stat().st_ino == inode and len(cbr.CaseBase.open(".")) == 344
