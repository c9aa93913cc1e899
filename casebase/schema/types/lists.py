"""The types whose values have several members."""

import base64
import math
import re
import struct
from array import array
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import orjson

from casebase.schema.types.base import AttributeType
from casebase.schema.types.labels import as_text
from casebase.schema.types.numbers import as_number
from casebase.schema.values import MAX_MAGNITUDE, WHOLE_NUMBERS, caseless, python_value

SEPARATORS = ";|\n,"  # the first of these that a text has parts its members
_BRACKETS = ("[]", "{}", "()")
# A member as Python or a person writes it between brackets, and the comma after it.
_LISTED = re.compile(
    r"""\s*+(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^][{}(),;:'"]++))\s*+(?:[,;]|\Z)"""
)


def member_key(member: Any) -> str:
    """The form that the spellings of a set's ``member`` share."""
    return caseless(str(member))


class Set(AttributeType):
    """Labels in no order."""

    name, expected = "set", "a set such as red;green"
    family, measure = "set", "jaccard"
    compound = keeps_words = True
    json_schema = {"type": ["array", "null"], "items": {"type": ["string", "integer"]}}
    hint = "a; b; c"

    def convert(self, value: Any) -> frozenset[Any]:
        """The `members`: whole numbers as they are, and any other as text."""
        return frozenset(
            item if type(item) is int and item in WHOLE_NUMBERS else as_text(item) for item in members(value)
        )

    def key(self, value: Any) -> str:
        """A sorted JSON list of the members, as caseless texts."""
        return orjson.dumps(sorted(set(map(member_key, value)))).decode()

    def from_key(self, key: str) -> frozenset[str]:
        """The members as caseless texts."""
        return frozenset(orjson.loads(key))


class Vector(AttributeType):
    """Numbers in order, as many in every case."""

    name, expected = "vector", "a list of numbers"
    family, measure = "vector", "cosine"
    compound = uniform = True
    has_spellings = False
    json_schema = {"type": ["array", "null"], "items": {"type": "number"}}
    hint = "0.1, 0.2, …"

    def convert(self, value: Any) -> tuple[float, ...]:
        """The `members` as floats. There must be at least one."""
        numbers = _plain_floats(value) or tuple(float(as_number(item)) for item in members(value))
        if not numbers:
            raise ValueError
        return numbers

    def key(self, value: Any) -> str:
        """The floats' bytes in base64, which loses no digit."""
        return base64.b64encode(struct.pack(f"{len(value)}d", *value)).decode()

    def from_key(self, key: str) -> array:
        """The floats, in an array that NumPy can view without a copy."""
        return array("d", base64.b64decode(key))


class Place(Vector):
    """Latitude and longitude."""

    name, expected = "place", "latitude,longitude in degrees"
    family, measure = "place", "great-circle"
    uniform = False  # `convert` sees to the length
    json_schema = {**Vector.json_schema, "minItems": 2, "maxItems": 2}
    hint = "latitude, longitude"

    def convert(self, value: Any) -> tuple[float, ...]:
        """Two numbers: a latitude within ±90, and a longitude within ±180."""
        latitude, longitude = super().convert(value)
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise ValueError
        return latitude, longitude


def _plain_floats(value: Any) -> tuple[float, ...]:
    """The numbers of an array or list that plainly holds only fit floats, as an embedding does. Otherwise none."""
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.char in "efd":
        value = value.tolist()
    elif not (isinstance(value, list | tuple | array) and set(map(type, value)) == {float}):
        return ()
    return tuple(value) if math.hypot(*value) <= MAX_MAGNITUDE else ()


def members(value: Any) -> list[Any]:
    """The members of ``value``: a collection, or a text that lists them.

    >>> members("drip; rust") == members("drip,rust") == members("['drip', 'rust']") == ["drip", "rust"]
    True
    """
    if isinstance(value, str):
        text = value.strip()
        if text.startswith("[") or (is_bracketed(text) and text.count(text[0]) == 1):
            return _between_brackets(text)
        separator = next((mark for mark in SEPARATORS if mark in text), ",")
        return [part.strip() for part in text.split(separator) if part.strip()]
    if isinstance(value, Mapping | bytes) or not isinstance(value, Iterable):
        raise TypeError
    return [python_value(item) for item in value]


def is_bracketed(text: str) -> bool:
    """Whether a ``text`` starts with a bracket, and ends with its partner."""
    return text[:1] + text[-1:] in _BRACKETS


def _between_brackets(text: str) -> list[str]:
    if not is_bracketed(text):
        raise ValueError
    inner, position, found = text[1:-1].strip(), 0, []
    while position < len(inner):
        match = _LISTED.match(inner, position)
        if match is None:
            raise ValueError
        found.append(re.sub(r"\\(['\"\\])", r"\1", match[1] or match[2] or match[3] or "").strip())
        position = match.end()
    return [member for member in found if member]
