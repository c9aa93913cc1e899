"""What the values of every type share: being missing, being equal as text, and their JSON form."""

import math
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


def python_value(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own. Any other ``value`` stays as it is."""
    if type(value).__module__ != "numpy" or value.ndim:
        return value
    return value.astype("datetime64[us]").item() if value.dtype.kind == "M" else value.item()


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
