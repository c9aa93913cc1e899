"""A type of the user's own, registered once, works wherever a built-in one does."""

import json

import attrs
import pytest
from click.testing import CliRunner

import cbr
from casebase.schema.types import TYPES
from cbr.cli import main


@attrs.frozen
class Overlap(cbr.PairMeasure):
    slack: float = 0

    def compare(self, query, case):
        shared = min(query[1], case[1]) - max(query[0], case[0]) + self.slack
        return min(max(shared / (query[1] - query[0]), 0), 1)


class Span(cbr.AttributeType):
    name, expected, measure, compound = "span", "a span such as 3..7", Overlap, True

    def convert(self, value):
        low, high = map(float, value.split("..") if isinstance(value, str) else value)
        return low, high


class Duration(cbr.AttributeType):
    """On the number line, so the built-in curves, ranges and blending apply."""

    name, family, measure = "duration", "number", "linear"

    def convert(self, value):
        minutes, seconds = map(int, value.split(":"))
        return self.from_number(60 * minutes + seconds)

    def to_number(self, value):
        minutes, seconds = map(int, value.split(":"))
        return 60.0 * minutes + seconds

    def from_number(self, number):
        return "{}:{:02}".format(*divmod(round(number), 60))


ROWS = [{"ages": f"{low}..{low + 4}", "time": f"{low}:30", "game": "ab"[low > 10]} for low in range(24)]
KINDS = {"ages": "span", "time": "duration"}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(TYPES, "entries", dict(TYPES.entries))
    cbr.register_type(Span)
    cbr.register_type(Duration)


def test_it_is_stored_searched_filtered_and_retained(tmp_path):
    cbr.CaseBase.create(tmp_path / "b", ROWS, solution="game", types=KINDS).close()
    reasoner = cbr.Reasoner(cbr.CaseBase.open(tmp_path / "b"))
    found = reasoner.retrieve({"ages": "2..6"}, 3)
    assert [(m.case["ages"], m.similarity) for m in found] == [((2, 6), 1), ((1, 5), 0.75), ((3, 7), 0.75)]
    assert reasoner.cases.ids("ages=5..9") == reasoner.cases.ids({"ages": [5, 9]}) == [6]
    assert reasoner.cases.ids("time<2:00") == [1, 2]
    case_id = reasoner.retain({"ages": (40, 50), "time": "0:90", "game": "c"})
    assert reasoner.solve({"ages": "41..42"}, 1).matches[0].case["time"] == "1:30" and case_id == 25
    with pytest.raises(cbr.InputError, match="ages: expected a span such as 3..7, got 'old'"):
        reasoner.solve({"ages": "old"})
    assert (
        cbr.evaluate(reasoner).accuracy > 0.8 and cbr.tune(reasoner).before and not cbr.check(reasoner.cases)
    )


def test_its_measure_takes_keys_from_the_model():
    def model(**keys):
        return {"attributes": {"ages": {"type": "span", **keys}}}

    cases = cbr.CaseBase.in_memory(ROWS, solution="game", model=model(slack=1))
    assert [m.similarity for m in cbr.Reasoner(cases).retrieve({"ages": "2..6"}, 4)] == [1, 1, 1, 0.75]
    with pytest.raises(cbr.ModelError, match="did you mean 'slack'"):
        cbr.Reasoner(cbr.CaseBase.in_memory(ROWS, model=model(slak=1)))


def test_one_on_the_number_line_is_blended():
    cases = cbr.CaseBase.in_memory(ROWS, solution="time", types=KINDS)
    assert cbr.Reasoner(cases).solve({"ages": "4.5..8.5"}, 2).solution == {"time": "5:00"}


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_it_is_exported_and_read_back(tmp_path, suffix):
    cases = cbr.CaseBase.in_memory(ROWS, solution="game", types=KINDS)
    cases.export(tmp_path / f"out.{suffix}")
    again = cbr.CaseBase.in_memory(tmp_path / f"out.{suffix}", solution="game", types=KINDS)
    assert list(map(dict, again)) == list(map(dict, cases))


def test_the_command_line_has_it_and_a_program_without_it_is_told(tmp_path):
    cbr.CaseBase.create(tmp_path / "b", ROWS, solution="game", types=KINDS).close()
    result = CliRunner().invoke(main, ["solve", str(tmp_path / "b"), "ages=20..22", "--json"])
    assert json.loads(result.stdout)["solution"] == {"game": "b"}
    del TYPES.entries["span"]
    with pytest.raises(cbr.ModelError, match="unknown type 'span'.*register_type"):
        len(cbr.CaseBase.open(tmp_path / "b"))


def test_a_built_in_type_cannot_be_replaced():
    with pytest.raises(cbr.InputError, match="built-in"):
        cbr.register_type(type("Other", (cbr.AttributeType,), {"name": "number"}))
