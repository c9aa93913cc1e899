"""The attributes of a case base together, and how a case or a problem is checked against them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from attrs import field, frozen

from casebase.errors import InputError, ModelError, unknown
from casebase.schema.attributes import Attribute
from casebase.schema.records import MAX_NESTING, NO_MEMBER, as_group, fields_of, stem_of
from casebase.schema.values import caseless

MAX_ATTRIBUTES = 2_000
_PLAIN_NUMBERS = (int, float)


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
