"""Attributes and the schema that lists them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from functools import cached_property
from typing import Any

from attrs import field, frozen

from casebase.errors import InputError, ModelError, shown, unknown
from casebase.schema.dates import is_ambiguous, parse_date
from casebase.schema.records import MAX_NESTING, NO_MEMBER, as_group, fields_of, stem_of
from casebase.schema.types import TYPES
from casebase.schema.types.base import NUMBERS, AttributeType
from casebase.schema.types.labels import as_text
from casebase.schema.units import split_unit, unit_key, with_decimal_point
from casebase.schema.values import caseless, spelling
from casebase.settings import check_number

MAX_ATTRIBUTES = 2_000
ROLES = ("problem", "solution", "ignored")
HISTORY_KEY = "_cbr"  # the one key of a stored document that is not an attribute
_MAX_COST = 1e12
_PLAIN_NUMBERS = (int, float)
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


def _as_tuple(attributes: Iterable[Attribute]) -> tuple[Attribute, ...]:
    return tuple(attributes)


@frozen
class Schema:
    """The ``attributes`` of a case base, in order. Names are looked up regardless of letter case.

    >>> schema = Schema([Attribute("fever", "number"), Attribute("illness", "category", "solution")])
    >>> schema["Fever"].type, schema.problem_names
    ('number', ['fever'])
    >>> schema.parse({"FEVER": "39.5", "illness": ""})
    {'fever': 39.5, 'illness': None}
    """

    attributes: tuple[Attribute, ...] = field(default=(), converter=_as_tuple)
    _positions: dict[str, int] = field(init=False, eq=False, repr=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        if len(self.attributes) > MAX_ATTRIBUTES:
            raise InputError(f"{len(self.attributes):,} attributes; the limit is {MAX_ATTRIBUTES:,}")
        for position, attribute in enumerate(self.attributes):
            if caseless(attribute.name) in self._positions:
                raise InputError(f"two attributes are named {attribute.name!r}", attribute.name)
            self._positions[attribute.name] = self._positions[caseless(attribute.name)] = position
        keys = [attribute.name for attribute in self.attributes if attribute.is_key]
        if len(keys) > 1:
            raise ModelError(f"{keys[0]} and {keys[1]} are both the key; there can be only one", keys[1])

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self.attributes)

    def __len__(self) -> int:
        return len(self.attributes)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and caseless(name) in self._positions

    def __getitem__(self, name: str) -> Attribute:
        return self.attributes[self.position(name)]

    def position(self, name: str) -> int:
        """The column number of the attribute with this ``name``. An unknown one is an error with a suggestion."""
        position = self._positions.get(name)
        if position is None:
            position = self._positions.get(caseless(str(name)))
        if position is None:
            raise InputError(unknown("attribute", name, self.names), str(name))
        return position

    @cached_property
    def names(self) -> list[str]:
        """Every attribute's name, in order."""
        return [attribute.name for attribute in self.attributes]

    @cached_property
    def problem(self) -> list[Attribute]:
        """The attributes that a query is compared on."""
        return [attribute for attribute in self.attributes if attribute.role == "problem"]

    @cached_property
    def problem_names(self) -> list[str]:
        """The names of the `problem` attributes, in order."""
        return [attribute.name for attribute in self.problem]

    @cached_property
    def solution(self) -> list[Attribute]:
        """The attributes that a query is to predict. There may be none."""
        return [attribute for attribute in self.attributes if attribute.role == "solution"]

    @cached_property
    def key(self) -> Attribute | None:
        """The attribute whose value names a case, if there is one."""
        return next((attribute for attribute in self.attributes if attribute.is_key), None)

    @cached_property
    def problem_positions(self) -> list[int]:
        """The column numbers of the problem attributes."""
        return [self.position(attribute.name) for attribute in self.problem]

    @cached_property
    def solution_positions(self) -> list[int]:
        """The column numbers of the solution attributes."""
        return [self.position(attribute.name) for attribute in self.solution]

    @property
    def main_solution(self) -> Attribute:
        """The first solution attribute, for work that cannot do without one."""
        if not self.solution:
            raise InputError("this needs a solution attribute, and the case base has none", "solution")
        return self.solution[0]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The positions of the attributes of type number."""
        return {a.name: position for position, a in enumerate(self.attributes) if a.is_number}

    @cached_property
    def uniform(self) -> list[Attribute]:
        """The attributes whose values must all have one length."""
        return [attribute for attribute in self.attributes if attribute.kind.uniform]

    @cached_property
    def stored_types(self) -> list[tuple[type, ...]]:
        """For each attribute, the types of JSON value that need no parsing when a case is read."""
        return [(*attribute.kind.stored, type(None)) for attribute in self.attributes]

    @cached_property
    def has_rich_values(self) -> bool:
        """Whether some values differ from their JSON form, as dates and sets do."""
        return not all(attribute.kind.stored for attribute in self.attributes)

    def same_answers(self, given: Mapping[str, Any], held: Mapping[str, Any]) -> bool:
        """Whether the ``given`` solution corrects nothing in the ``held`` one; see `Attribute.same_answer`."""
        return all(a.same_answer(given.get(a.name), held.get(a.name)) for a in self.solution)

    def given(self, values: Mapping[str, Any], role: str | None = None) -> dict[str, Any]:
        """`parse`, keeping those of the ``values`` that are not missing, and that have this ``role`` if one is named.

        Until a first case has set the attributes, there are none.
        """
        parsed = self.parse(values) if self.problem else {}
        return {
            name: value
            for name, value in parsed.items()
            if value is not None and role in (None, self[name].role)
        }

    def parse(self, values: Any) -> dict[str, Any]:
        """Check ``values``, by name. The result has the schema's spelling of names, and None for a missing value.

        They may come in any form that `flattened` takes.
        """
        parsed, numbers = {}, self.numbers
        for name, value in self.flattened(values).items():
            # Most values of most queries are plain numbers under their exact names.
            if not (name in numbers and type(value) in _PLAIN_NUMBERS and -1e18 < value < 1e18):
                attribute = self.attributes[self.position(name)]
                name, value = attribute.name, attribute.parse(value)
            if name in parsed:
                raise InputError(f"{name} is given twice", name)
            parsed[name] = value
        return parsed

    def flattened(self, record: Any) -> dict[Any, Any]:
        """The values of a ``record``, such as a dict or a dataclass, unchecked, under the names that attributes have.

        What is nested gets dotted names, and numbered names are members of the set that has their stem.

        >>> Schema([Attribute("sign", "set")]).flattened({"sign_1": "drip", "sign_2": "rust", "pump": {"age": 3}})
        {'pump.age': 3, 'sign': ['drip', 'rust']}
        """
        if type(record) is dict and record.keys() <= self._typed_names:
            return record
        flat: dict[Any, Any] = {}
        sets: dict[str, list[Any]] = {}
        for name, value in self._leaves(fields_of(record), "", 1):
            whole = self.set_for(name)
            if whole is not None:
                member = Attribute(name, "category").parse(value)
                if member is not None and caseless(member) not in NO_MEMBER:
                    sets.setdefault(whole.name, []).append(member)
            elif name in flat:
                raise InputError(f"{name} is given twice", name)
            else:
                flat[name] = value
        for name, found in sets.items():
            flat[name] = [*(self[name].parse(flat.get(name)) or ()), *found]
        return flat

    def set_for(self, name: str) -> Attribute | None:
        """The set of which a column with this numbered ``name`` gives a member, unless an attribute has the name."""
        stem = None if name in self else stem_of(name)
        return self[stem] if stem and stem in self and self[stem].type == "set" else None

    @cached_property
    def _typed_names(self) -> frozenset[str]:
        return frozenset(attribute.name for attribute in self.attributes if not attribute.is_open)

    def _leaves(self, fields: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        for key, value in fields.items():
            name = f"{prefix}{key}"
            group = None if name in self and not self[name].is_open else as_group(value)
            if group is None:
                nested = self.nested_in(name) if value is None and name not in self else []
                yield from ((each, value) for each in nested or [name])
            elif depth == MAX_NESTING:
                raise InputError(f"{name} is nested more than {MAX_NESTING} levels deep", name)
            else:
                yield from self._leaves(group, name + ".", depth + 1)

    def nested_in(self, name: str) -> list[str]:
        """The names of the attributes that come from an object which is nested under this ``name``."""
        prefix = caseless(name) + "."
        return [known for known in self._dotted_names if caseless(known).startswith(prefix)]

    @cached_property
    def _dotted_names(self) -> list[str]:
        return [name for name in self.names if "." in name]
