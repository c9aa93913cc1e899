"""Files and frames as their owners have them: each is read right, or gets a message that names the cause."""

import dataclasses
import enum
import itertools
import uuid
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import cbr
from casebase.files.frames import widened
from casebase.files.read import read_table
from tests.shared_data import data_file


@pytest.fixture
def base(tmp_path):
    """A case base from a file whose lines are parted by " / ", and whose last column is the solution."""

    def make(text, name="data.csv", **options):
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", "utf-8")
        if "solution" not in options:
            options["solution"] = read_table(tmp_path / name, **options).columns[-1].attribute.name
        return cbr.CaseBase.in_memory(tmp_path / name, **options)

    return make


def column(base, cells, name="x", **options):
    return base(" / ".join([f"{name}\ty", *(f"{cell}\ta" for cell in cells)]), "data.tsv", **options)


def values(cases, name="x"):
    return [case[name] for case in cases]


def answer(cases, problem):
    return next(iter(cbr.Reasoner(cases).solve(problem).solution.values()))


def test_short_titles_are_text(base, caplog):
    cases = base(
        "title,team / Printer jams,hw / Screen flickers,hw / Password reset needed,id / Password expired,id"
    )
    assert cases.schema["title"].type == "text" and answer(cases, {"title": "password reset"}) == "id"
    assert "--type title=category" in caplog.text


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        (
            "现象,部门 / 打印机卡纸了不能打印,硬件 / 显示器一直黑屏,硬件 / 忘记密码无法登录邮箱,账号",
            "忘记密码无法登录",
            "账号",
        ),
        (
            "症状,担当 / プリンターの紙詰まり,機器 / 画面がちらつく,機器 / パスワードを忘れた,認証",
            "パスワード再設定",
            "認証",
        ),
    ],
)
def test_short_texts_without_spaces_are_text(base, text, asked, expected):
    assert answer(base(text), {text[:2]: asked}) == expected


def test_names_that_repeat_stay_a_category(base):
    assert column(base, ["New York", "San Diego", "Los Angeles"] * 3).schema["x"].type == "category"


@pytest.mark.parametrize(
    "spelling",
    [
        "{};{}",
        "{},{}",
        "{}; {}",
        "{}, {}",
        "{}|{}",
        "['{}', '{}']",
        '["{}", "{}"]',
        "{{'{}', '{}'}}",
        "[{}, {}]",
    ],
)
def test_a_list_in_a_cell_is_a_set(base, spelling):
    pairs = [("drip", "rust"), ("noise", "drip"), ("rust", "heat")]
    cases = column(base, [spelling.format(*pair) for pair in pairs])
    assert values(cases) == list(map(frozenset, pairs))
    assert cbr.Reasoner(cases).retrieve({"x": "rust;drip"})[0].local == {"x": 1}


@pytest.mark.parametrize(
    "cells",
    [
        ["Austin, TX", "Dallas, TX", "Reno, NV"] * 2,
        ["Smith, Ann", "Smith, Bo", "Lee, Ann"] * 2,
        ["It drips, and then the pump stops for a while", "It hums, but the motor does not start at all"],
        ["[urgent] printer", "[low] mouse"] * 2,
        ["(none)", "(other)"],
        ["48.1,11.5", "52.5,13.4", "50.9,6.9"],
    ],
)
def test_other_commas_and_brackets_make_no_set(base, cells):
    assert values(column(base, cells)) == cells


@pytest.mark.parametrize("names", ["sign_1,sign_2", "Fault 1,Fault 2", "part1,part2", "part,part.1"])
def test_numbered_columns_that_share_their_values_are_one_set(base, names, tmp_path):
    cases = base(f"{names},cause / drip,rust,seal / noise,heat,bearing / rust,noise,case / heat,none,fan")
    (whole,), (first, second) = cases.schema.problem_names, names.split(",")
    assert values(cases, whole) == [{"drip", "rust"}, {"noise", "heat"}, {"rust", "noise"}, {"heat"}]
    reasoner, problem = cbr.Reasoner(cases), {first: "rust", second: "drip"}
    assert (
        reasoner.retrieve(problem)[0].similarity == reasoner.retrieve_many([problem]).similarities[0, 0] == 1
    )
    (new,) = cases.add_many([{f"{whole}_3": "smoke", f"{whole}_1": "heat", "cause": "wire"}])
    assert cases[new][whole] == {"smoke", "heat"}


@pytest.mark.parametrize(
    "text",
    [
        "q1,q2,y / agree,agree,a / agree,disagree,b / disagree,agree,a",
        "size1,size2,y / 1,2,a / 2,3,b / 3,1,a",
        "line1,line2,y / Elm Road,Leeds,a / Oak Lane,York,b",
    ],
)
def test_other_numbered_columns_stay_apart(base, text):
    assert len(base(text).schema.problem) == 2


def test_a_stated_type_keeps_numbered_columns_apart_or_joins_them(base):
    assert (
        len(base("p1,p2,y / ann,bo,a / bo,ann,b", solution="y", types={"p1": "category"}).schema.problem) == 2
    )
    assert values(base("dx1,dx2,y / 401,250,a", solution="y", types={"dx": "set"}), "dx") == [{"401", "250"}]


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["30 m2", "125 m2"], [30, 125], "m2"),
        (["30m²", "125,5 M2", "40"], [30, 125.5, 40], "m²"),
        (["74 bhp", "null bhp", "88.5 bhp", "bhp", "90 bhp"], [74, None, 88.5, None, 90], "bhp"),
        (["2 years", "1 year", "3 years"], [2, 1, 3], "years"),
        (["USD 1,200.50", "USD 80"], [1200.5, 80], "USD"),
        (["3 widgets", "14 widgets", "9 widgets"], [3, 14, 9], "widgets"),
    ],
)
def test_numbers_with_a_unit_are_numbers(base, cells, numbers, unit):
    for options in ({}, {"types": {"x": "number"}}):
        cases = column(base, cells, **options)
        assert values(cases) == numbers and cases.schema["x"].unit == unit
    assert cases.schema.parse({"x": f"7 {unit}"}) == {"x": 7}
    with pytest.raises(cbr.InputError, match=f"expected a number in {unit}"):
        cases.add({"x": "7 ft"})


@pytest.mark.parametrize(
    "cells",
    [["30 m2", "40 m2", "900 sq ft"], ["5 mW", "6 mW", "5 MW"], ["$5", "$6", "€7"], ["5 MB", "6 MB", "7 Mb"]],
)
def test_mixed_units_get_a_message(base, cells):
    with pytest.raises(cbr.InputError, match="line 4, column x.*one unit.*--type x=category"):
        column(base, cells)


@pytest.mark.parametrize(
    "cells", [["4wd", "2wd"], ["1st", "2nd"], ["4G", "5G"], ["12 Elm", "3 Oak"], ["1Story", "2Story"]]
)
def test_words_after_digits_are_no_unit(base, cells):
    assert values(column(base, cells * 2)) == cells * 2


@pytest.mark.parametrize(
    "cells", [["45.000", "120.000", "8.500", "900"], ["45.000", "8.500"], ["45.000 km", "900 km"]]
)
def test_points_that_may_part_thousands_are_asked_about(base, cells):
    with pytest.raises(cbr.InputError, match="line 2, column x.*--decimal"):
        column(base, cells)
    assert values(column(base, cells, decimal=","))[0] == 45_000
    assert values(column(base, cells, decimal="."))[0] == 45


def test_three_decimals_as_a_program_writes_them_need_no_question(base):
    assert values(column(base, ["1.250", "2.375", "0"])) == [1.25, 2.375, 0]
    assert values(base("x,z,y / 45.000,0.5,a / 900,1.25,b")) == [45, 900]


@pytest.mark.parametrize("cells", [["yes", "no"], ["Yes", "NO"], ["Y", "N"], ["t", "f"], ["TRUE", "no"]])
def test_yes_and_no_are_a_boolean(base, cells):
    cases = column(base, cells)
    assert values(cases) == [True, False]
    assert cases.ids("x=false") == cases.ids("x=no") == [2]


def test_a_solution_keeps_its_yes_and_no_and_letters_may_mean_other_things(base):
    assert answer(base("x,y / 1.5,yes / 9,no"), {"x": 1.5}) == "yes"
    assert values(column(base, ["f", "m", "f"])) == ["f", "m", "f"]


@pytest.mark.parametrize(
    ("name", "rows", "first"), [("Nomor", 24, 1), ("Baris", 12, 1), ("Lp", 24, 0), ("No.", 4, 1)]
)
def test_a_row_number_is_not_compared(base, name, rows, first, caplog):
    lines = [f"{first + row},{row % 2},{'a' if 2 * row < rows else 'b'}" for row in range(rows)]
    cases = base(" / ".join([f"{name},v,y", *lines]))
    assert cases.schema.problem_names == ["v"] and "looks like a row id" in caplog.text


def test_the_only_column_is_compared_though_it_counts_up(base):
    assert column(base, range(1, 41), "dose").schema.problem_names == ["dose"]


@pytest.mark.parametrize("name", ["zip", "Postal Code", "PLZ", "error_code", "store_id"])
def test_a_code_is_not_near_another(base, name):
    cases = column(base, [19999, 20001, 90210, 19999], name)
    assert [match.similarity for match in cbr.Reasoner(cases).retrieve({name: 20001}, k=2)] == [1, 0]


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


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Wed Dec 04 00:00:00 UTC 2024", datetime(2024, 12, 4, tzinfo=UTC)),
        ("Wed Dec 04 00:00:00 EST 2024", datetime(2024, 12, 4, 5, tzinfo=UTC)),
        ("Wed Dec  4 10:30:00 2024", datetime(2024, 12, 4, 10, 30)),
        ("Wed, 04 Dec 2024 10:30:00 +0100", datetime(2024, 12, 4, 9, 30, tzinfo=UTC)),
        (
            "Wed Dec 04 2024 10:30:00 GMT+0100 (Central European Time)",
            datetime(2024, 12, 4, 9, 30, tzinfo=UTC),
        ),
        ("2024-12-04 10:30:00 UTC", datetime(2024, 12, 4, 10, 30, tzinfo=UTC)),
        ("Dec 4 2024 10:30:00 PM", datetime(2024, 12, 4, 22, 30)),
        ("2024年12月4日", date(2024, 12, 4)),
        ("\uff11\uff12\uff15\uff10\uff0e\uff15", 1250.5),
        ("(1,250)", -1250),
        ("$(1,250.50)", -1250.5),
        ("1.250,50-", -1250.5),
    ],
)
def test_further_spellings_of_dates_and_numbers(base, cell, expected):
    assert values(column(base, [cell])) == [expected]


def test_a_workbook_names_its_error_cells_and_passes_over_its_notes(tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Sheet1").write_column(0, 0, ["Exported on Monday", "Ask the lab"])
        sheet = book.add_worksheet("Sheet2")
        for row, cells in enumerate([["x", "y"], [1.5, "a"], [None, "b"]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula("A3", "=1/0", None, "#DIV/0!")
    assert read_table(tmp_path / "a.xlsx").records() == [{"x": 1.5, "y": "a"}, {"y": "b"}]
    assert "#DIV/0!: A3" in caplog.text and "Took the sheet Sheet2" in caplog.text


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


@pytest.mark.parametrize(
    "text",
    ["island=Dream, sex=male", "island=Dream and sex=male", "year>2007;sex=male", "island=Dream sex!=male"],
)
def test_two_conditions_in_one_text_are_refused(penguins, text):
    with pytest.raises(cbr.InputError, match="second condition, on sex"):
        penguins.ids(text)


@pytest.mark.parametrize("text", ['island="Dream"', "island = 'Dream'", "island=\"Dream\", 'Dream'"])
def test_quote_marks_around_a_filters_value_are_dropped(penguins, text):
    assert len(penguins.ids(text)) == 124


def test_a_filter_for_a_value_that_no_case_has_gets_a_suggestion(penguins, caplog):
    assert penguins.ids("island=Dreem") == []
    assert "No case has island = 'Dreem'. Did you mean 'Dream'?" in caplog.text


def test_a_nul_is_refused_by_an_export_to_csv(tmp_path):
    with pytest.raises(cbr.InputError, match="row 1, column x.*NUL"):
        cbr.CaseBase.in_memory([{"x": "a\0b"}]).export(tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_numbered_columns_whose_order_decides_stay_apart():
    pairs = list(itertools.permutations(["ann", "bo", "cy", "di"], 2))
    rows = [{"side1": a, "side2": b, "y": a < b} for a, b in pairs for _ in range(2)]
    assert cbr.CaseBase.in_memory(rows, solution="y").schema.problem_names == ["side1", "side2"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("part", ["102E5", "10E2", "1E3"]),
        ("host", ["192.168.100.200", "192.168.100.201"]),
        ("icd9", ["250.00", "401.9"]),
    ],
)
def test_codes_that_would_pass_for_numbers_stay_as_typed(base, name, cells):
    assert values(column(base, cells, name), name) == cells


def test_a_list_in_one_column_does_not_make_thousands_of_anothers_decimals(base):
    with pytest.raises(cbr.InputError, match="column bar.*--decimal"):
        base('bar,channels,y / 1.013,"1,2",a / 2.250,4,b')


def test_a_currency_is_remembered(base):
    cases = column(base, ["$100", "-$20"])
    assert values(cases) == [100, -20] and cases.schema.parse({"x": "$150"}) == {"x": 150}
    with pytest.raises(cbr.InputError, match="one unit"):
        cases.add_many([{"x": "€900"}])


def test_a_header_is_known_by_a_name_that_the_user_gave(base):
    assert len(base("text,spam / win money,spam / see you,ham", solution="spam")) == 2


def test_arff_says_whether_the_day_comes_first(base):
    text = '@relation r / @attribute on date "dd/MM/yyyy" / @attribute y {a} / @data / 01/02/2024,a'
    assert values(base(text, "a.arff"), "on") == [date(2024, 2, 1)]


def test_a_null_object_is_a_gap_in_each_of_its_values():
    cases, row = cbr.CaseBase.in_memory([{"engine": {"hp": 50.5}, "km": 7}]), {"engine": None, "km": 9}
    assert cases.add_many([row]) == [2] and cbr.Reasoner(cases).retrieve_many([row]).ids[0, 0] == 2
    cases.update(1, {"engine": None})
    assert cases[1]["engine.hp"] is None


def test_the_first_files_marks_and_date_order_are_remembered(base, tmp_path):
    cases = base("on;km;y / 25/01/2024;1.250.000;a / 26/01/2024;750.000;b")
    (tmp_path / "more.csv").write_text("on;km;y\n01/02/2024;650.000;b\n")
    expected = {"on": date(2024, 2, 1), "km": 650_000}
    assert cases[cases.add_many(tmp_path / "more.csv")[0]].problem == expected
    assert cases.schema.parse({"on": "01/02/2024", "km": "650.000"}) == expected
    assert [cases.schema["km"].parse(text) for text in ("7,5", "7.5", "1.234,5")] == [7.5, 7.5, 1234.5]
    with pytest.raises(cbr.InputError, match="write 1234 or 1,234"):
        cases.schema["km"].parse("1.234")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4,50,000", "1,58,000"], [450_000, 158_000]),
        (["$7,900", "$950"], [7900, 950]),
        (["$1,200/mo", "$950/mo"], [1200, 950]),
        (["$450K", "$90K"], [450, 90]),
        (["Rp5.500.000,-", "Rp 15.000"], [5_500_000, 15_000]),
        (["Rp 15.000"], [15_000]),
        (["12.500,- €", "1.200.000,- €"], [12_500, 1_200_000]),
        (["89.5平米", "70平米"], [89.5, 70]),
        (["70㎡", "85㎡"], [70, 85]),
        (['15.6"', '14"'], [15.6, 14]),
    ],
)
def test_prices_and_sizes_as_listings_have_them(base, cells, numbers):
    cases = column(base, cells)
    assert values(cases) == numbers == list(map(cases.schema["x"].parse, cells))


def test_round_prices_with_a_point_are_asked_about(base):
    with pytest.raises(cbr.InputError, match="--decimal"):
        column(base, ["12.500 €", "23.450 €"])


@pytest.mark.parametrize("names", ["Symptom_1,Symptom_2", "症状一,症状二"])
def test_a_zero_pads_numbered_columns(base, names):
    cases = base(f"{names},y / fever,0,flu / cough,fever,tb")
    assert [next(iter(case.problem.values())) for case in cases] == [{"fever"}, {"cough", "fever"}]


def test_the_lines_of_a_cell_can_be_a_set():
    cases = cbr.CaseBase.in_memory([{"x": text} for text in ("fever\ncough", "cough\nrash", "fever")])
    assert cases[2]["x"] == {"cough", "rash"}


def test_numbers_lined_up_with_spaces_before_a_tab(base):
    cases = base('18.0   8\t"chevrolet malibu" / 15.0   6\t"ford"', header=False)
    assert list(cases[1].values()) == [18, 8, "chevrolet malibu"]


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
