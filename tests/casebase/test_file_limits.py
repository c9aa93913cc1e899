import gzip
import json
import zipfile
from decimal import Decimal
from functools import reduce

import pytest
import xlsxwriter

import cbr
from casebase.files.read import read_table

HUGE = "9" * 5000


@pytest.fixture
def read(tmp_path):
    def reader(name, text, **options):
        content = gzip.compress(text.encode()) if name.endswith(".gz") else text.encode()
        (tmp_path / name).write_bytes(content)
        return read_table(tmp_path / name, **options).records()

    return reader


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("cell", ["", "c", '"c"', '"\n"'])
@pytest.mark.parametrize("rows_before", [0, 3, 80])
def test_a_row_of_too_many_cells_is_refused_wherever_it_stands(read, separator, cell, rows_before):
    text = "".join(f"a{row}{separator}b{row}\n" for row in range(rows_before)) + separator.join(
        [cell] * 30_000
    )
    with pytest.raises(
        cbr.InputError, match=f"line {rows_before + 1} has more than 20,000 cells.*2,000 columns"
    ):
        read("a.csv.gz", text, separator=separator if "\n" in cell else None)


def test_a_header_of_too_many_names_is_refused_with_its_line(read):
    with pytest.raises(cbr.InputError, match="line 2 has 2,001 columns; the limit is 2,000"):
        read("a.csv", "\n" + ",".join(f"c{i}" for i in range(2001)))


def test_a_spreadsheets_padding_and_separators_inside_cells_are_within_the_limit(read):
    assert read("a.csv", "a,b\nx,1\n".replace("\n", "," * 16_382 + "\n")) == [{"a": "x", "b": 1}]
    vector = json.dumps([1.5] * 30_000)
    for text in (f'a,b\nx,"{vector}"\n', f'a,b\nx,"[\n{vector[1:]}"\n', f"a\tb\nx\t{vector}\n"):
        assert read("a.csv", text) == [{"a": "x", "b": (1.5,) * 30_000}]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.json.gz", "a.jsonl.gz"])
def test_a_gzip_that_unpacks_enormously_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"\n\n") + gzip.compress(b" " * 1_000_000) * 400)
    with pytest.raises(cbr.InputError, match="by line 3, the file unpacks to more than 200 times"):
        read_table(tmp_path / name)


def test_a_small_gzip_may_unpack_to_any_multiple(read):
    assert read("a.json.gz", '[{"a": 1}' + " " * 1_000_000 + "]") == [{"a": 1}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", f'[{{"a": "{HUGE}"}},\n{{"a": {HUGE}}}]', r"line 2: a number has 5,000 digits.*10\^150"),
        ("a.jsonl", f'{{"a": 1}}\n{{"a": [-{HUGE}]}}', r"line 2: a number has 5,000 digits.*10\^150"),
        ("a.jsonl", '{"a": 1}\n{"a": 1e999999999999}', r"line 2, column a.*10\^150"),
        ("a.jsonl", f'{{"a": 1}}\n{{"a": {HUGE}.0}}', r"line 2, column a.*10\^150"),
        ("a.csv", f"a,b\n1,2\n-{HUGE},2\n", r"line 3, column a.*10\^150"),
        ("a.csv", f"a,b\n1,2\n1e{HUGE},2\n", r"line 3, column a.*10\^150"),
        ("a.csv", "a,b\n1,2\n1e151,2\n", r"line 3, column a.*10\^150"),
        ("a.json", '[{"a": "[["},\n{"a": ' + "[" * 100_000, "line 2: nested more than 8"),
        ("a.jsonl", '{"a": [1]}\n{"a": ' + "[" * 500 + "]" * 500 + "}", "line 2, column a: expected a set"),
    ],
    ids=lambda value: value[:30],
)
def test_huge_numbers_and_deep_lists_in_a_file_are_refused(read, name, text, message):
    with pytest.raises(cbr.InputError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": ["none"]}, *({"types": {"a": name}} for name in ("number", "category", "vector"))],
)
@pytest.mark.parametrize(
    "value",
    [
        pytest.param(10**5000, id="digits"),
        pytest.param([10**5000], id="digits in a list"),
        pytest.param([[Decimal("1e999999999")]], id="exponent in a list"),
        pytest.param(reduce(lambda inner, _: [inner], range(5000), []), id="depth"),
    ],
)
def test_huge_numbers_and_deep_lists_from_python_are_refused(value, options):
    with pytest.raises(cbr.InputError, match="row 2, column a"):
        read_table([{"a": None}, {"a": value}], **options)


def test_a_huge_exponent_from_python_is_refused():
    with pytest.raises(cbr.InputError, match=r"row 1, column a.*10\^150"):
        read_table([{"a": Decimal("1e999999999")}])


def test_records_that_leave_out_nearly_everything_are_refused(read):
    wide = json.dumps({f"c{i}": 1 for i in range(2000)})
    with pytest.raises(cbr.InputError, match="line 25002: .* the limit is 50,000,000 empty cells"):
        read("a.jsonl", wide + "\n{}" * 100_000)


def test_a_worksheet_with_a_stray_cell_far_away_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        styled, stray = book.add_worksheet("styled"), book.add_worksheet("stray")
        for sheet in (styled, stray):
            sheet.write_column("A1", ["a", 1])
        styled.write_blank("XFD1048576", None, book.add_format({"bold": True}))
        stray.write("XFD1", "x")
        stray.write("A1048576", "x")
    with pytest.raises(cbr.InputError, match="sheet stray reaches to row 1048576 and column XFD.*50,000,000"):
        read_table(tmp_path / "a.xlsx", sheet="stray")
    assert read_table(tmp_path / "a.xlsx", sheet="styled").records() == [{"a": 1}]


def test_a_workbook_that_unpacks_enormously_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 33_000_000)
    with pytest.raises(cbr.InputError, match="the workbook unpacks to more than 200 times"):
        read_table(tmp_path / "a.xlsx")
