"""Filters as people type them."""

import pytest

import cbr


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
