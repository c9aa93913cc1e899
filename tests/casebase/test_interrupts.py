"""Ctrl-C at each point of a write and of a query."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import cbr
from tests.interrupts import interrupted

ROWS = [
    {
        "size": n % 7,
        "signs": {"drip", f"sign{n % 4}"},
        "note": f"pump {n} leaks",
        "at": (n, n),
        "y": "ab"[n % 2],
    }
    for n in range(40)
]
TYPES = {"note": "text", "at": "place"}


def can_write_at_once(cases):
    with cases.store.transaction(wait=0):
        return True


def in_a_transaction(cases):
    with cases.transaction():
        cases.add(ROWS[0])
        cases.remove(1)


@pytest.mark.parametrize(
    ("write", "after"),
    [
        (lambda cases: cases.add(ROWS[0]), [1, 2, 3]),
        (in_a_transaction, [2, 3]),
        (lambda cases: cases.remove(1, purge=True), [2]),
    ],
    ids=["add", "transaction", "purge"],
)
def test_an_interrupted_write_is_whole_or_absent_and_lets_go_of_every_lock(tmp_path, write, after):
    folder, start = tmp_path / "b", tmp_path / "start"
    cbr.CaseBase.create(start, ROWS[:2], solution="y", types=TYPES).close()
    with ThreadPoolExecutor(1) as another_thread:
        for point in itertools.count(1):
            shutil.copytree(start, folder, dirs_exist_ok=True)
            cases = cbr.CaseBase.open(folder)
            interrupt = interrupted(lambda cases=cases: write(cases), point)
            other = cbr.CaseBase.open(folder)
            assert cases.ids() == other.ids() and other.ids() in ([[1, 2], after] if interrupt else [after])
            assert can_write_at_once(other) and another_thread.submit(can_write_at_once, cases).result()
            assert cases.add(ROWS[5]) in other, "the next write joined a transaction that had been left open"
            if not interrupt:
                break
    assert point > 100


@pytest.mark.parametrize("retriever", ["cover", "cover-route"])
def test_a_query_interrupted_while_it_catches_up_leaves_nothing_half_done(retriever):
    start = cbr.CaseBase.in_memory(ROWS, solution="y", types=TYPES)
    for point in itertools.count(1, 7):
        cases = start.fork()
        reasoner = cbr.Reasoner(cases, retriever)
        reasoner.solve(ROWS[0])
        new = {
            "size": 50 + point,
            "signs": {f"new{point}"},
            "note": f"valve{point} sticks",
            "at": (1, point % 90),
        }
        case_id = cases.add(new | {"y": "c"})
        interrupt = interrupted(lambda reasoner=reasoner, new=new: reasoner.solve(new), point)
        fresh = cbr.Reasoner(cases.fork(reread=True), retriever)
        assert reasoner.retrieve(new)[0].id == case_id
        assert reasoner.solve(new).matches == fresh.solve(new).matches
        if not interrupt:
            break
    assert point > 300


def test_a_function_that_fails_once_does_not_leave_its_values_half_taken_in():
    calls = []

    def embed(texts):
        calls.append(texts)
        if len(calls) == 3:
            raise ConnectionError
        return [[len(text), 1.0] for text in texts]

    cases = cbr.CaseBase.in_memory([{"note": "a"}, {"note": "bb"}])
    reasoner = cbr.Reasoner(cases, measures={"note": cbr.Cosine(embed)})
    reasoner.retrieve({"note": "a"})
    cases.add({"note": "cccc"})
    with pytest.raises(ConnectionError):
        reasoner.retrieve({"note": "dddd"})
    assert [match.id for match in reasoner.retrieve({"note": "dddd"})] == [3, 2, 1]
