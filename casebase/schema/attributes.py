"""An attribute: one column of a case base, and how its values are checked."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import cached_property
from typing import Any

from attrs import field, frozen

from casebase.errors import InputError, ModelError, shown, unknown
from casebase.schema.dates import is_ambiguous, parse_date
from casebase.schema.types import TYPES
from casebase.schema.types.base import NUMBERS, AttributeType
from casebase.schema.types.labels import as_text
from casebase.schema.units import split_unit, unit_key, with_decimal_point
from casebase.schema.values import spelling
from casebase.settings import check_number

ROLES = ("problem", "solution", "ignored")
HISTORY_KEY = "_cbr"  # the one key of a stored document that is not an attribute
_MAX_COST = 1e12
_MEANINGFUL_CASE = re.compile(r"\d|[a-z][A-Z]")


@frozen
class Attribute:
    """A column of the case base.

    Args:
        name: Unique in its schema, regardless of letter case.
        type: The name of an `AttributeType`. With "auto", the first value stored decides.
        role: "problem", "solution", or "ignored": stored and filtered on, but not compared.
        settings: Its other keys from the model file, such as ``weight`` and ``measure``.
        unit: What a number may be written with, such as ``m2``.
        decimal: The decimal mark that its first file had, if that had any other mark than a decimal point.
        day_first: Whether its first file had the day before the month, if that showed.
        is_key: Whether its value names a case, so that no two cases may share one.
        question: How a dialogue asks for it.
        cost: What it takes to find out, beside 1 for the others.
        is_fixed: Whether it cannot change, so that no contrast changes it.

    >>> Attribute("born", "date").parse("4 March 2024")
    datetime.date(2024, 3, 4)
    """

    name: str
    type: str = "auto"
    role: str = "problem"
    settings: Mapping[str, Any] = field(factory=dict, hash=False)
    unit: str = field(default="", kw_only=True)
    is_key: bool = field(default=False, kw_only=True)
    # These stay out of the repr, which stamps what is learned from the cases.
    decimal: str = field(default="", kw_only=True, repr=False)
    day_first: bool | None = field(default=None, kw_only=True, repr=False)
    question: str = field(default="", kw_only=True, repr=False)
    cost: float = field(default=1, kw_only=True, repr=False)
    is_fixed: bool = field(default=False, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        if not self.name.strip() or self.name == HISTORY_KEY:
            raise ModelError(f"{self.name!r} cannot name an attribute; rename that column", self.name)
        TYPES.find(self.type, f"attributes.{self.name}.type")
        if self.role not in ROLES:
            raise ModelError(f"attributes.{self.name}.role: {unknown('role', self.role, ROLES)}", self.name)
        if not isinstance(self.unit, str) or (self.unit and self.type not in ("number", "auto")):
            raise ModelError(f"attributes.{self.name}.unit: expected a text, on a number", self.name)
        if not isinstance(self.is_key, bool) or (self.is_key and self.role == "solution"):
            raise ModelError(f"attributes.{self.name}.key: expected true or false, on no solution", self.name)
        if self.decimal not in ("", ".", ","):
            raise ModelError(f'attributes.{self.name}.decimal: expected "." or ","', self.name)
        if not isinstance(self.day_first, bool | None):
            raise ModelError(f"attributes.{self.name}.day_first: expected true or false", self.name)
        if not isinstance(self.question, str):
            raise ModelError(f"attributes.{self.name}.question: expected a text", self.name)
        if not isinstance(self.is_fixed, bool):
            raise ModelError(f"attributes.{self.name}.fixed: expected true or false", self.name)
        check_number(f"attributes.{self.name}.cost", self.cost, 0, _MAX_COST)

    @cached_property
    def kind(self) -> AttributeType:
        """Its type: how its values are checked and compared."""
        kind = TYPES.find(self.type, "type")()
        return kind.as_solution() if self.role == "solution" else kind

    @cached_property
    def numeric(self) -> bool:
        """Whether values lie on a number line, as numbers and dates do."""
        return self.kind.family == NUMBERS

    @property
    def is_number(self) -> bool:
        """Whether values are plain numbers, which arrays can hold as they are."""
        return self.type == "number"

    @property
    def is_open(self) -> bool:
        """Whether its type is still to be learned from its first value."""
        return self.type == "auto"

    def compared(self, value: Any) -> Any:
        """The form that a parsed ``value`` shares with those that equal it."""
        return None if value is None else self.kind.compared(value)

    def same_answer(self, given: Any, held: Any) -> bool:
        """Whether a person who has ``given`` one parsed value means the ``held`` one, and so corrects nothing.

        A category may be typed in small letters. It may be typed with capitals too, unless those carry meaning,
        as in units and codes. Any other spelling is a correction.

        >>> power = Attribute("power", "category")
        >>> power.same_answer("5 mw", "5 mW"), power.same_answer("5 MW", "5 mW")
        (True, False)
        >>> power.same_answer("HIGH", "High")
        True
        """
        if self.compared(given) != self.compared(held):
            return False
        if not (isinstance(given, str) and isinstance(held, str)):
            return True
        given, held = spelling(given), spelling(held)
        if given in (held, held.lower()):
            return True
        restyled = given in (held.upper(), held.title(), held.capitalize())
        return restyled and not _MEANINGFUL_CASE.search(f"{given} {held}")

    def parse(self, value: Any) -> Any:
        """Check a ``value`` and give it in this attribute's type, or None when it is missing.

        >>> Attribute("mass", "number").parse(" 3750 ")
        3750
        """
        try:
            return self.kind.parse(self._plainly(value) if self._has_customs else value)
        except InputError as error:
            raise InputError(f"{self.name}: {error}", self.name) from None
        except ValueError, TypeError, KeyError, ArithmeticError, RecursionError:
            raise InputError(
                f"{self.name}: expected {self.kind.expected}, got {shown(value)}", self.name
            ) from None

    @cached_property
    def _has_customs(self) -> bool:
        if self.type == "date":
            return self.day_first is not None
        return self.is_number and bool(self.unit or self.decimal)

    def _plainly(self, value: Any) -> Any:
        """A ``value`` that may be written as the attribute's first file had them, as its type takes it."""
        if not isinstance(value, str | timedelta):
            return value
        text = as_text(value).strip()
        if self.type == "date":
            return parse_date(text, self.day_first) if is_ambiguous(text) else text
        if self.unit:
            text, unit = split_unit(text)
            if unit and unit_key(unit) != unit_key(self.unit):
                raise InputError(f"expected a number in {self.unit}, got {shown(value)}; convert it first")
        return with_decimal_point(text, self.decimal) if self.decimal else text
