"""The types whose values lie on a line."""

import numbers
import re
from datetime import date
from decimal import Decimal
from typing import Any

from casebase.errors import InputError, shown
from casebase.schema import dates
from casebase.schema.types.base import NUMBERS, AttributeType
from casebase.schema.types.labels import WHOLE, as_text
from casebase.schema.values import MAX_MAGNITUDE, WHOLE_NUMBERS, with_plain_digits

_DIGITS = re.compile(r"([-+]?[0-9]{1,200})(?:\.0*)?")


class Number(AttributeType):
    """A finite number. A whole one of up to 64 bits keeps every digit."""

    name, expected = "number", "a finite number such as 12.5"
    family, measure = NUMBERS, "linear"
    stored = (int, float)
    json_schema = {"type": ["number", "null"]}

    def convert(self, value: Any) -> int | float:
        """Takes a number or its text, but no truth value."""
        return as_number(value)

    def to_number(self, value: Any) -> float:
        """The nearest float. The columns keep long whole numbers apart in other ways."""
        return float(value)

    def from_number(self, number: float) -> int | float:
        """An int where the float is exactly a whole number."""
        return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)

    def compared(self, value: Any) -> Any:
        """The number itself."""
        return value  # Python compares long whole numbers exactly, where their floats may not differ


class Date(AttributeType):
    """A date, or a date with a time. Its number counts microseconds, and the user's unit is a day."""

    name, expected = "date", "a date such as 2024-03-31"
    family, measure = NUMBERS, "linear"
    unit = dates.DAY
    json_schema = {"type": ["string", "null"], "description": "An ISO 8601 date, or date and time"}
    hint = "YYYY-MM-DD"

    def convert(self, value: Any) -> date:
        """Takes a date, or a text in any spelling that `parse_date` reads."""
        return dates.parse_date(value.isoformat() if isinstance(value, date) else as_text(value))

    def to_number(self, value: Any) -> float:
        """Microseconds since 1970."""
        return dates.to_number(value)

    def from_number(self, number: float) -> date:
        """A date with a time, or a plain date at midnight."""
        return dates.from_number(number)


def as_number(value: Any) -> int | float:
    """``value``, a number or its text, as an int or a float. Raises ValueError or TypeError."""
    if isinstance(value, str):
        if "_" in value:  # Python reads 1_000; people do not mean that
            raise ValueError
        value = _read_number(with_plain_digits(value.strip()))
    elif isinstance(value, bool) or not isinstance(value, numbers.Number):
        raise TypeError
    if not abs(value) <= MAX_MAGNITUDE:
        raise ValueError
    if isinstance(value, numbers.Integral) or (isinstance(value, Decimal) and _is_long(value)):
        return _whole(int(value))
    return float(value)


def _is_long(number: Any) -> bool:
    """Whether it is a whole number that a float may not tell from its neighbours."""
    return bool(abs(number) >= 2**53 and number == int(number))


def _read_number(text: str) -> int | float:
    digits = _DIGITS.fullmatch(text)
    if digits and (WHOLE.fullmatch(text) or _is_long(int(digits[1]))):
        return int(digits[1])
    return float(text)


def _whole(number: int) -> int | float:
    """A longer whole number is taken only if a float keeps its digits, as it does those of 10**30."""
    if number in WHOLE_NUMBERS:
        return number
    if float(number) != number and Decimal(repr(float(number))) != number:
        raise InputError(
            f"{shown(number)} has more digits than a number keeps. If it is an id, give the attribute the "
            "type category; if it is an amount, round it"
        )
    return float(number)
