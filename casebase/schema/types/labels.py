"""The types whose values are compared as texts."""

import numbers
import re
from datetime import date, time, timedelta
from enum import Enum
from pathlib import PurePath
from typing import Any, ClassVar
from uuid import UUID

from casebase.errors import InputError
from casebase.schema.types.base import LABELS, AttributeType
from casebase.schema.values import MAX_TEXT, caseless, is_missing, spelling

WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_FRACTION = re.compile(r"-?[0-9]*\.[0-9]+")
_TRUE, _FALSE = ("true", "yes", "t", "y", "1"), ("false", "no", "f", "n", "0")
_WRITTEN_OUT = (numbers.Number, date, time, UUID, PurePath)
_OF_PANDAS = ("Period", "Interval")


class Label(AttributeType):
    """A text that equals another after trimming, case folding and Unicode normalisation."""

    expected = f"text of at most {MAX_TEXT:,} characters"
    family = LABELS
    keeps_words = True
    stored: ClassVar[tuple[type, ...]] = (str,)
    json_schema = {"type": ["string", "null"]}

    def convert(self, value: Any) -> Any:
        """A text stays as it is spelled. A number, date or truth value is written out."""
        return as_text(value)

    def key(self, value: Any) -> str:
        """The text trimmed, case-folded and normalised."""
        return caseless(str(value))

    def from_key(self, key: str) -> str:
        """The key itself, so measures see no letter case."""
        return key


class Category(Label):
    """One of a few names."""

    name, categorical = "category", True


class Text(Label):
    """Sentences."""

    name, measure = "text", "tfidf"

    def as_solution(self) -> AttributeType:
        """A text in which letter case counts."""
        return _WrittenAnswer()


class _WrittenAnswer(Text):
    """It is given back as it stands, so its letter case counts."""

    def key(self, value: Any) -> str:
        return spelling(value)


class Code(Label):
    """A category of whole numbers, such as class 3. Some of its values may be words."""

    name, expected, categorical = "code", "a whole-number code or a label", True
    stored = (int,)
    json_schema = {"type": ["integer", "string", "null"]}

    def convert(self, value: Any) -> int | str:
        """An int for a whole number, and text for a word. A fraction is refused."""
        text = as_text(value)
        whole = text.strip().removesuffix(".0")
        if _FRACTION.fullmatch(whole):
            raise InputError(
                f"{whole} is not a class code. If these are amounts, give the attribute the type number"
            )
        return int(whole) if WHOLE.fullmatch(whole) and abs(int(whole)) < 2**63 else text


class Boolean(Label):
    """True or false, however that is spelled."""

    name, expected, categorical = "boolean", "true or false, or yes or no", True
    keeps_words = False
    stored = (bool,)
    json_schema = {"type": ["boolean", "null"]}

    def convert(self, value: Any) -> bool:
        """Takes true, yes, t, y and 1, and their opposites, in any letter case."""
        word = caseless(as_text(value))
        if word not in _TRUE + _FALSE:
            raise ValueError
        return word in _TRUE


class Auto(Label):
    """An attribute with no value yet. The first value stored decides its type."""

    name, expected = "auto", "a value"
    stored = ()
    json_schema = {}

    def parse(self, value: Any) -> Any:
        """``value`` as it is, or None if it is missing."""
        if isinstance(value, str):
            return super().parse(value)
        return None if is_missing(value) else value  # it must still show what type it is


def as_text(value: Any) -> str:
    """``value``, such as a number or a date, as a text that can be stored. Raises ValueError or TypeError."""
    if isinstance(value, Enum):
        value = value.value if isinstance(value.value, str) else value.name
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError
        value.encode()  # a lone surrogate cannot be stored
        return str(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, timedelta):
        return f"{as_text(value.total_seconds())} s"
    if isinstance(value, _WRITTEN_OUT) or type(value).__name__ in _OF_PANDAS:
        return str(value)
    raise TypeError
