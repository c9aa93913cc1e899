"""The class that each attribute type extends."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

import orjson

from casebase.schema.values import MISSING_WORDS, is_missing, json_bytes, python_value

NUMBERS, LABELS = "number", "label"  # the two large families


class AttributeType:
    """All that CoverCBR knows about one type of attribute. A new type needs a ``name`` and `convert`.

    Attributes:
        name: What the model file calls it.
        expected: What a message says was expected, in place of a bad value.
        measure: The default measure: a built-in one's name, a function ``(query, case)``, or a subclass of
            `PairMeasure`.
        family: Which built-in measures suit it, besides ``equal`` and ``function``. With ``"number"`` its values lie
            on a line, and it needs `to_number` and `from_number`. With ``"label"`` they are texts.
        categorical: Whether a few values repeat, so that strategies learn from them and forms suggest them.
        compound: Whether a value is itself a list. A filter then takes a list for one value, and a text that
            is a JSON list is read as one.
        uniform: Whether all values of an attribute must have one length.
        keeps_words: Whether words such as "none" and "n/a" are values. Otherwise they mean that there is none.
        has_spellings: Whether values that share a `key` can differ. Otherwise `from_key` gives the value back.
        stored: The JSON types that need no parsing when a case is read.
        unit: What one of the user's units is on the number line.
        json_schema: A value as the HTTP API describes it.
        hint: What an empty box of the workbench shows.

    >>> class Version(AttributeType):
    ...     name, expected, compound = "version", "a version such as 1.4.2", True
    ...
    ...     def convert(self, value):
    ...         return tuple(map(int, value.split(".") if isinstance(value, str) else value))
    >>> Version().parse("1.4.2"), Version().parse("n/a")
    ((1, 4, 2), None)
    """

    name: ClassVar[str]
    expected: ClassVar[str] = "a value"
    measure: ClassVar[Any] = "equal"
    family: ClassVar[str] = "other"
    categorical: ClassVar[bool] = False
    compound: ClassVar[bool] = False
    uniform: ClassVar[bool] = False
    keeps_words: ClassVar[bool] = False
    has_spellings: ClassVar[bool] = True
    stored: ClassVar[tuple[type, ...]] = ()
    unit: ClassVar[float] = 1.0
    json_schema: ClassVar[Mapping[str, Any]] = {}
    hint: ClassVar[str] = ""

    def convert(self, value: Any) -> Any:
        """Turn a ``value`` that is not missing into this type, or raise ValueError or TypeError.

        It gets values as people type them, as it returns them, and as JSON gives those back. It returns text, a
        number, a date, or a tuple or frozenset of them.
        """
        raise NotImplementedError

    def parse(self, value: Any) -> Any:
        """`convert`, or None if ``value`` is missing."""
        if type(value) not in (str, int, float):
            value = python_value(value)
        if isinstance(value, str):
            if not value.strip() or (not self.keeps_words and value.strip().lower() in MISSING_WORDS):
                return None
            if self.compound and value.lstrip().startswith("["):  # as a CSV file holds a list
                with suppress(ValueError):
                    value = json.loads(value)  # orjson would round a whole number beyond 64 bits
        elif is_missing(value):
            return None
        return self.convert(value)

    def key(self, value: Any) -> str:
        """A text that a parsed ``value`` shares with just those that equal it."""
        return json_bytes(value).decode()

    def from_key(self, key: str) -> Any:
        """What the built-in measures compare, for the values that have this ``key``."""
        return self.convert(orjson.loads(key))

    def to_number(self, value: Any) -> float:
        """Where a parsed ``value`` lies on the number line."""
        raise NotImplementedError

    def from_number(self, number: float) -> Any:
        """The value that lies at ``number``."""
        raise NotImplementedError

    def compared(self, value: Any) -> Any:
        """The form that a parsed ``value`` shares with those that equal it."""
        return self.to_number(value) if self.family == NUMBERS else self.key(value)

    def as_solution(self) -> AttributeType:
        """The type that holds where the attribute is a solution."""
        return self
