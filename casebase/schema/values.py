"""The attribute types: how a single value of each is checked, stored and compared."""

import base64
import json
import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Number
from typing import Any

import orjson
from attrs import evolve, frozen

from casebase.errors import InputError, shown
from casebase.schema import dates

MAX_TEXT = 1_000_000
MAX_MAGNITUDE = 1e150  # so that differences and squares stay finite
# These mean "no value" wherever they cannot be a category's own text.
MISSING_WORDS = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_TRUTH = dict.fromkeys(["true", "yes", "t", "y", "1"], True) | dict.fromkeys(
    ["false", "no", "f", "n", "0"], False
)
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DIGITS = re.compile(r"([-+]?[0-9]{1,200})(?:\.0*)?")
WHOLE_NUMBERS = range(-(2**63), 2**64)  # those that are stored with every digit
_FRACTION = re.compile(r"-?[0-9]*\.[0-9]+")


def caseless(text: str) -> str:
    """The form in which two texts count as equal.

    >>> caseless("  STRASSE ") == caseless("Straße")
    True
    """
    if text.isascii():
        return text.strip().lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def spelling(text: str) -> str:
    """The form in which two texts are spelled the same: unlike `caseless`, it tells 5 mW from 5 MW."""
    return unicodedata.normalize("NFC", text).strip()


def _number(value: Any) -> int | float:
    if isinstance(value, str):
        if "_" in value:  # Python reads 1_000; people do not mean that
            raise ValueError
        text = value.strip().replace("−", "-")
        value = _read_number(text)
    elif isinstance(value, bool) or not isinstance(value, Number):
        raise TypeError
    if not abs(value) <= MAX_MAGNITUDE:
        raise ValueError
    if isinstance(value, Integral) or (isinstance(value, Decimal) and _is_long(value)):
        return _whole(int(value))
    return float(value)


def _is_long(number: Any) -> bool:
    """Whether it is a whole number that a float may not tell from its neighbours."""
    return bool(abs(number) >= 2**53 and number == int(number))


def _read_number(text: str) -> int | float:
    digits = _DIGITS.fullmatch(text)
    if digits and (_WHOLE.fullmatch(text) or _is_long(int(digits[1]))):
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


def _text(value: Any) -> str:
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError
        value.encode()  # a lone surrogate cannot be stored
        return str(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Number | date):
        return str(value)
    raise TypeError


def _code(value: Any) -> int | str:
    text = _text(value)
    whole = text.strip().removesuffix(".0")
    if _FRACTION.fullmatch(whole):
        raise InputError(
            f"{whole} is not a class code. If these are amounts, give the attribute the type number"
        )
    return int(whole) if _WHOLE.fullmatch(whole) and abs(int(whole)) < 2**63 else text


def _boolean(value: Any) -> bool:
    return _TRUTH[caseless(_text(value))]


def _date(value: Any) -> date:
    return dates.parse_date(value.isoformat() if isinstance(value, date) else _text(value))


def _items(value: Any) -> list[Any]:
    """The members of a collection, or of a text that lists them as JSON or with ; or , between."""
    if isinstance(value, str):
        text = value.strip()
        if text.startswith("["):
            return list(json.loads(text))  # orjson would round a whole number beyond 64 bits
        return [part.strip() for part in text.split(";" if ";" in text else ",") if part.strip()]
    if isinstance(value, Mapping | bytes) or not isinstance(value, Iterable):
        raise TypeError
    return [_plain(item) for item in value]


def _set(value: Any) -> frozenset[Any]:
    items = _items(value)
    return frozenset(item if type(item) is int and item in WHOLE_NUMBERS else _text(item) for item in items)


def _vector(value: Any) -> tuple[float, ...]:
    numbers = tuple(float(_number(item)) for item in _items(value))
    if not numbers:
        raise ValueError
    return numbers


def _place(value: Any) -> tuple[float, ...]:
    latitude, longitude = _vector(value)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError
    return latitude, longitude


def _vector_key(value: tuple[float, ...]) -> str:
    return base64.b64encode(array("d", value).tobytes()).decode()


def _vector_of(key: str) -> array:
    return array("d", base64.b64decode(key))


def _plain(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own."""
    if type(value).__module__ != "numpy" or value.ndim:
        return value
    return value.astype("datetime64[us]").item() if value.dtype.kind == "M" else value.item()


def _same(value: Any) -> Any:
    return value


@frozen
class ValueType:
    """One attribute type.

    Numbers and dates have ``to_number``. All others have ``key``, a text that equal values share,
    and are held in columns as codes for those keys. ``from_key`` gives what a measure compares.
    """

    expected: str
    convert: Callable[[Any], Any]
    to_number: Callable[[Any], float] | None = None
    key: Callable[[Any], str] = str
    from_key: Callable[[str], Any] = _same
    keeps_words: bool = False
    stored: tuple[type, ...] = ()  # the JSON types that need no parsing when a case is read

    def parse(self, value: Any) -> Any:
        """Give the value in this type, or None when it is missing."""
        if type(value) not in (str, int, float):
            value = _plain(value)
        if isinstance(value, str):
            if not value.strip() or (not self.keeps_words and value.strip().lower() in MISSING_WORDS):
                return None
        elif is_missing(value):
            return None
        return self.convert(value)


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' NA and NaT."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def jsonable(value: Any) -> Any:
    """The JSON form of a parsed value. Parsing it gives the value back."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, frozenset | set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, tuple) else value


def json_bytes(value: Any) -> bytes:
    """JSON for data that may hold parsed values."""
    try:
        return orjson.dumps(value, default=jsonable)
    except TypeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # orjson wraps whatever ``default`` raises
            raise error.__cause__ from None
        raise


_TEXT = ValueType(
    f"text of at most {MAX_TEXT:,} characters", _text, key=caseless, keeps_words=True, stored=(str,)
)
TEXT_SOLUTION = evolve(
    _TEXT, key=spelling
)  # a written answer is given back as it stands, so its letter case counts
TYPES: dict[str, ValueType] = {
    "number": ValueType("a finite number such as 12.5", _number, to_number=float, stored=(int, float)),
    "date": ValueType("a date such as 2024-03-31", _date, to_number=dates.to_number),
    "category": _TEXT,
    "code": ValueType(
        "a whole-number code or a label",
        _code,
        key=lambda v: caseless(str(v)),
        keeps_words=True,
        stored=(int,),
    ),
    "boolean": ValueType("true or false", _boolean, key=lambda v: str(v).lower(), stored=(bool,)),
    "text": _TEXT,
    "set": ValueType(
        "a set such as red;green",
        _set,
        key=lambda v: orjson.dumps(sorted({caseless(str(item)) for item in v})).decode(),
        from_key=lambda key: frozenset(orjson.loads(key)),
        keeps_words=True,
    ),
    "place": ValueType("latitude,longitude in degrees", _place, key=_vector_key, from_key=_vector_of),
    "vector": ValueType("a list of numbers", _vector, key=_vector_key, from_key=_vector_of),
    # An attribute with no value yet. The first value stored decides its type.
    "auto": ValueType("a value", _text, key=lambda v: caseless(str(v)), keeps_words=True),
}
