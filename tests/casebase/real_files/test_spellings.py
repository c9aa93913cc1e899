"""Numbers and dates as people type them: with units, currencies and either decimal mark."""

from datetime import UTC, date, datetime

import pytest

import cbr
from tests.casebase.real_files.support import column, values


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


def test_a_list_in_one_column_does_not_make_thousands_of_anothers_decimals(base):
    with pytest.raises(cbr.InputError, match="column bar.*--decimal"):
        base('bar,channels,y / 1.013,"1,2",a / 2.250,4,b')


def test_a_currency_is_remembered(base):
    cases = column(base, ["$100", "-$20"])
    assert values(cases) == [100, -20] and cases.schema.parse({"x": "$150"}) == {"x": 150}
    with pytest.raises(cbr.InputError, match="one unit"):
        cases.add_many([{"x": "€900"}])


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


def test_numbers_lined_up_with_spaces_before_a_tab(base):
    cases = base('18.0   8\t"chevrolet malibu" / 15.0   6\t"ford"', header=False)
    assert list(cases[1].values()) == [18, 8, "chevrolet malibu"]
