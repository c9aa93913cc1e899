"""Retains that arrive together share an fsync, and are still changes of their own."""

import asyncio
import errno

import httpx
import pytest

import cbr
from casebase import durable
from tests.cbr.serving import PROBLEM, app_for


def penguin(number):
    return PROBLEM | {"body_mass_g": 3000 + number, "species": "King"}


def posted_together(stored, bodies):
    async def post_all():
        transport = httpx.ASGITransport(app_for(stored))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return await asyncio.gather(*(client.post("/api/cases", json=body) for body in bodies))

    return asyncio.run(post_all())


@pytest.fixture
def appends(monkeypatch):
    """The bytes of each durable append."""
    written, append = [], durable.append
    monkeypatch.setattr(durable, "append", lambda *given: written.append(given[2]) or append(*given))
    return written


def test_each_has_its_own_number_and_only_the_last_can_be_undone(stored, appends):
    answers = [each.json() for each in posted_together(stored, [*map(penguin, range(20)), penguin(0)])]
    assert len(appends) < 10
    changes = [answer["retention"]["change"] for answer in answers]
    assert changes == list(range(changes[0], changes[0] + 21))
    cases = cbr.CaseBase.open(stored)
    assert [cases[answer["id"]]["body_mass_g"] for answer in answers] == [*range(3000, 3020), 3000]
    assert cases[answers[0]["id"]].history.confirmations == 2
    with pytest.raises(cbr.UndoError):
        cases.undo(changes[-2])
    assert cases.undo(changes[-1]).confirmed == [answers[0]["id"]]
    assert len(cases) == 364


def test_a_mistake_in_one_stops_no_other(stored):
    answers = posted_together(stored, [penguin(1), penguin(2) | {"year": "soon"}, penguin(3)])
    assert [answer.status_code for answer in answers] == [201, 422, 201]
    assert len(cbr.CaseBase.open(stored)) == 346


def test_a_full_disk_refuses_them_all_and_keeps_none(stored, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    cbr.CaseBase.open(stored).add(penguin(99))
    with monkeypatch.context() as patch:
        patch.setattr(durable, "sync", full)
        answers = posted_together(stored, map(penguin, range(5)))
    assert {answer.status_code for answer in answers} == {503}
    assert len(cbr.CaseBase.open(stored)) == 345


def test_a_power_cut_that_keeps_only_the_end_of_their_write_loses_nothing_earlier(stored):
    cases = cbr.CaseBase.open(stored)
    cases.add(penguin(0))
    with cases.transaction() as transaction:
        for number in (1, 2, 3):
            cases.add(penguin(number))
            transaction.end_change()
    journal = stored / "journal.jsonl"
    earlier, first, *rest = journal.read_bytes().splitlines(keepends=True)
    assert len(cbr.CaseBase.open(stored)) == 348
    journal.write_bytes(b"".join([earlier, bytes(40), first[40:], *rest]))
    reopened = cbr.CaseBase.open(stored)
    assert len(reopened) == 345
    reopened.add(penguin(4))
    assert len(cbr.CaseBase.open(stored)) == 346 and rest[-1] in (stored / "journal.torn").read_bytes()
