"""Several threads and processes on one case base."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import cbr

RETAINER = """
import json, pathlib, sys, cbr
reasoner = cbr.Reasoner(cbr.CaseBase.open(sys.argv[1]))
rows = [{"island": sys.argv[2], "body_mass_g": n, "species": "Adelie"} for n in range(1000)]
pathlib.Path(sys.argv[3]).write_text(json.dumps([reasoner.retain(row) for row in rows]))
"""


def test_four_processes_retain_while_a_fifth_compacts_and_backs_up(stored, tmp_path):
    watcher = cbr.Reasoner(cbr.CaseBase.open(stored))
    watcher.retain({"island": "first", "species": "Adelie"})
    watcher.retrieve({"island": "first"})  # compiles what the writers need
    writers = [
        subprocess.Popen([sys.executable, "-c", RETAINER, stored, f"writer {n}", tmp_path / f"ids{n}"])
        for n in range(4)
    ]
    rounds = 0
    while any(writer.poll() is None for writer in writers):
        watcher.cases.compact()
        rounds += 1
        if rounds % 20 == 0:
            watcher.cases.backup(tmp_path / f"backup{rounds}")
            ids = cbr.CaseBase.open(tmp_path / f"backup{rounds}").ids()
            assert ids == list(range(1, len(ids) + 1))
        with suppress(subprocess.TimeoutExpired):
            writers[rounds % 4].wait(0.05)
    acknowledged = [json.loads((tmp_path / f"ids{n}").read_text()) for n in range(4)]
    assert rounds > 2 and sorted(i for ids in acknowledged for i in ids) == list(range(346, 4346))
    cases = cbr.CaseBase.open(stored)
    for number, ids in enumerate(acknowledged):
        assert [(case["island"], case["body_mass_g"]) for case in cases.get(ids)] == [
            (f"writer {number}", n) for n in range(1000)
        ]
        assert watcher.retrieve({"island": f"writer {number}", "body_mass_g": 999})[0].id == ids[-1]


def test_threads_share_handles_and_a_duplicate_is_stored_once(stored):
    reasoners = [cbr.Reasoner(cbr.CaseBase.open(stored)) for _ in range(2)]

    def work(number):
        problem = {"island": "Ross", "body_mass_g": number // 2}
        case_id = reasoners[number % 2].retain(problem | {"species": "Emperor"})
        assert reasoners[1 - number % 2].retrieve(problem)[0].id == case_id
        return case_id

    with ThreadPoolExecutor(6) as pool:
        ids = list(pool.map(work, range(300)))
    assert ids[::2] == ids[1::2] and len(reasoners[0].cases) == 344 + 150


def test_a_second_handle_sees_every_change_across_compactions(stored):
    first, second = cbr.CaseBase.open(stored), cbr.CaseBase.open(stored)
    first.remove(1)
    first.compact()
    first.update(2, {"year": 1999})
    first.compact()
    assert second.add({"year": 2000}) == 345
    assert 1 not in second and second[2]["year"] == 1999 and 345 in first


def test_a_read_only_folder_can_be_queried(stored, monkeypatch):
    case_id = cbr.CaseBase.open(stored).add({"island": "Ross", "species": "Emperor"})
    before = {path: path.stat().st_mtime_ns for path in stored.rglob("*")}
    real = os.open

    def refuse(path, flags, *rest, **keywords):  # permissions would not stop root
        if flags & (os.O_WRONLY | os.O_RDWR) and str(stored) in str(path):
            raise OSError(errno.EROFS, "Read-only file system")
        return real(path, flags, *rest, **keywords)

    monkeypatch.setattr(os, "open", refuse)
    with cbr.CaseBase.open(stored) as cases:
        assert cbr.Reasoner(cases).retrieve({"island": "Ross"})[0].id == case_id
        with pytest.raises(cbr.StoreError, match="Read-only"):
            cases.add({"year": 1})
    assert {path: path.stat().st_mtime_ns for path in stored.rglob("*")} == before
