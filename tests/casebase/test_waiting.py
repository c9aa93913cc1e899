"""Who waits for whom. Writers take turns, and readers wait for nobody."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import cbr
from casebase.columns import mirrors
from casebase.store import lock

PROBLEM = {"bill_length_mm": 44, "island": "Dream"}
HANG = 60  # seconds after which a call counts as stuck
ADDER = "import sys, cbr; print(cbr.CaseBase.open(sys.argv[1]).add({'island': 'Theirs'}))"


class Gate:
    """Stops the thread that calls `stop`, until the block of `holding` ends."""

    def __init__(self):
        self._reached, self._open = threading.Event(), threading.Event()

    def stop(self, *_):
        self._reached.set()
        assert self._open.wait(HANG)

    @contextmanager
    def holding(self, work):
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            try:
                assert self._reached.wait(HANG)
                yield future
                assert not future.done()
            finally:
                self._open.set()
            future.result()


@pytest.mark.skipif(os.name != "posix", reason="elsewhere an open file cannot be deleted")
def test_deleting_the_lock_file_lets_no_second_writer_in_and_the_one_that_waits_says_so(stored):
    cases = cbr.CaseBase.open(stored)
    with cases.transaction():
        assert cases.add({"island": "Ours"}) == 345
        (stored / "lock").unlink()
        other = subprocess.Popen(
            [sys.executable, "-c", ADDER, stored], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        assert "Waiting for another process" in other.stderr.readline()
    assert other.communicate()[0] == "346\n"
    assert [case["island"] for case in cases.get([345, 346])] == ["Ours", "Theirs"]


def test_a_writer_gives_up_at_its_limit(stored):
    gate, first, second = Gate(), cbr.CaseBase.open(stored), cbr.CaseBase.open(stored)
    with gate.holding(lambda: first.add_many(gate.stop() or PROBLEM for _ in range(1))):
        for handle in (first, second):
            with pytest.raises(cbr.StoreError, match="has been writing"), handle.store.transaction(wait=0.01):
                pass
    assert second.add(PROBLEM) == 346


def test_inside_a_transaction_a_second_handle_reads_and_is_refused_a_write_at_once(stored):
    cases = cbr.CaseBase.open(stored)
    with cases.transaction():
        cases.remove(1)
        with cbr.CaseBase.open(stored) as second:
            assert 1 in second and cbr.Reasoner(second).solve(PROBLEM).solution
            with pytest.raises(cbr.StoreError, match="this thread is inside a transaction"):
                second.add(PROBLEM)
    assert len(cbr.CaseBase.open(stored)) == 343


def test_a_transaction_sees_its_own_changes_and_nobody_else_does(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))

    def seen():
        return (
            len(reasoner.cases),
            reasoner.cases.ids("island=Ross"),
            reasoner.solve({"island": "Ross"}).novel,
        )

    with pytest.raises(RuntimeError), ThreadPoolExecutor(1) as other, reasoner.cases.transaction():
        reasoner.retain({"island": "Ross", "species": "Emperor"})
        assert seen() == (345, [345], False)
        assert other.submit(seen).result(HANG) == (344, [], True)
        assert seen() == (345, [345], False)
        raise RuntimeError
    assert seen() == (344, [], True)


def test_readers_do_not_wait_for_a_writers_fsync(stored, monkeypatch):
    gate, reasoner = Gate(), cbr.Reasoner(cbr.CaseBase.open(stored))
    reasoner.retain(PROBLEM | {"species": "King"})
    monkeypatch.setattr(os, "fsync", gate.stop)
    with gate.holding(lambda: reasoner.cases.remove(1)):
        for reader in (reasoner, cbr.Reasoner(cbr.CaseBase.open(stored))):
            assert reader.solve(PROBLEM).solution == {"species": "King"}


def slow_on(word, gate):
    return lambda query, case: gate.stop() or 0.0 if query == word else float(query == case)


def test_a_slow_query_holds_up_no_query_or_write_and_keeps_its_own_view(penguins):
    gate = Gate()
    reasoner = cbr.Reasoner(penguins, measures={"island": slow_on("slow", gate)})
    with gate.holding(lambda: reasoner.retrieve({"island": "slow"}, k=400)) as slow:
        assert reasoner.retrieve({"island": "Dream"})[0].similarity == 1
        for number in range(3):
            case_id = reasoner.retain({"island": f"isle {number}", "species": "King"})
            assert reasoner.retrieve({"island": f"isle {number}"})[0].id == case_id
        penguins.remove(1, purge=True)
        assert reasoner.retrieve({"island": "Torgersen"})[0].id == 2
    assert [match.case.id for match in slow.result()] == list(range(1, 345))
    assert reasoner.retrieve({"island": "isle 2"})[0].id == case_id


def test_a_spare_mirror_goes_when_it_has_lain_unused(penguins, monkeypatch):
    with penguins.mirror() as first:
        penguins.remove(1)
        with penguins.mirror() as spare:
            assert (first.columns.count, spare.columns.count) == (344, 343)
    monkeypatch.setattr(mirrors, "_SPARE_LIFE", -1)
    assert penguins.columns() is first.columns and len(penguins._mirrors._seats) == 1


def test_a_plug_in_is_asked_by_one_thread_at_a_time(penguins):
    class Counting:
        inside = most = 0
        add = remove = lambda self, ids: None

        def build(self, space):
            self.space = space

        def retrieve(self, queries):
            self.inside += 1
            hits = self.space.search(queries)
            self.most, self.inside = max(self.most, self.inside), self.inside - 1
            return hits

    reasoner = cbr.Reasoner(penguins, plug_in := Counting())

    def work(number):
        problem = {"island": f"isle {number}"}
        return reasoner.retain(problem | {"species": "King"}) == reasoner.retrieve(problem)[0].id

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(120)))
    assert plug_in.most == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_another_threads_transaction_reads_and_writes(stored):
    gate, reasoner = Gate(), cbr.Reasoner(cbr.CaseBase.open(stored))
    reasoner.warm_up()

    def write():
        with reasoner.cases.transaction():
            reasoner.cases.remove(1)
            gate.stop()

    child = multiprocessing.get_context("fork").Process(
        target=reasoner.retain, args=[PROBLEM | {"species": "King"}]
    )
    with gate.holding(write):
        child.start()
    child.join(HANG)
    child.kill()
    assert child.exitcode == 0 and reasoner.cases.ids() == list(range(2, 346)) and not lock._holders
