"""Stop a writer at each step of a change, and fail each step in turn."""

import errno
import io
import itertools
import os
import shutil

import pytest

import cbr

ROWS = [{"x": number, "note": f"case {number}", "y": "ab"[number % 2]} for number in range(6)]
CHANGES = {
    "add": lambda cases: cases.add({"x": 9, "y": "c"}),
    "update": lambda cases: cases.update(1, {"x": 9, "y": "c"}),
    "remove": lambda cases: cases.remove([1, 2]),
    "small import": lambda cases: cases.add_many(ROWS),
    "large import": lambda cases: cases.add_many([{"x": 1, "note": "n" * 400_000}] * 3),
    "fold after add": lambda cases: cases.add({"x": 1, "note": "n" * 999_000}),
    "compact": lambda cases: cases.compact(),
    "purge": lambda cases: cases.remove(2, purge=True),
    "rename": lambda cases: cbr.rename_attribute(cases, "x", "z"),
}


class Steps:
    """Counts the calls that change the disk. At one of them, it writes only half and then calls ``stop``."""

    def __init__(self, patch, at, stop):
        self.count, self._at, self._stop = 0, at, stop
        for name in ("fsync", "replace", "unlink", "ftruncate"):
            patch.setattr(os, name, self._around(getattr(os, name)))
        write, steps = os.write, self

        class File(io.FileIO):
            def write(self, data):
                steps._step(lambda: write(self.fileno(), data[: len(data) // 2]))
                return super().write(data)

        def counted_write(descriptor, data):
            self._step(lambda: write(descriptor, data[: len(data) // 2]))
            return write(descriptor, data)

        patch.setattr(os, "write", counted_write)
        patch.setattr(io, "FileIO", File)

    def _step(self, half=lambda: None):
        self.count += 1
        if self.count == self._at:
            half()
            self._stop()

    def _around(self, function):
        return lambda *arguments, **keywords: self._step() or function(*arguments, **keywords)


def content(folder):
    cases = cbr.CaseBase.open(folder)
    return {case.id: dict(case) for case in cases}, {case.id: dict(case) for case in cases.retired()}


@pytest.fixture(params=CHANGES)
def scene(request, tmp_path):
    """A change, a maker of folders with acknowledged changes in the journal, and the states before and after."""
    cases = cbr.CaseBase.create(tmp_path / "start", ROWS[:4], solution="y")
    cases.add(ROWS[4] | {"note": "n" * 60_000})
    cases.remove(3)
    copies = (shutil.copytree(tmp_path / "start", tmp_path / str(number)) for number in itertools.count())
    CHANGES[request.param](cbr.CaseBase.open(finished := next(copies)))
    return CHANGES[request.param], copies, content(tmp_path / "start"), content(finished)


def still_works(cases):
    case_id = cases.add({"note": "afterwards"})
    cases.compact()
    return cbr.CaseBase.open(cases.path)[case_id]["note"] == "afterwards"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_writer_killed_at_any_step_leaves_the_change_whole_or_absent(scene):
    change, copies, before, after = scene
    if change in (CHANGES["small import"], CHANGES["large import"]):
        change = without_the_reader(change, next(copies))
    for step in itertools.count(1):
        folder = next(copies)
        cases = cbr.CaseBase.open(folder)
        if not (child := os.fork()):
            try:
                Steps(pytest.MonkeyPatch(), step, lambda: os._exit(9))
                change(cases)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        assert content(folder) in ((after,) if status == 0 else (before, after))
        assert still_works(cases)
        if status == 0:
            break
    assert step > 2


def without_the_reader(change, folder):
    """Polars' threads do not survive a fork, so the child gets the rows already read."""
    from casebase.files.read import read_table

    sources, cases = [], cbr.CaseBase.open(folder)
    change(type("Spy", (), {"add_many": staticmethod(sources.append)}))
    table = read_table(sources[0], cases.schema)
    return lambda cases: cases.add_many(table)


def test_a_full_disk_at_any_step_loses_nothing_that_was_acknowledged(scene):
    change, copies, before, after = scene

    def disk_full():
        raise OSError(errno.ENOSPC, "No space left on device")

    for step in itertools.count(1):
        folder = next(copies)
        cases, allowed = cbr.CaseBase.open(folder), (after,)
        with pytest.MonkeyPatch.context() as patch:
            steps = Steps(patch, step, disk_full)
            try:
                change(cases)
            except cbr.StoreError as error:
                assert "No space left" in str(error)
                allowed = (before, after)
        assert content(folder) in allowed
        assert {case.id: dict(case) for case in cases} == content(folder)[0]
        assert still_works(cases)
        if steps.count < step:
            break
    assert step > 2


def test_a_change_is_acknowledged_only_after_its_fsync(tmp_path, monkeypatch):
    cases, synced, fsync = cbr.CaseBase.create(tmp_path / "b", ROWS), [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, os.fstat(fd).st_size)) or fsync(fd)
    )
    cases.add(ROWS[0])
    journal = (tmp_path / "b" / "journal.jsonl").stat()
    assert synced[-1] == (journal.st_ino, journal.st_size)
    synced.clear()
    cases.compact()
    assert [inode for inode, _ in synced[:2]] == [
        (tmp_path / "b" / "cases.json").stat().st_ino,
        (tmp_path / "b").stat().st_ino,
    ]
