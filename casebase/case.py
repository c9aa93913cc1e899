"""A stored case, and what is known of where it came from."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from numbers import Integral, Real
from operator import contains
from typing import Any, TypedDict

import orjson
from attrs import asdict, evolve, field, fields_dict, frozen

from casebase.errors import InputError, shown
from casebase.schema.attributes import HISTORY_KEY
from casebase.schema.schema import Schema
from casebase.schema.values import json_bytes, jsonable

MAX_WEIGHT = 1_000_000
MAX_COUNT = 2**53


def now() -> str:
    """The present moment, as a `History` has its times."""
    return datetime.now(UTC).isoformat()


def _ids(ids: Any) -> tuple[int, ...]:
    return tuple(ids)


def _names(names: Any) -> tuple[str, ...]:
    return tuple(names)


def _is_time(value: Any) -> bool:
    try:
        datetime.fromisoformat(value)
    except TypeError, ValueError:
        return False
    return True


def _is_id(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) < 2**63


def _is_amount(value: Any, most: float = MAX_COUNT) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not value < 0 and value <= most


def _is_json_object(value: Any) -> bool:
    try:
        return json_bytes(value).startswith(b"{")
    except TypeError:
        return False


def check_weight(weight: Any) -> None:
    """Refuse a ``weight`` that a case cannot have."""
    if not _is_amount(weight, MAX_WEIGHT):
        raise InputError(f"weight: expected a number from 0 to {MAX_WEIGHT:,}, got {shown(weight)}", "weight")


_COUNT_TESTS: dict[str, Callable[[Any], bool]] = {  # the fields that support is computed from
    "confirmations": lambda value: isinstance(value, Integral) and _is_amount(value),
    "weight": lambda value: _is_amount(value, MAX_WEIGHT),
    "copies": _is_amount,
    "merged_as": _is_amount,
}
_HISTORY_TESTS: dict[str, Callable[[Any], bool]] = {  # the other fields are times
    **_COUNT_TESTS,
    "retained": lambda value: isinstance(value, bool),
    "corrected": lambda value: isinstance(value, bool),
    "last_corrected": lambda value: isinstance(value, bool),
    "proposed": _is_json_object,
    "sources": lambda ids: all(map(_is_id, ids)),
    "edits": lambda names: all(isinstance(name, str) for name in names),
    "reason": lambda value: isinstance(value, str) and _is_json_object({"reason": value}),
    "batch": _is_id,
    "merged_into": _is_id,
}


class HistoryKeywords(TypedDict, total=False):
    """The fields of `History`, for annotating ``**history``."""

    added: str | None
    retained: bool
    confirmed: str | None
    confirmations: int
    weight: float
    copies: float
    corrected: bool
    last_corrected: bool
    proposed: Mapping[str, Any] | None
    sources: Iterable[int]
    edited: str | None
    edits: Iterable[str]
    synced: str | None
    retired: str | None
    reason: str | None
    batch: int | None
    merged_into: int | None
    merged_as: float


@frozen(kw_only=True)
class History:
    """Where a case came from, and what has happened to it. An imported case has an empty history.

    Times are ISO 8601 text in UTC.

    Args:
        added: When it was added or retained.
        retained: Whether it began as a confirmation. Otherwise it was imported or added.
        confirmed: When a person last confirmed its solution.
        confirmations: How many times this very case was confirmed.
        weight: What each observation of it counts for, from 0 to 1,000,000.
        copies: The observations that it has taken over from retired duplicates.
        corrected: Whether it began as a correction of the solution that was proposed.
        last_corrected: Whether it was confirmed again since, and the last time by a correction.
        proposed: The solution that was corrected.
        sources: The ids of the cases that the proposal was made from.
        edited: When its values were last changed, other than by a sync.
        edits: The attributes that were so changed, which a sync leaves alone.
        synced: When a sync last changed it.
        retired: When it was retired, while it is.
        reason: Why it was retired.
        batch: A number shared by the cases that one change retired.
        merged_into: The case that has its support, while it is retired as a duplicate.
        merged_as: How many observations that case was given for it.

    >>> History(corrected=True, proposed={"illness": "cold"}).to_json()
    {'corrected': True, 'proposed': {'illness': 'cold'}}
    >>> History(confirmations=2).support, History(retained=True, confirmations=2, weight=0.5).support
    (3.0, 1.0)
    """

    added: str | None = None
    retained: bool = False
    confirmed: str | None = None
    confirmations: int = 0
    weight: float = 1
    copies: float = 0
    corrected: bool = False
    last_corrected: bool = False
    proposed: Mapping[str, Any] | None = None
    sources: tuple[int, ...] = field(default=(), converter=_ids)
    edited: str | None = None
    edits: tuple[str, ...] = field(default=(), converter=_names)
    synced: str | None = None
    retired: str | None = None
    reason: str | None = None
    batch: int | None = None
    merged_into: int | None = None
    merged_as: float = 0

    @property
    def observations(self) -> float:
        """How often the case was seen: at each confirmation, in its copies, and once if it was imported or added."""
        own = max(self.confirmations, 1) if self.retained else self.confirmations + 1
        return own + self.copies

    @property
    def support(self) -> float:
        """The evidence for the case: its weight times its observations."""
        return float(self.weight * self.observations)

    def edited_among(self, names: Sequence[str]) -> Sequence[str]:
        """The attributes that were edited. Release 0.1.0 did not note which, so for its edits that is all ``names``."""
        return names if self.edited and not self.edits else self.edits

    def checked(self) -> History:
        """This history with its values in their stored form. Raises if one could not be read back."""
        check_weight(self.weight)
        for name in _FIELDS:
            value = getattr(self, name)
            is_unset = value is None and name not in _COUNT_TESTS
            if not is_unset and not _HISTORY_TESTS.get(name, _is_time)(value):
                raise InputError(f"a case's history cannot have {shown(value)} as {name}", name)
        return evolve(
            self,
            sources=map(int, self.sources),
            confirmations=int(self.confirmations),
            weight=_plain_number(self.weight),
            copies=_plain_number(self.copies),
            merged_as=_plain_number(self.merged_as),
        )

    @classmethod
    def from_json(cls, data: Any) -> History:
        """The inverse of `to_json`. Keys of ``data`` that are not fields are passed over, as are unusable counts."""
        given = {key: value for key, value in data.items() if key in _FIELDS}
        for name, is_usable in _COUNT_TESTS.items():
            if name in given and not is_usable(given[name]):
                del given[name]
        if given.get("confirmed") and "confirmations" not in given:  # it was stored without a count
            given = {"confirmations": 1, "retained": "added" in given} | given
        return cls(**given)

    def to_json(self) -> dict[str, Any]:
        """The fields that are set, as a document stores them."""
        return asdict(self, filter=lambda attribute, value: _is_set(attribute.name, value))


_FIELDS = fields_dict(History)


def _is_set(name: str, value: Any) -> bool:
    return value != 1 if name == "weight" else bool(value)


def _plain_number(number: float) -> float:
    return int(number) if number == int(number) else float(number)


@frozen(eq=False, repr=False)
class Case(Mapping[str, Any]):
    """A read-only mapping of every attribute to its value, or to None where it has none.

    A `CaseBase` gives these out. One shows the case as it was then, whatever changes later.

    Args:
        id: Its number in the case base, which no other case ever gets.
        values: The parsed value of every attribute, in order.
        schema: The attributes, which say what is problem and what is solution.
        history: Its `History`, in the stored form.

    >>> from casebase.base import CaseBase
    >>> case = CaseBase.in_memory([{"fever": 39.5, "illness": "flu"}], solution="illness")[1]
    >>> case.id, case["fever"], case.problem, case.solution
    (1, 39.5, {'fever': 39.5}, {'illness': 'flu'})
    """

    id: int
    _values: dict[str, Any]
    _schema: Schema
    _history: Any = None

    @classmethod
    def from_document(cls, case_id: int, document: Mapping[str, Any] | bytes, schema: Schema) -> Case:
        """Read a stored case. A value that no longer fits its attribute is an error.

        Args:
            case_id: Its id.
            document: Its JSON, parsed or not.
            schema: The attributes to show. Other keys of the document are left out.
        """
        values = orjson.loads(document) if isinstance(document, bytes) else dict(document)
        history = values.pop(HISTORY_KEY, None)
        # A document that has just the schema's names, in its plain types, is ready as it is.
        if list(values) != schema.names or not all(
            map(contains, schema.stored_types, map(type, values.values()), strict=False)
        ):
            try:
                values = {
                    a.name: value if type(value := values.get(a.name)) in types else a.parse(value)
                    for a, types in zip(schema, schema.stored_types, strict=True)
                }
            except InputError as error:
                raise misfit(case_id, error) from None
        return cls(case_id, values, schema, history)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def items(self) -> ItemsView[str, Any]:
        """Each attribute's name with its value, in the schema's order."""
        return self._values.items()

    def __repr__(self) -> str:
        return f"Case({self.id}, {self._values})"

    @property
    def history(self) -> History:
        """Where it came from, and when it was confirmed, edited or retired."""
        return History.from_json(self._history or {})

    @property
    def problem(self) -> dict[str, Any]:
        """The values of the problem attributes, which can serve as a query."""
        return {attribute.name: self[attribute.name] for attribute in self._schema.problem}

    @property
    def solution(self) -> dict[str, Any]:
        """The values of the solution attributes. It is empty if there are none."""
        return {attribute.name: self[attribute.name] for attribute in self._schema.solution}

    def to_json(self) -> dict[str, Any]:
        """The values as JSON can hold them: dates as text, and sets and vectors as lists."""
        return to_json(self._values) if self._schema.has_rich_values else dict(self._values)


def to_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Parsed ``values`` as JSON can hold them."""
    return {name: jsonable(value) for name, value in values.items()}


def misfit(case_id: int, error: InputError) -> InputError:
    """The error for a stored value that no longer fits, because the model file or the snapshot was edited."""
    return InputError(
        f"case {case_id}, {error}. Edit the case, or change the attribute's type in model.toml", error.field
    )
