"""Other users, macOS and Windows. The two systems are mocked."""

import errno
import os
import stat
from pathlib import Path

import pytest

import cbr
from casebase import durable
from casebase.store import held

fcntl = pytest.importorskip("fcntl")
PROBLEM = {"bill_length_mm": 44, "island": "Dream"}
OWNER = 54321


def use_every_file(folder):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(folder))
    reasoner.cases.remove(1, purge=True)
    cbr.rename_attribute(reasoner.cases, "sex", "gender")
    reasoner.retain(PROBLEM | {"species": "King"})
    assert reasoner.solve(PROBLEM).solution == {"species": "King"}


def keep_only_the_cases_and_the_model(folder):
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.name not in ("cases.json", "model.toml"):
            path.rmdir() if path.is_dir() else path.unlink()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize(
    "use", [use_every_file, lambda folder: cbr.Reasoner(cbr.CaseBase.open(folder)).warm_up()]
)
def test_what_root_makes_in_another_users_base_belongs_to_that_user(stored, use):
    keep_only_the_cases_and_the_model(stored)
    for path in (stored, *stored.iterdir()):
        os.chown(path, OWNER, OWNER)
    use(stored)
    assert (stored / "cache" / "index-cover").exists()
    cbr.CaseBase.open(stored).backup(stored.parent / "backup")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in stored.parent.rglob("*")} == {(OWNER, OWNER)}


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o600, 0o700), (0o660, 0o770)])
def test_new_files_and_backups_are_as_private_or_as_shared_as_the_base(
    stored, tmp_path, file_mode, folder_mode
):
    keep_only_the_cases_and_the_model(stored)
    for path in (stored, *stored.iterdir()):
        path.chmod(folder_mode if path.is_dir() else file_mode)
    use_every_file(stored)
    cbr.CaseBase.open(stored).backup(tmp_path / "backup")
    for path in tmp_path.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (folder_mode if path.is_dir() else file_mode), path


@pytest.mark.parametrize("supported", [True, False])
def test_on_macos_the_drive_is_flushed(stored, monkeypatch, supported):
    calls = []

    def control(descriptor, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append((command, os.fstat(descriptor).st_ino))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append(("fsync", os.fstat(descriptor).st_ino)))
    cbr.CaseBase.open(stored).add(PROBLEM)
    assert calls[-1] == (51 if supported else "fsync", (stored / "journal.jsonl").stat().st_ino)


@pytest.fixture
def windows(monkeypatch):
    """No file that is open or mapped can be deleted or replaced, and no folder can be replaced."""
    if not Path("/proc/self/maps").exists():
        pytest.skip("the mock needs Linux")

    def refusing(function):
        def call(*paths, **options):
            in_use = Path("/proc/self/maps").read_text().split()
            in_use += [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
            if {os.path.realpath(path) for path in paths} & set(in_use) or Path(paths[-1]).is_dir():
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return function(*paths, **options)

        return call

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(durable, "WINDOWS", True)
    monkeypatch.setattr(durable, "_PATIENCE", 1)
    monkeypatch.setattr(held, "SMALL", 0)


def test_on_windows_a_second_handle_stops_no_purge_or_compaction(stored, windows):
    cbr.Reasoner(cbr.CaseBase.open(stored)).warm_up()
    bystander = cbr.Reasoner(cbr.CaseBase.open(stored))
    bystander.solve(PROBLEM)
    use_every_file(stored)
    cbr.CaseBase.open(stored).compact()
    assert bystander.solve(PROBLEM).solution == {"species": "King"} and 1 not in bystander.cases


def test_on_windows_a_backup_goes_into_an_empty_folder_or_a_new_one(stored, tmp_path, windows):
    (tmp_path / "empty").mkdir()
    for name in ("empty", "new"):
        cbr.CaseBase.open(stored).backup(tmp_path / name)
        assert len(cbr.CaseBase.open(tmp_path / name)) == 344


def test_on_windows_a_writer_waits_for_a_file_that_someone_is_reading(stored, windows, monkeypatch):
    cases = cbr.CaseBase.open(stored)
    with (stored / "cases.json").open("rb") as file:
        monkeypatch.setattr(durable.time, "sleep", lambda _: file.close())
        cases.remove(1, purge=True)
    assert len(cbr.CaseBase.open(stored)) == 343
