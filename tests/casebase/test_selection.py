"""Filters and sorts on ids and history, and plain dates against times."""

import random
from datetime import UTC, date, datetime, timedelta

import attrs
import orjson
import pytest

import cbr
from casebase.case import History
from casebase.columns.facts import facts_of

TIMES = ["2025-12-31T23:59:59.999999", "2026-01-01T00:00:00", "2026-01-01T15:30:00", "2026-01-02T00:00:00"]


def confirmed_at_each_time(cases, values):
    for number, time in enumerate(TIMES):
        cases.add(values, History(confirmed=f"{time}+00:00", corrected=number == 2))
    return cases


@pytest.fixture
def cases():
    """Cases 1 and 2 were imported, and 3 to 6 confirmed."""
    return confirmed_at_each_time(cbr.CaseBase.in_memory([{"size": 1.5}, {"size": 2.5}]), {"size": 2.5})


def listed(cases, where=None, **paging):
    return [case.id for case in cbr.page(cases, where, **paging).cases]


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("id=2", [2]),
        ("ID=2,5,99", [2, 5]),
        ("id=2..4", [2, 3, 4]),
        ({"id": {"not": [1, 2], "max": 4}}, [3, 4]),
        ("confirmed=", [1, 2]),
        ("added!=", [3, 4, 5, 6]),
        ("added>2020-01-01", [3, 4, 5, 6]),
        ("corrected=yes", [5]),
        ({"corrected": False}, [1, 2, 3, 4, 6]),
        (["edited=", "size>2", "cbr.id<4"], [2, 3]),
        (["size>9", "reason=any"], []),
    ],
)
def test_ids_and_history_can_be_filtered(cases, where, ids, tmp_path):
    assert cases.ids(where) == listed(cases, where) == ids
    assert cases.export(tmp_path / "some.csv", where) == len(ids)


@pytest.mark.parametrize(
    ("test", "places"),
    [
        ("=2026-01-01", [1, 2]),
        (">2026-01-01", [3]),
        (">=2026-01-01", [1, 2, 3]),
        ("<2026-01-01", [0]),
        ("<=2026-01-01", [0, 1, 2]),
        ("!=2026-01-01", [0, 3]),
        ("!=2026-01-01,2025-12-31", [3]),
        ("=2025-12-31..2026-01-01", [0, 1, 2]),
        ("=2026-01-01T00:00", [1]),
        (">2026-01-01T00:00", [2, 3]),
        ("=2026-01-01T15:30,2026-01-01,2026-01-01T00:00", [1, 2]),
    ],
)
def test_a_plain_date_stands_for_its_whole_day(test, places):
    cases = cbr.CaseBase.in_memory()
    for time in TIMES:
        cases.add({"seen": time}, History(confirmed=time))
    reasoner, ids = cbr.Reasoner(cases), [place + 1 for place in places]
    for name in ("seen", "confirmed"):
        assert cases.ids(name + test) == ids
        assert sorted(match.id for match in reasoner.retrieve({"seen": TIMES[0]}, where=name + test)) == ids


def test_ids_and_history_can_be_sorted_with_missing_values_last(cases):
    cases.update(3, {}, confirmed="2026-01-02T03:00:00+05:00")  # before midnight in UTC
    assert listed(cases, sort="-id") == [6, 5, 4, 3, 2, 1]
    assert listed(cases, sort="confirmed") == [4, 5, 3, 6, 1, 2]
    assert listed(cases, sort="-confirmed") == [6, 3, 5, 4, 1, 2]
    assert listed(cases, "id>3", sort="-corrected") == [5, 4, 6]


def test_a_column_keeps_its_name_and_a_prefix_reaches_the_id_and_history():
    cases = cbr.CaseBase.in_memory([{"id": 2, "confirmed": "no"}, {"id": 1, "confirmed": "yes"}])
    confirmed_at_each_time(cases, {"id": 0, "confirmed": "no"})
    assert (cases.ids("id=1"), cases.ids("cbr.id=1")) == ([2], [1])
    assert (cases.ids("confirmed=yes"), cases.ids("cbr.confirmed>2026-01-01")) == ([2], [6])
    assert (listed(cases, sort="-id")[0], listed(cases, sort="-cbr.id")[0]) == (1, 6)


def test_retired_cases_can_be_filtered_and_sorted(cases):
    cases.remove([1, 5], reason="wrong, it seems")
    cases.remove(6, reason="old")
    assert listed(cases, "size>2", retired=True) == [5, 6]
    assert listed(cases, "reason=wrong, it seems", sort="-id", retired=True) == [5, 1]
    assert listed(cases, "confirmed>=2026-01-01", sort="-batch", retired=True) == [6, 5]
    assert listed(cases, sort="reason", retired=True) == [6, 1, 5]
    assert cases.ids("retired>2020-01-01", with_retired=True) == [1, 5, 6]
    assert cases.ids("confirmed=2026-01-01", with_retired=True) == [4, 5]
    assert cases.ids("confirmed=2026-01-01") == [4]


def test_a_new_field_of_the_history_becomes_a_fact():
    @attrs.frozen(kw_only=True)
    class Longer(History):
        visits: int = 0
        trust: float | None = None
        tags: tuple[str, ...] = ()

    types = {fact.name: fact.type for fact in facts_of(Longer)}
    assert (types["visits"], types["trust"]) == ("number", "number")
    assert (types["edited"], types["reason"], types["corrected"]) == ("date", "category", "boolean")
    assert not types.keys() & {"tags", "sources", "proposed"}


def test_a_history_filter_parses_no_imported_case(stored, monkeypatch):
    with cbr.CaseBase.open(stored) as cases:
        cases.update(7, {"year": 2010})
        cases.columns()
        parsed, loads = [], orjson.loads
        monkeypatch.setattr(orjson, "loads", lambda data: parsed.append(data) or loads(data))
        assert cases.ids(["edited>2020-01-01"]) == [7] and cases.ids("confirmed!=") == []
        assert len(parsed) == 1


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("confirmd>2026-01-01", "did you mean 'confirmed'"),
        ("cbr.size=1", "unknown field 'cbr.size'.*cbr.id"),
        ("sources=1", "sources holds several values"),
        ("confirmed>soon", "confirmed: expected a date"),
        ("id=first", "id: expected a finite number"),
        ("reason>a", "a range needs a number or a date"),
    ],
)
def test_a_bad_filter_on_history_names_the_cause(cases, where, message):
    with pytest.raises(cbr.InputError, match=message):
        cases.ids(where)


@pytest.mark.parametrize("retriever", ["cover", "scan"])
def test_retrieval_filters_exactly_by_the_time_of_confirmation(retriever):
    rng, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    cases = cbr.CaseBase.in_memory(
        [{"x": rng.random(), "y": rng.choice("ab")} for _ in range(1500)], solution="y"
    )
    reasoner = cbr.Reasoner(cases, retriever)
    for _ in range(2):  # before the index is built, and after
        for case_id in rng.sample(range(1, 1501), 300):
            moment = start + timedelta(days=rng.randrange(5), microseconds=rng.choice([-1, 0, 1, 10**10]))
            cases.update(case_id, {}, confirmed=moment.isoformat())
        everything = [match.id for match in reasoner.retrieve({"x": 0.4}, k=1500)]
        for wanted in (None, {"not": None}, date(2026, 1, 3), {"above": start}, {"below": "2026-01-02"}):
            passing = set(cases.ids({"confirmed": wanted}))
            found = reasoner.retrieve({"x": 0.4}, k=9, where={"confirmed": wanted})
            assert [match.id for match in found] == [i for i in everything if i in passing][:9]


def test_retrieval_says_where_other_history_filters_work(cases):
    with pytest.raises(cbr.InputError, match="A filter on id works in list, remove and export"):
        cbr.Reasoner(cases).retrieve({"size": 2}, where="id=2")
