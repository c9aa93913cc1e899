"""Data frames and Python objects, with the types that only they have."""

import dataclasses
import enum
import uuid
from collections import namedtuple
from datetime import time as time_of_day
from datetime import timedelta

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbr
from casebase.files.frames import widened
from tests.casebase.real_files.support import answer


@pytest.mark.parametrize("label", [str, int])
def test_a_categorical_of_digits_is_a_class(label):
    labels = [label(100 + 7 * (row % 40)) for row in range(80)]
    frames = [pd.DataFrame({"x": np.arange(80) % 40 + 0.5, "y": pd.Categorical(labels)})]
    if label is str:
        frames.append(
            pl.DataFrame({"x": np.arange(80) % 40 + 0.5, "y": pl.Series(labels, dtype=pl.Categorical)})
        )
    for frame in frames:
        assert answer(cbr.CaseBase.in_memory(frame, solution="y"), {"x": 20.4}) == label(240)


def test_a_narrow_float_is_the_decimal_that_it_stands_for(tmp_path):
    narrow = pl.DataFrame({"x": pl.Series([46.3, None], dtype=pl.Float32), "n": [5, 7]})
    narrow.write_parquet(tmp_path / "a.parquet")
    sources = [narrow, tmp_path / "a.parquet", [{"x": np.float32(46.3)}]]
    sources += [pd.DataFrame({"x": [46.3, None]}, dtype=dtype) for dtype in ("float32", "Float32", "float16")]
    for source in sources:
        assert cbr.CaseBase.in_memory(source).ids("x=46.3") == [1]


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1))
def test_widening_gives_what_numpy_prints(numbers):
    narrow = np.array(numbers, np.float32)
    assert widened(narrow).astype(np.float32).tolist() == numbers
    usual = np.abs(narrow) < 1e6
    assert widened(narrow)[usual].tolist() == [float(str(number)) for number in narrow[usual]]


def test_odd_columns_are_read_or_named_and_left_out(caplog):
    ident = uuid.UUID(int=5)
    frame = pl.DataFrame(
        {
            "took": [timedelta(minutes=2), timedelta(seconds=1.5)],
            "at": [time_of_day(9, 30), None],
            "size": [{"w": 1, "h": 2}, None],
            "big": pl.Series([7, 9], dtype=pl.Int128),
            "blob": [b"\x00", b"\xff"],
            "parts": [[{"a": 1}], []],
        }
    )
    cases = cbr.CaseBase.in_memory(frame, ignore="parts")
    assert dict(cases[1]) == {
        "took": 120,
        "at": "09:30:00",
        "size.w": 1,
        "size.h": 2,
        "big": 7,
        "blob": None,
        "parts": None,
    }
    assert "blob holds values of the class bytes" in caplog.text and "parts holds lists" in caplog.text
    assert cbr.Reasoner(cases).retrieve({"took": timedelta(seconds=2)})[0].id == 2
    assert "size.w" not in cbr.CaseBase.in_memory(frame.drop("parts"), ignore="size").schema.problem_names
    frame = pd.DataFrame(
        {
            "who": [ident, ident],
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "band": pd.cut([1, 7], [0, 5, 10]),
            "took": pd.to_timedelta([1, 2], unit="h"),
            "mood": [enum.Enum("Mood", "calm")(1)] * 2,
        }
    )
    expected = {"who": str(ident), "month": "2024-01", "band": "(0, 5]", "took": 3600, "mood": "calm"}
    assert dict(cbr.CaseBase.in_memory(frame)[1]) == expected


@dataclasses.dataclass
class Engine:
    fuel: str
    power: float


@pytest.mark.parametrize(
    "make",
    [
        dict,
        dataclasses.make_dataclass("Car", ["engine", "y"]),
        attrs.make_class("Car", ["engine", "y"]),
        namedtuple("Car", "engine y"),
    ],
)
@pytest.mark.parametrize("engine", [dict, Engine])
def test_nested_objects_and_dataclasses_are_taken_everywhere(make, engine):
    cases = cbr.CaseBase.in_memory(solution="y")
    reasoner = cbr.Reasoner(cases)
    cars = [
        make(engine=engine(fuel="gas", power=power), y=y) for power, y in ((50.5, "a"), (90, "b"), (70, "c"))
    ]
    cases.add(cars[0]), cases.add_many(cars[1:2]), reasoner.retain(cars[2])
    assert cases.schema.problem_names == ["engine.fuel", "engine.power"]
    assert (
        [reasoner.retrieve(car)[0].id for car in cars]
        == reasoner.retrieve_many(cars).ids[:, 0].tolist()
        == [1, 2, 3]
    )


def test_a_null_object_is_a_gap_in_each_of_its_values():
    cases, row = cbr.CaseBase.in_memory([{"engine": {"hp": 50.5}, "km": 7}]), {"engine": None, "km": 9}
    assert cases.add_many([row]) == [2] and cbr.Reasoner(cases).retrieve_many([row]).ids[0, 0] == 2
    cases.update(1, {"engine": None})
    assert cases[1]["engine.hp"] is None
