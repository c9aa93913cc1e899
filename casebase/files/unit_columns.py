"""Find the unit that the numbers of a column are written with."""

from collections import Counter
from itertools import islice

from casebase.errors import shown
from casebase.files.distinct import DistinctCells
from casebase.schema.units import SIGNS, is_blank_amount, is_well_known, split_unit, unit_key

_SAMPLE = 100
_SHARING = 3  # numbers that must share a word, set apart by a space, before that counts as a unit


def without_unit(cells: DistinctCells, texts: list[str], may_learn: bool) -> tuple[str, list[str]]:
    """The column's unit, or an empty text, and its distinct ``texts`` without it. Mixed units are refused.

    Unless it ``may_learn`` a unit from the ``cells``, that is the one of their attribute.
    """
    attribute = cells.attribute
    unit = attribute.unit or _unit_shown(cells, texts)
    if not unit:
        return "", texts
    if not (attribute.unit or may_learn):
        if unit in SIGNS:  # a sign is only how the amounts are dressed
            return "", texts
        code = next(code for code, text in enumerate(texts) if split_unit(text)[1])
        cells.refuse(
            code,
            f"{shown(texts[code])} has a unit, and the model gives none. If all its numbers are in {unit}, "
            f'add unit = "{unit}" to the attribute in the model',
        )
    numbers, key = [], unit_key(unit)
    for code, text in enumerate(texts):
        number, own = split_unit(text)
        if own and unit_key(own) != key:
            _refuse_mixed(cells, code, text, unit)
        numbers.append("" if not own and is_blank_amount(text, unit) else number)
    return unit, numbers


def require_one_currency(cells: DistinctCells, texts: list[str]) -> None:
    """Refuse amounts with different signs of a currency, or with those and percent signs."""
    joined = "".join(texts)
    signs = sorted((sign for sign in SIGNS if sign in joined), key=joined.index)
    if len(signs) > 1:
        code = next(code for code, text in enumerate(texts) if signs[1] in text)
        _refuse_mixed(cells, code, texts[code], signs[0])


def _unit_shown(cells: DistinctCells, texts: list[str]) -> str:
    """The commonest unit, if most texts have one. For a column whose type is open, it must surely be one."""
    sample = list(islice(filter(None, texts), _SAMPLE))
    if 2 * sum(bool(split_unit(text)[1]) for text in sample) <= len(sample):
        return ""
    pairs = [(text, unit) for text in texts if (unit := split_unit(text)[1])]
    spellings = Counter(unit for _, unit in pairs)
    commonest = spellings.most_common(1)[0][0]
    if not cells.attribute.is_open or set(spellings) <= set(SIGNS):
        return commonest
    spaced = Counter(unit_key(unit) for text, unit in pairs if text.endswith(f" {unit}"))
    if not all(_is_surely_a_unit(unit, spaced[unit_key(unit)]) for unit in spellings):
        return ""
    role = cells.attribute.role
    # A solution such as "5 mg" is a class, unless there are many. What is not compared may stay as it is written.
    are_amounts = len(pairs) > 20 or (len(pairs) >= _SHARING and 2 * len(pairs) > len(cells.codes))
    if role == "ignored" or (
        role == "solution" and not (are_amounts and len(set(map(unit_key, spellings))) == 1)
    ):
        return ""
    return commonest


def _is_surely_a_unit(unit: str, spaced_numbers: int) -> bool:
    is_capital_letter = len(unit) == 1 and unit.isupper()  # as in 4G, or the seat 12L
    return spaced_numbers >= _SHARING or (
        is_well_known(unit) and (spaced_numbers > 0 or not is_capital_letter)
    )


def _refuse_mixed(cells: DistinctCells, code: int, text: str, unit: str) -> None:
    cells.refuse(
        code,
        f"{shown(text)} stands among numbers in {unit}. Convert them to one unit, or give the column the type "
        f"category (--type {cells.attribute.name}=category)",
    )
