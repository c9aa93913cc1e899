import csv
import gzip
import json
from datetime import date, datetime

import pytest
import tinydb

import cbr
from casebase.files.read import read_batches, read_table
from tests.shared_data import DATA, PENGUINS, data_file

CLEAN = "name,mass,day,zip\nNA,1200.5,2024-03-31,01234\nNone,,2024-04-02,20500\nelm,3,2024-12-01,00501\n"
EXPECTED = [
    {"name": "NA", "mass": 1200.5, "day": date(2024, 3, 31), "zip": "01234"},
    {"name": "None", "day": date(2024, 4, 2), "zip": "20500"},
    {"name": "elm", "mass": 3, "day": date(2024, 12, 1), "zip": "00501"},
]
AWKWARD = [
    {
        "text": "=1+1",
        "number": 0.1 + 0.2,
        "day": date(2024, 1, 2),
        "tags": frozenset({"a;b", "c"}),
        "ok": True,
        "zip": "007",
    },
    {"text": " spaced ", "number": -3, "day": None, "tags": frozenset({"c"}), "ok": False, "zip": "010"},
    {
        "text": '\'@quoted; "twice"\nover two lines',
        "number": None,
        "day": date(1999, 12, 31),
        "tags": None,
        "ok": None,
        "zip": None,
    },
    {
        "text": "NA",
        "number": 1e-9,
        "day": date(2024, 3, 4),
        "tags": frozenset({"-x"}),
        "ok": True,
        "zip": "1",
    },
]


@pytest.fixture
def read(tmp_path):
    def reader(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options).records()

    return reader


def dated(*spellings):
    text = CLEAN
    for iso, spelling in zip(("2024-03-31", "2024-04-02", "2024-12-01"), spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
        CLEAN.replace("1200.5", '"$1,200.50"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace(",,", ",?,"),
        CLEAN.replace(",,", ",NA,"),
        "Survey of trees\n\n" + CLEAN,
        "Survey,,,\nExported:,today,,\n" + CLEAN,
        dated("31/03/2024", "02/04/2024", "01/12/2024"),
        dated("3/31/24", "4/2/24", "12/1/24"),
        dated("31.03.2024", "2 April 2024", '"Dec 1, 2024"'),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options", "value"),
    [
        ("x,n\n01/02/2024,1\n", "line 2, column x.*--day-first", {"day_first": True}, date(2024, 2, 1)),
        ("x,n\ncafé,1\n".encode("cp1252"), "line 2 is not utf-8.*--encoding", {"encoding": "cp1252"}, "café"),
        ("x,n\ncafé,1\n".encode("utf-16"), "line 1 is not utf-8.*--encoding", {"encoding": "utf-16"}, "café"),
        (
            "x,n\n1,1\n2,1\nunknown,1\n4,1\n",
            "line 4, column x.*--missing 'unknown'",
            {"missing": ["unknown"]},
            1,
        ),
        ("x,n\n1,1\n2,1\nmany,1\n4,1\n", "--type x=category", {"types": {"x": "category"}}, "1"),
        ("x;n\n1.234;1\n", "line 2, column x.*--decimal", {"decimal": ","}, 1234),
        ('x,n\n"1,234",1\n', "line 2, column x.*--decimal", {"decimal": "."}, 1234),
        ("x,2024\n5,1\n", "line 1 looks like data.*--header-line", {"header_line": 1}, 5),
    ],
)
def test_what_is_ambiguous_names_the_place_and_the_option_that_settles_it(
    read, content, message, options, value
):
    with pytest.raises(cbr.InputError, match=message):
        read(content)
    assert read(content, **options)[0]["x"] == value


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "a,b\n1,2\n3\n4,5\n", "line 3 has 1 cells"),
        ("a.csv", 'a,b\n1,"never closed\n2,3\n', "line 2.*quotes"),
        ("a.csv", "a,A\n1,2\n", "two attributes are named"),
        ("a.csv", "a,b\nx,1\ny,2\nTotal,3\n", "line 4 looks like a row of totals"),
        ("a.csv", "a,b\n31/01/2024,1\n01/31/2024,2\n", "line 3, column a.*starts with the day"),
        ("a.csv", "a,b\n1,2\n1e999,2\n3,4\n", "line 3, column a"),
        pytest.param("a.csv", "a,b\n1," + "x" * 1_000_001, "line 2.*limit", id="cell"),
        pytest.param("a.csv", ",".join(f"c{i}" for i in range(2001)), "limit is 2,000", id="columns"),
        ("a.json", '[{"a": ' + '{"b": ' * 9 + "1" + "}" * 10 + "]", "nested more than 8"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "line 2.*not valid JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot read"),
        ("a.parquet", "not parquet", "cannot read"),
        ("a.xlsx", "not a workbook", "cannot read"),
    ],
)
def test_a_broken_or_oversized_file_gets_a_clear_error(read, name, content, message):
    with pytest.raises(cbr.InputError, match=message):
        read(content, name)


def test_another_letter_case_in_headers_and_categories_matches(penguins, tmp_path):
    (tmp_path / "more.csv").write_text("Species, ISLAND\nADELIE,dream\n")
    assert penguins.add_many(tmp_path / "more.csv") == [345]
    assert 345 in penguins.ids({"island": "Dream", "species": "Adelie"})


def test_a_tinydb_file_imports(tmp_path):
    with tinydb.TinyDB(tmp_path / "old.json") as database:
        database.insert_multiple([{"a": 1, "size": {"width": 2}}, {"a": 3}])
    assert read_table(tmp_path / "old.json").records() == [{"a": 1, "size.width": 2}, {"a": 3}]


def test_one_columns_decimal_commas_settle_anothers_thousands(read):
    assert read('a,b\n"1,5",12.000\n') == [{"a": 1.5, "b": 12_000}]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.30000000000000004", "", "", "NA", "NA", "?", "-1e-3"], [0.1 + 0.2, *[None] * 5, -0.001]),
        (["+1", ".5", "2.", "none", "-nan"], [1, 0.5, 2, None, None]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1 200,5 €", "−3 €"], [1200.5, -3]),
        (["1_000", "2_000"], ["1_000", "2_000"]),
        (["NA1", "2NA"], ["NA1", "2NA"]),
        (["10", "007"], ["10", "007"]),
    ],
)
def test_a_columns_cells_together_say_how_to_read_it(read, cells, expected):
    rows = read("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    assert [row.get("x") for row in rows] == expected


def test_a_late_cell_has_a_say_in_its_columns_type(read):
    rows = read("x,y\n" + "1,1\n" * 60_000 + "007,+2\n")
    assert [rows[0], rows[-1]] == [{"x": "1", "y": 1}, {"x": "007", "y": 2}]


def test_a_nul_in_a_worksheet_stays_in_its_cell(tmp_path):
    rows = [{"x": "a\0b"}, {"x": "c"}]
    cbr.CaseBase.in_memory(rows).export(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").records() == rows


def test_nan_in_json_is_a_missing_value(read):
    assert read('[{"a": NaN, "b": 1}, {"a": 2.5}]', "data.json") == [{"b": 1}, {"a": 2.5}]


def test_times_keep_their_hour(read):
    assert (
        read("at,n\n2024-03-31 14:05,1\n3/31/2024 2:05 PM,1\n")
        == [{"at": datetime(2024, 3, 31, 14, 5), "n": 1}] * 2
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "json", "jsonl", "jsonl.gz", "parquet", "xlsx"])
def test_an_export_imports_back_unchanged(tmp_path, suffix, penguins):
    for cases in (cbr.CaseBase.in_memory(AWKWARD), penguins):
        cases.export(tmp_path / f"out.{suffix}", force=True)
        assert list(cbr.CaseBase.in_memory(tmp_path / f"out.{suffix}")) == list(cases)
    assert [dict(case) for case in cbr.CaseBase.in_memory(AWKWARD)] == AWKWARD


def test_exported_text_cannot_run_as_a_formula(tmp_path):
    cbr.CaseBase.in_memory([{"=name": text} for text in ("=1+1", "+a", "-a", "@a", "\t=a", " =a")]).export(
        tmp_path / "out.csv"
    )
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert len(cells) == 7 and all(cell.startswith("'") for cell in cells)


def test_an_export_does_not_replace_a_file_unasked(penguins, tmp_path):
    (tmp_path / "mine.csv").write_text("precious")
    with pytest.raises(cbr.InputError, match="already exists"):
        penguins.export(tmp_path / "mine.csv")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_batches_add_up_to_the_whole(penguins, tmp_path, suffix):
    penguins.export(tmp_path / f"out.{suffix}")
    batches = list(read_batches(tmp_path / f"out.{suffix}", penguins.schema, 100))
    assert [table.rows for table in batches] == [100, 100, 100, 44]
    assert [row for table in batches for row in table.records()] == read_table(PENGUINS).records()


def test_csv_spectrum_reads_as_its_json_says():
    for path in sorted(data_file("csv-spectrum/csvs").iterdir()):
        expected = json.loads((DATA / "csv-spectrum" / "json" / f"{path.stem}.json").read_text())
        as_text = dict.fromkeys(expected[0], "category")
        assert read_table(path, types=as_text).records() == [
            {k: v for k, v in row.items() if v} for row in expected
        ]


@pytest.mark.parametrize(
    ("name", "solution", "expected", "ignored"),
    [
        (
            "ames_housing.csv.gz",
            "saleprice",
            {"ms_subclass": "category", "mas_vnr_type": "category", "saleprice": "number"},
            ["order", "pid"],
        ),
        ("banking77.csv.gz", "category", {"text": "text"}, []),
        ("breast_cancer_wisconsin.csv", "class", {"bare_nuclei": "number"}, ["id"]),
        ("car_evaluation.csv", "class", {"doors": "category"}, []),
        ("credit_approval.csv", "class", {"a11": "number", "a14": "number"}, []),
        ("mycbr_used_cars.csv", "price", {"model": "category"}, ["case_id", "car_code"]),
        ("travel.csv", "hotel", {"hotel": "category"}, ["journey_code"]),
        ("wine.csv", "class", {"class": "code"}, []),
    ],
)
def test_public_tables_get_sensible_types(name, solution, expected, ignored):
    schema = cbr.CaseBase.in_memory(data_file(name), solution=solution).schema
    assert {key: schema[key].type for key in expected} == expected
    assert [attribute.name for attribute in schema if attribute.role == "ignored"] == ignored


def test_only_an_ambiguous_date_gets_the_advice_on_order():
    with pytest.raises(
        cbr.InputError, match="row 1, column day: .*YYYY-MM-DD, or pass --day-first or --month-first$"
    ):
        read_table([{"day": "01/02/2024"}])
    with pytest.raises(cbr.InputError, match="got 'month first'$"):
        read_table([{"day": "month first"}], types={"day": "date"})


def test_a_number_among_dates_is_named_with_its_row():
    with pytest.raises(cbr.InputError, match="row 3, column day: '5' stands in a column of dates"):
        read_table([{"day": "2024-01-01"}, {"day": "2024-01-02"}, {"day": 5}])
