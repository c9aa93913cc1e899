"""What the values of every type share: being missing, being equal as text, and their JSON form."""

import math
import re
import unicodedata
from datetime import date
from typing import Any

import orjson

MAX_TEXT = 1_000_000
MAX_MAGNITUDE = 1e150  # so that differences and squares stay finite
LONG = 2.0**53  # from here on, several whole numbers round to one float
WHOLE_NUMBERS = range(-(2**63), 2**64)  # those that are stored with every digit
# These mean "no value" wherever they cannot be a category's own text.
MISSING_WORDS = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_OTHER_MARKS = {
    0x2212: "-",
    0x066B: ".",
    0x066C: ",",
}  # the minus sign, and Arabic's decimal and thousands marks
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")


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


def with_plain_digits(text: str) -> str:
    """A ``text`` with the digits and signs of ASCII in place of those of other scripts.

    >>> with_plain_digits("\uff11\uff12\uff0e\uff15 m²")
    '12.5 m²'
    """
    if text.isascii():
        return text
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text.translate(_FULL_WIDTH | _OTHER_MARKS))


def python_value(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own. Any other ``value`` stays as it is."""
    if type(value).__module__ != "numpy" or value.ndim:
        return value
    if value.dtype.char in "ef":  # a narrow 46.3 stands for 46.3, and not for 46.29999923706055
        return float(str(value))
    if value.dtype.kind in "Mm":
        return value.astype(f"{value.dtype.kind}8[us]").item()
    return value.item()


def is_missing(value: Any) -> bool:
    """Whether ``value`` is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def jsonable(value: Any) -> Any:
    """The JSON form of a parsed ``value``. Parsing it gives the value back."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, frozenset | set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, tuple) else value


def json_bytes(value: Any) -> bytes:
    """JSON for ``value``, which may hold parsed values."""
    try:
        return orjson.dumps(value, default=jsonable)
    except TypeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # orjson wraps whatever ``default`` raises
            raise error.__cause__ from None
        raise
