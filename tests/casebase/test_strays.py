"""Stray values: a new case base pins the range of the rest, and check names them."""

from datetime import date, timedelta

import numpy as np
import pytest

import cbr
from casebase.strays import usual_values
from cbr.tuning.marks import untuned
from tests.shared_data import data_file

YEARS = [2005, 2006, 2019, 2020, 0]
CARS = [{"year": y, "price": p} for y, p in zip(YEARS, [3000, 3500, 18000, 20000, 4000], strict=True)]
EVENLY = (np.arange(1000) + 0.5) / 1000  # for a distribution's quantiles


def pins(cases):
    return {a.name: a.settings["range"] for a in cases.schema if "range" in a.settings}


def strays_named(cases):
    return [finding for finding in cbr.check(cases) if "stray" in finding.message]


def apart(cases):
    (match,) = cbr.Reasoner(cases).retrieve({"year": 2000}, 1, where="year=2015")
    return match.similarity < 0.6


def test_a_new_base_pins_the_range_of_the_rest_and_says_so(tmp_path, caplog):
    with cbr.CaseBase.create(tmp_path / "cars.cbr", CARS, solution="price") as cases:
        (match,) = cbr.Reasoner(cases).retrieve({"year": 2005}, 1, where="year=2020")
    assert match.similarity == 0
    assert "range = 15 # leaves out stray values" in (tmp_path / "cars.cbr" / "model.toml").read_text()
    (notice,) = caplog.messages
    assert "year has 1 stray value, far from the usual 2005 to 2020" in notice and "range = 15" in notice


def test_the_first_import_pins_a_range_and_a_later_one_does_not():
    empty = cbr.CaseBase.in_memory(solution="price")
    started = cbr.CaseBase.in_memory(CARS[:2], solution="price")
    for cases in (empty, started):
        cases.add_many(CARS)
    assert (pins(empty), pins(started)) == ({"year": 15}, {})


def test_the_range_of_dates_is_pinned_in_days():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(0, 101, 5)] + [date(1900, 1, 1), None]
    assert pins(cbr.CaseBase.in_memory([{"seen": day, "size": 1.5} for day in days])) == {"seen": 100}


def test_a_trail_of_wrong_years_is_left_out_in_any_row_order():
    cases = cbr.CaseBase.in_memory(data_file("cbrkit_cars.csv"), solution="price")
    backwards = cbr.CaseBase.in_memory([dict(case) for case in cases][::-1], solution="price")
    assert pins(cases) == pins(backwards) == {"year": 35} and apart(cases)
    pinned, stretched = (
        cbr.evaluate(cbr.Reasoner(cases, reuse="vote", measures=measures)).main.merit
        for measures in ({}, {"year": cbr.Linear()})
    )
    assert pinned > stretched


@pytest.mark.parametrize(
    ("usual", "strays"),
    [
        (range(2000, 2021), [65, 327]),
        (range(2000, 2021), [0, 20200]),
        ([*range(2000, 2021)] * 4, [0] * 15),  # a placeholder
        ([0] * 900 + [*range(100, 800, 7)], [999_999]),
        (np.exp(2 * EVENLY), [-999, 1e150]),
        ([*range(2000, 2021)] * 40, 1950 - 1900 * EVENLY[::20] ** 1.5),  # a trail
    ],
)
def test_strays_are_found_in_any_order_and_at_either_end(usual, strays):
    numbers = np.random.default_rng(0).permutation([*usual, *strays, np.nan])
    assert usual_values(numbers) == (min(usual), max(usual))
    assert usual_values(-numbers) == (-max(usual), -min(usual))


@pytest.mark.parametrize(
    "numbers",
    [
        pytest.param([0] * 999 + [1], id="a rare flag"),
        pytest.param(
            [0] * 2900 + [144, 228, 368, 444, 480, 512, 519, 555, 576, 648, 738, 800], id="mostly zero"
        ),
        pytest.param([0] * 990 + [1, 2, 3, 4, 500, 600, 700, 800], id="mostly zero, and some small"),
        pytest.param(1 / EVENLY, id="a power law"),
        pytest.param(1 / EVENLY[::20] ** 2, id="a steeper one"),
        pytest.param(np.tan(np.pi * (EVENLY - 0.5)), id="two heavy tails"),
        pytest.param(10.0 ** np.arange(8), id="powers of ten"),
        pytest.param([*range(50), *range(5000, 5050)], id="two clusters"),
        pytest.param([*range(95), *range(5000, 5005)], id="a small cluster"),
        pytest.param([*EVENLY, *(500 + 1000 * EVENLY[::20])], id="a wide cluster"),
        pytest.param([1, 2, 3, 1000], id="four values"),
        pytest.param([1, 2, 3, 4, 60], id="five values"),
        pytest.param([1, 1, 2, 2, 2, 1000], id="two usual values"),
        pytest.param([7] * 30, id="one value"),
        pytest.param([np.nan] * 30, id="no value"),
    ],
)
def test_honest_values_are_not_strays(numbers):
    assert usual_values(np.array(numbers, float)) is None


@pytest.mark.parametrize("name", ["adult.csv.gz", "ames_housing.csv.gz", "shuttle.csv.gz", "segment.csv"])
def test_skewed_public_tables_get_no_range(name):
    assert pins(cbr.CaseBase.in_memory(data_file(name))) == {}


@pytest.mark.parametrize(
    "given", [{"range": 500}, {"measure": "linear"}, {"measure": "exponential"}, {"role": "ignored"}]
)
def test_what_the_user_gave_is_kept(given, caplog):
    model = cbr.Model({"attributes": {"year": {"type": "number", **given}}})
    assert cbr.CaseBase.in_memory(CARS, solution="price", model=model).schema["year"] == model.schema["year"]
    assert not caplog.messages


def test_tuning_may_replace_a_pinned_range_until_its_comment_is_deleted():
    model = cbr.Model('[attributes]\nyear = { type = "number", weight = 2 }\n')
    pinned = cbr.CaseBase.in_memory(CARS, solution="price", model=model).model
    assert pinned.schema["year"].settings == {"weight": 2, "range": 15}
    assert untuned(pinned).schema["year"].settings == {"weight": 2}
    adopted = cbr.Model(pinned.text.replace("# leaves out", "# mine: leaves out"))
    assert untuned(adopted) == adopted


def test_check_names_strays_with_or_without_a_pinned_range():
    (pinned,) = strays_named(cbr.CaseBase.in_memory(CARS, solution="price"))
    grown = cbr.CaseBase.in_memory(CARS[:4], solution="price")
    grown.add(CARS[4])
    (unpinned,) = strays_named(grown)
    for finding in (pinned, unpinned):
        assert finding.ids == (5,) and "year has a stray value (0)" in finding.message
        assert "cbr edit" in finding.message
    assert "range = 15" in unpinned.message and "range" not in pinned.message


def test_a_stray_solution_is_named_and_gets_no_range():
    cases = cbr.CaseBase.in_memory(CARS, solution="year")
    assert pins(cases) == {} and [finding.ids for finding in strays_named(cases)] == [(5,)]
