"""A mistyped keyword gets an error of our own, with a suggestion."""

import attrs
import pytest

import cbr
from casebase.case import HistoryKeywords
from casebase.files.options import ReadKeywords, ReadOptions
from casebase.files.read import read_table

ROWS = [{"x": 1.5, "y": "a"}, {"x": 2.5, "y": "b"}]
SLIPS = {
    "solution": lambda cases, path: cbr.CaseBase.in_memory(ROWS, solutoin="y"),
    "encoding": lambda cases, path: cbr.CaseBase.create(path, ROWS, encodng="utf-8"),
    "types": lambda cases, path: cbr.CaseBase.in_memory(type={"x": "number"}),
    "day_first": lambda cases, path: cases.add_many(ROWS, dayfirst=True),
    "separator": lambda cases, path: read_table(ROWS, sep=";"),
    "history": lambda cases, path: cases.add(ROWS[0], histroy=None),
    "with_retired": lambda cases, path: cases.ids(retired=True),
    "purge": lambda cases, path: cases.remove(1, purg=True),
    "batch": lambda cases, path: cases.restore(bach=1),
    "force": lambda cases, path: cases.export(path, forse=True),
    "reread": lambda cases, path: cases.fork(re_read=True),
    "default": lambda cases, path: cbr.add_attribute(cases, "z", defualt=1),
    "new_name": lambda cases, path: cbr.rename_attribute(cases, "x", newname="z"),
    "type": lambda cases, path: cbr.retype_attribute(cases, "x", typ="category"),
    "name": lambda cases, path: cbr.drop_attribute(cases, nam="x"),
    "other": lambda cases, path: cbr.merge(cases, others=cases),
    "path": lambda cases, path: cbr.accept_older(paht=path),
    "target": lambda cases, path: cbr.salvage(path, traget=path),
    "high": lambda cases, path: cbr.Between(hihg=3),
}


@pytest.mark.parametrize("meant", SLIPS)
def test_a_mistyped_keyword_gets_a_suggestion_and_changes_nothing(meant, tmp_path):
    cases = cbr.CaseBase.in_memory(ROWS)
    before = cases.contents()
    with pytest.raises(cbr.CbrError, match=f"did you mean '{meant}'") as raised:
        SLIPS[meant](cases, tmp_path / "new")
    assert isinstance(raised.value, TypeError)
    assert cases.contents() is before and not list(tmp_path.iterdir())


def test_update_says_where_values_go():
    with pytest.raises(cbr.InputError, match="x is not part of a case's history. To change a value, pass"):
        cbr.CaseBase.in_memory(ROWS).update(1, {}, x=3)


@pytest.mark.parametrize(
    ("keywords", "fields"), [(ReadKeywords, ReadOptions), (HistoryKeywords, cbr.History)]
)
def test_the_keywords_that_mypy_knows_are_the_fields(keywords, fields):
    assert list(keywords.__annotations__) == [
        name for name in attrs.fields_dict(fields) if name != "known_names"
    ]
    assert not keywords.__required_keys__
