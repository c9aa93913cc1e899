from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

import cbr
from casebase.files.read import read_table

LONG = 1234567890123456789
LONGEST = 2**64 - 1
SUFFIXES = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]


def numbers(source, **options):
    return read_table(source, types={"x": "number"}, **options).columns[0].tolist()


@pytest.mark.parametrize("number", [2**53 + 1, LONG, LONGEST])
@pytest.mark.parametrize(
    ("spelling", "other"),
    [
        ("{}", "1.5"),
        ("+{}", "1.5"),
        (" {}.0 ", "1.5"),
        ("{:,}", "1.5"),
        ("${:,}.00", "1.5"),
        ("{},0", "1,5"),
        ("{:_}", "1,5"),
    ],
)
def test_a_csv_keeps_every_digit_beside_gaps_and_fractions(tmp_path, number, spelling, other):
    cells = [spelling.format(number).replace("_", "."), "", "NA", other, f"−{LONG}"]
    (tmp_path / "a.csv").write_text("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells), encoding="utf-8")
    assert numbers(tmp_path / "a.csv") == [number, None, None, 1.5, -LONG]


def test_json_keeps_every_digit(tmp_path):
    cells = [LONG, f"{LONG}.0", f"{LONGEST}.00", f'"+{LONG}"', "null", 1.5, "1e30"]
    (tmp_path / "a.jsonl").write_text("".join(f'{{"x": {cell}}}\n' for cell in cells))
    assert numbers(tmp_path / "a.jsonl") == [LONG, LONG, LONGEST, LONG, None, 1.5, 1e30]


@pytest.mark.parametrize("repeats", [1, 11_000])
@pytest.mark.parametrize("other", [None, 7])
def test_frames_keep_every_digit(repeats, other):
    signed, unsigned = [-LONG, other] * repeats, [LONGEST, other] * repeats
    for cells, dtype in ((signed, "Int64"), (unsigned, "UInt64"), (unsigned, object)):
        assert numbers(pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})) == cells
    for cells, dtype in ((signed, pl.Int64), (unsigned, pl.UInt64), (unsigned, pl.Decimal(38, 2))):
        assert numbers(pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})) == cells
        assert numbers(pl.DataFrame({"x": pl.Series(cells, dtype=dtype)}), missing=["none"]) == cells


def test_decimals_keep_every_digit():
    cells = [Decimal(LONG), Decimal(f"{LONG}.00"), Decimal("1.23456789012345679E+18"), Decimal("1.5")]
    assert numbers([{"x": cell} for cell in cells]) == [LONG, LONG, LONG + 1, 1.5]


def test_digits_too_many_for_a_number_are_a_category_or_refused():
    source = [{"x": 1}, {"x": LONGEST + 2}]
    assert read_table(source).columns[0].tolist() == ["1", str(LONGEST + 2)]
    with pytest.raises(cbr.InputError, match="row 2, column x: .* more digits than a number keeps"):
        numbers(source)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("cells", "fits_parquet"),
    [
        ([1, None, LONG, -(2**63), 10**18, 2**60], True),
        ([1, None, LONGEST], True),
        ([2.0, LONG], True),
        ([1.5, LONG], False),
        ([-1, LONGEST], False),
    ],
)
def test_an_export_keeps_every_digit_or_is_refused(tmp_path, suffix, cells, fits_parquet):
    cases = cbr.CaseBase.in_memory([{"x": cell, "y": "a"} for cell in cells], types={"x": "number"})
    path = tmp_path / f"a.{suffix}"
    if suffix == "parquet" and not fits_parquet:
        with pytest.raises(cbr.InputError, match="column x: no Parquet number holds every digit"):
            cases.export(path)
        assert not list(tmp_path.iterdir())
    else:
        cases.export(path)
        back = numbers(path)
        assert back == cells and type(back[-1]) is int


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("members", [(1, LONG), (1, LONGEST), (-1, LONGEST), ("a", LONG)])
def test_lists_of_long_ids_are_sets_that_keep_every_digit(tmp_path, suffix, members):
    cases = cbr.CaseBase.in_memory([{"x": list(members), "y": "a"}, {"y": "b"}])
    cases.export(tmp_path / f"a.{suffix}")
    back = read_table(tmp_path / f"a.{suffix}").records()[0]["x"]
    assert set(map(str, back)) == set(map(str, members))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_codes_beside_labels_keep_every_digit(tmp_path, suffix):
    rows = [{"x": LONG}, {"x": "other"}, {"x": str(LONGEST)}]
    cbr.CaseBase.in_memory(rows, types={"x": "code"}).export(tmp_path / f"a.{suffix}")
    assert read_table(tmp_path / f"a.{suffix}", types={"x": "code"}).records() == rows
