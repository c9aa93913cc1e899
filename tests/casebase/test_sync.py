"""Keys, and keeping a case base in step with a source."""

import itertools
import shutil
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from tests.interrupts import interrupted


def ticket(number, size=1.5, team="hw", **more):
    return {"ticket": f"T-{number}", "size": size, "team": team, **more}


MONDAY = [ticket(1), ticket(2, 2.5), ticket(3, 9, "id")]


@pytest.fixture
def cases(tmp_path):
    with cbr.CaseBase.create(tmp_path / "desk", MONDAY, solution="team", key="ticket") as made:
        yield made


def test_it_adds_updates_and_leaves_the_rest(cases):
    synced = cases.sync([ticket(4, 5), ticket(3, 9, "net"), ticket(1)], key="ticket")
    assert (synced.added, synced.changed, synced.unchanged, synced.retired) == ([4], [3], [1], [])
    assert synced.differences == [(3, "T-3", "team", "id", "net", True)]
    assert cbr.Reasoner(cbr.CaseBase.open(cases.path)).solve({"size": 9}).solution == {"team": "net"}
    assert cases[3].history.synced and not cases[3].history.edited


def test_the_same_source_again_writes_nothing(cases):
    before = cases.contents().sequence
    assert cases.sync(MONDAY).unchanged == [1, 2, 3] and cases.contents().sequence == before


def test_an_empty_cell_deletes_and_a_lacking_column_does_not(cases):
    cases.sync([{"ticket": "T-1", "size": None}])
    assert dict(cases[1]) == ticket(1, None)


def test_a_respelling_is_a_change(cases):
    assert cases.sync([ticket(1, team="HW"), ticket(2, 2.5)]).changed == [1]
    assert cases.sync([ticket(1), ticket(2, 2.5)]).changed == [1] and cases[1]["team"] == "hw"


def test_a_preview_says_the_same_and_changes_nothing(cases):
    source, before = [ticket(1, 7, note="x"), ticket(5)], (list(cases), cases.model)
    preview = cases.sync(source, retire=True, new_columns=True, preview=True)
    assert (list(cases), cases.model) == before and cbr.Reasoner(cases).retrieve({"size": 9})[0].id == 3
    assert cases.sync(source, retire=True, new_columns=True) == preview and cases[1]["note"] == "x"


def test_what_the_source_lacks_is_retired_on_request_and_returns_with_it(cases):
    assert cases.sync(MONDAY[:1]).retired == []
    assert cases.sync(MONDAY[:1], retire=True).retired == [2, 3]
    synced = cases.sync([ticket(3, 8, "id")])
    assert (synced.added, synced.changed, cases[3]["size"]) == ([], [3], 8)


def test_an_edit_stands_while_the_other_values_follow_the_source(cases, caplog):
    cases.update(1, {"team": "net", "size": 1.5})
    synced = cases.sync([ticket(1, 4)])
    assert (synced.kept, synced.changed, dict(cases[1])) == ([1], [1], ticket(1, 4, "net"))
    assert "--overwrite" in caplog.text
    cbr.rename_attribute(cases, "team", "group")
    source = [{"ticket": "T-1", "group": "hw"}]
    assert cases.sync(source, retire=True).kept == [1]
    assert cases.sync(source, overwrite=True).kept == [] and cases[1]["group"] == "hw"
    assert cases.sync([{"ticket": "T-1", "group": "id"}]).changed == [1]


def test_a_correction_by_retain_stands_and_can_be_undone(cases):
    reasoner = cbr.Reasoner(cases)
    assert reasoner.retain(reasoner.revise(reasoner.solve(ticket(3, 9, None)), {"team": "net"})) == 3
    assert cases.sync(MONDAY).kept == [3] and cases[3]["team"] == "net"
    assert cases.sync(MONDAY[:2], retire=True).retired == []
    cases.undo()
    assert cases[3]["team"] == "id"


def test_a_removal_stands(cases):
    cases.remove(2)
    assert cases.sync(MONDAY).kept == [2] and cases.ids() == [1, 3]
    assert cases.sync(MONDAY, overwrite=True).changed == [2] and cases.ids() == [1, 2, 3]


def test_an_edit_by_an_earlier_release_guards_every_value(cases):
    cases.update(1, {}, edited="2026-01-01T00:00:00+00:00")
    assert cases.sync([ticket(1, 7)]).kept == [1] and cases[1]["size"] == 1.5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([ticket(7), ticket(1, 3), {"ticket": "t-7"}], "rows 1 and 3 both have ticket 'T-7'"),
        ([ticket(1, 3), {"size": 2}], "row 2 has no ticket"),
        ([{"size": 2}], "lacks the key"),
        ([ticket(1, 3, colour="red")], "unknown attribute 'colour'.*--new-columns"),
        ([ticket(1, 3), ticket(2, "big")], "row 2, column size"),
        ([], "no rows"),
    ],
)
def test_a_bad_source_changes_nothing(cases, source, message):
    with pytest.raises(cbr.InputError, match=message):
        cases.sync(source, retire=True)
    assert list(map(dict, cases)) == MONDAY


def test_a_plain_import_stops_where_row_ids_repeat():
    rows = [{"id": number, "size": number / 2, "y": "a"} for number in (11, 12, 13)]
    cases = cbr.CaseBase.in_memory(rows, solution="y")
    with pytest.raises(cbr.InputError, match="id of 1 row, such as 13.*--key id.*--append"):
        cases.add_many([rows[2], rows[0] | {"id": 14}])
    assert cases.add_many(rows[2:], append=True) == [4]
    with pytest.raises(cbr.InputError, match="cases 3 and 4 both have id 13"):
        cases.sync(rows, key="id")


def test_an_ignored_column_whose_values_repeat_is_no_row_id():
    cases = cbr.CaseBase.in_memory([{"year": 2020, "size": size} for size in (1.5, 2, 3)], ignore="year")
    assert cases.add_many([{"year": 2020, "size": 4}]) == [4]


def test_a_key_is_unique_however_a_case_arrives(cases):
    cases.remove(3)
    cases.add(ticket(3))
    for attempt in (
        lambda: cases.add(ticket(1, 5)),
        lambda: cases.add_many([ticket(1)], append=True),
        lambda: cases.add_many([ticket(8), ticket(8)]),
        lambda: cases.update(2, {"ticket": "t-1"}),
        lambda: cases.restore(3),
        lambda: cbr.Reasoner(cases).retain(ticket(1, 77)),
        lambda: cbr.merge(cases, cbr.CaseBase.in_memory([ticket(1, 5)], solution="team")),
    ):
        with pytest.raises(cbr.InputError, match="key"):
            attempt()
    assert [case["ticket"] for case in cases] == ["T-1", "T-2", "T-3"]


def test_a_key_that_is_declared_later_is_checked(tmp_path):
    cases = cbr.CaseBase.create(tmp_path, [ticket(1), ticket(1, 2)], solution="team", ignore="ticket")
    keyed = cases.model.text.replace('role = "ignored"', "key = true")
    with pytest.raises(cbr.InputError, match="cases 1 and 2"):
        cases.set_model(cbr.Model(keyed))
    (tmp_path / "model.toml").write_text(keyed)
    assert [finding.ids for finding in cbr.check(cases) if finding.kind == "key"] == [(1, 2)]


def test_a_key_finds_its_case_through_changes(cases):
    assert cases.by_key("t-2").id == 2
    cases.update(2, {"ticket": "T-9"})
    cases.remove(1)
    assert cases.by_key("T-9").id == 2
    for gone in ("T-1", "T-2", ""):
        with pytest.raises(cbr.UnknownCaseError):
            cases.by_key(gone)


def test_long_numeric_keys_keep_every_digit():
    first = 2**62
    cases = cbr.CaseBase.in_memory([{"n": first, "x": 1.5}, {"n": first + 2, "x": 2}], key="n")
    synced = cases.sync([{"n": first + 1, "x": 3}, {"n": first + 2, "x": 4}])
    assert (synced.added, synced.changed, cases.by_key(first + 1).id) == ([3], [2], 3)


def test_a_new_symptom_is_taken_in_on_request(cases):
    reasoner = cbr.Reasoner(cases)
    with pytest.raises(cbr.InputError, match="new_columns"):
        reasoner.retain(ticket(4, smoke="yes"))
    assert cases[reasoner.retain(ticket(4, team="fire", smoke="yes"), new_columns=True)]["smoke"] is True
    assert reasoner.solve({"smoke": True}).solution == {"team": "fire"}


ROW = st.fixed_dictionaries(
    {
        "size": st.sampled_from([None, 1, 2.5]),
        "kind": st.sampled_from([None, "a", "A", "b"]),
        "tags": st.sampled_from([None, frozenset("pq")]),
    }
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.dictionaries(st.integers(1, 8), ROW, min_size=1), st.booleans()), max_size=5))
def test_any_run_of_syncs_equals_a_dict(days):
    types = {"n": "number", "size": "number", "kind": "category", "tags": "set"}
    cases, expected = cbr.CaseBase.in_memory(key="n", types=types), {}
    for rows, retire in days:
        synced = cases.sync([{"n": key, **row} for key, row in rows.items()], retire=retire)
        assert len(synced.unchanged) == sum(expected.get(key) == row for key, row in rows.items())
        expected = rows if retire else expected | rows
        assert {case["n"]: case.problem for case in cases} == expected and len(cases) == len(expected)


def test_an_interrupted_sync_is_whole_or_absent(cases, tmp_path):
    source, start = [ticket(1, 7, note="x"), ticket(5)], tmp_path / "start"
    cases.backup(start)
    outcomes = [[case["size"] for case in cases], [7, 1.5]]
    for point in itertools.count(1, 61):
        shutil.copytree(start, tmp_path / str(point))
        handle = cbr.CaseBase.open(tmp_path / str(point))
        interrupt = interrupted(partial(handle.sync, source, retire=True, new_columns=True), point)
        fresh = cbr.CaseBase.open(handle.path)
        assert list(fresh) == list(handle) and handle.by_key("T-1") == fresh[1]
        assert [case["size"] for case in fresh] == outcomes["note" in fresh.schema]
        if not interrupt:
            break
    assert point > 1000 and "note" in fresh.schema


def test_keys_that_numbers_would_confuse_stay_apart():
    cases = cbr.CaseBase.in_memory([{"n": key, "x": 1.5} for key in ("1.1", "1.2")], key="n")
    assert cases.sync([{"n": "1.10", "x": 9}]).added == [3]
    cases = cbr.CaseBase.in_memory([{"n": key, "x": 1.5} for key in ("123", "124")], key="n")
    for key in ("0123", "123A"):
        with pytest.raises(cbr.InputError, match="retype BASE n category"):
            cases.sync([{"n": key, "x": 9}])


def test_a_later_edit_leaves_the_guard_of_an_earlier_release(cases):
    cases.update(1, {}, edited="2026-01-01T00:00:00+00:00")
    cases.update(1, {"size": 3})
    assert cases.sync([ticket(1, 3, "net")]).changed == []


def test_an_edit_that_changes_nothing_guards_only_what_it_gave(cases):
    cases.update(1, {"team": "hw"})
    cases.sync([ticket(1, 7, "net")])
    assert dict(cases[1]) == ticket(1, 7)


def test_accepting_an_old_proposal_does_not_undo_an_edit(cases):
    reasoner = cbr.Reasoner(cases)
    accepted = reasoner.revise(reasoner.solve(ticket(1)))
    cases.update(1, {"team": "expert"})
    with pytest.raises(cbr.InputError, match="--replace"):
        reasoner.retain(accepted)
    assert reasoner.retain(accepted, replace=True) == 1 and cases[1].history.proposed == {"team": "expert"}


def test_correcting_one_key_leaves_the_case_of_another(cases):
    reasoner = cbr.Reasoner(cases)
    first = reasoner.retain(ticket(10, 50, "a"))
    reasoner.retain(reasoner.revise(reasoner.solve(ticket(11, 50)), {"team": "b"}))
    assert first in cases
    cases.remove(first)
    with pytest.raises(cbr.InputError, match="restore it"):
        reasoner.retain({"ticket": "T-10", "team": "c"})


def test_a_merge_takes_the_other_sides_correction(cases):
    other = cases.fork()
    cbr.Reasoner(other).retain(ticket(1, team="net"))
    other.add(ticket(7))
    cases.update(2, {"size": 3})
    assert cbr.merge(cases, other) == [4] and (cases[1]["team"], cases[2]["size"]) == ("net", 3)
    assert cases.sync(MONDAY).kept == [1, 2]


def test_one_member_does_not_replace_a_set():
    cases = cbr.CaseBase.in_memory([{"sign_1": "rust", "sign_2": "drip"}])
    with pytest.raises(cbr.InputError, match="give the whole set"):
        cases.update(1, {"sign_2": "smoke"})
