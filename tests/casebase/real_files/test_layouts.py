"""Headers, separators and quoting, and the formats beside CSV."""

from datetime import date

import pytest
import xlsxwriter

import cbr
from casebase.files.read import read_table
from tests.casebase.real_files.support import column, values
from tests.shared_data import data_file


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (
            "red,small,round,cherry / green,big,round,melon / yellow,big,long,banana / red,big,round,apple",
            "red",
        ),
        ("1,2,3,0 / 4,5,6,1 / 7,8,9,1 / 1,1,1,0", 1),
        ("tom,1.5,low,sick / ann,2.5,high,well / bo,3,mid,fair / cy,4,top,dead", "tom"),
    ],
)
def test_a_file_with_no_header_is_asked_about(base, text, first):
    with pytest.raises(cbr.InputError, match="line 1 looks like data.*--no-header.*--header-line 1"):
        base(text)
    cases = base(text, header=False)
    assert len(cases) == 4 and cases[1]["column_1"] == first


def test_columns_that_are_ticked_with_their_own_names_have_a_header(base):
    assert len(base("fever,cough,y / fever,,flu / ,cough,cold")) == 2


def test_a_repeated_header_is_no_case(base):
    with pytest.raises(cbr.InputError, match="line 3"):
        base("size,y / 1,a / size,y / 2,b")


EXPECTED = [{"size": 1.5, "town": "Köln", "y": "a"}, {"size": 2, "town": "NO", "y": "b"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- size: 1.5 /   town: Köln /   y: a / - {size: 2, town: NO, y: b}"),
        ("a.yml", "cases: / - {size: 1.5, town: Köln, y: a} / - {size: 2, town: NO, y: b}"),
        ("a.yaml", "size: 1.5 / town: Köln / y: a / --- / size: 2 / town: NO / y: b"),
        ("a.yaml", "1: {size: 1.5, town: Köln, y: a} / 2: {size: 2, town: NO, y: b}"),
        (
            "a.arff",
            "% towns / @RELATION\tt / @attribute size real / @attribute town string / @attribute 'y' {a, b} / "
            "@data / 1.5,'Köln',a / 2, NO, b",
        ),
        ("a.txt", "size  town y /  1.5  Köln a  / 2    NO   b"),
        ("a.dat", 'Cases of the last spring / size town y / 1,5 "Köln" a / 2 NO b'),
        ("a.csv", "Cases, spring, / ,, / size,town,y / 1.5,Köln,a / 2,NO,b"),
        ("a.csv", "Cases;spring; / size;town;y / 1,5;Köln;a / 2;NO;b"),
    ],
)
def test_other_layouts_read_like_the_clean_file(base, name, text):
    assert [{key: case[key] for key in EXPECTED[0]} for case in base(text, name)] == EXPECTED


def test_one_column_of_names_is_not_parted_at_its_spaces(base):
    assert base("full name / Ann Lee / Bo Smith", solution=None).schema.names == ["full name"]


def test_arff_keeps_labels_dates_gaps_and_sparse_rows(base):
    text = (
        '@relation r / @attribute on date "yyyy-MM-dd" / @attribute n integer / @attribute y {10,200} / @data'
    )
    cases = base(f"{text} / 2024-03-31,?,200 / {{0 2024-04-01, 1 7, 2 10}}", "a.arff")
    assert list(map(dict, cases)) == [
        {"on": date(2024, 3, 31), "n": None, "y": "200"},
        {"on": date(2024, 4, 1), "n": 7, "y": "10"},
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "- a: 1 /  b: [", "not valid YAML.*line 2"),
        ("a.yaml", "- a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a.yaml", "- " * 100_000, "nest"),
        ("a.yaml", "- &a {b: *a}", "alias"),
        (
            "a.yaml",
            "l0: &l0 [x, x] / " + " / ".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]" for n in range(60)),
            "aliases",
        ),
        ("a.arff", "@relation r / @attribute y {a} / @data / 100%", "not valid ARFF.*line 4"),
        ("a.arff", "a,b / 1,2", "not valid ARFF"),
    ],
    ids=range(7),
)
def test_broken_or_hostile_yaml_and_arff_are_refused(base, name, text, message):
    with pytest.raises(cbr.InputError, match=message):
        base(text, name)


def test_public_yaml_and_arff_equal_their_csv():
    assert (
        read_table(data_file("lymphography.arff")).records()
        == read_table(data_file("lymphography.csv")).records()
    )
    cars = read_table(data_file("cbrkit_cars.yaml")).records()
    flat = [{name.rpartition(".")[2]: value for name, value in car.items()} for car in cars]
    assert flat == read_table(data_file("cbrkit_cars.csv")).records()


@pytest.mark.parametrize(
    "cells", [['"Big" screen', "small"], ['"Big screen', "small", '27"'], ['"a" or "b"', '5" disk', '"']]
)
def test_quote_marks_in_a_tsv_file_are_read_as_typed(base, cells):
    assert values(column(base, cells)) == cells
    assert values(base(" / ".join(["y\tx", *(f"a\t{cell}" for cell in cells)]), "a.tsv")) == cells


def test_a_spreadsheets_quoting_in_a_tsv_file_still_holds(base):
    text = 'y\tx / a\t"two\nlines" / b\t"say ""hi""" / c\t"a\ttab"'
    assert values(base(text, "a.tsv")) == ["two\nlines", 'say "hi"', "a\ttab"]


def test_a_workbook_names_its_error_cells_and_passes_over_its_notes(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Sheet1").write_column(0, 0, ["Exported on Monday", "Ask the lab"])
        sheet = book.add_worksheet("Sheet2")
        for row, cells in enumerate([["x", "y"], [1.5, "a"], [None, "b"]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula("A3", "=1/0", None, "#DIV/0!")
    assert read_table(tmp_path / "a.xlsx").records() == [{"x": 1.5, "y": "a"}, {"y": "b"}]
    assert "#DIV/0!: A3" in caplog.text and "Took the sheet Sheet2" in caplog.text


def test_a_nul_is_refused_by_an_export_to_csv(tmp_path):
    with pytest.raises(cbr.InputError, match="row 1, column x.*NUL"):
        cbr.CaseBase.in_memory([{"x": "a\0b"}]).export(tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_a_header_is_known_by_a_name_that_the_user_gave(base):
    assert len(base("text,spam / win money,spam / see you,ham", solution="spam")) == 2


def test_arff_says_whether_the_day_comes_first(base):
    text = '@relation r / @attribute on date "dd/MM/yyyy" / @attribute y {a} / @data / 01/02/2024,a'
    assert values(base(text, "a.arff"), "on") == [date(2024, 2, 1)]


def test_a_cell_that_is_merged_down_holds_for_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y"])
        sheet.write_column(0, 1, ["x", "fever", "cough"])
        sheet.merge_range("A2:A3", "flu")
    assert [row["y"] for row in read_table(tmp_path / "a.xlsx").records()] == ["flu", "flu"]


def test_a_solution_named_after_a_value_does_not_hide_a_missing_header(base):
    with pytest.raises(cbr.InputError, match="--no-header"):
        base("sunny,hot,no / sunny,mild,no / rain,hot,yes", solution="no")
