"""A stored case, and what is known of where it came from."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from numbers import Integral
from operator import contains
from typing import Any, TypedDict

import orjson
from attrs import asdict, evolve, field, fields_dict, frozen

from casebase.errors import InputError, shown
from casebase.schema.attributes import HISTORY_KEY, Schema
from casebase.schema.values import json_bytes, jsonable


def now() -> str:
    return datetime.now(UTC).isoformat()


def _ids(ids: Any) -> tuple[int, ...]:
    return tuple(ids)


def _is_time(value: Any) -> bool:
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True


def _is_id(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) < 2**63


def _is_json_object(value: Any) -> bool:
    try:
        return json_bytes(value).startswith(b"{")
    except TypeError:
        return False


_HISTORY_TESTS: dict[str, Callable[[Any], bool]] = {  # the other fields are times
    "corrected": lambda value: isinstance(value, bool),
    "proposed": _is_json_object,
    "sources": lambda ids: all(map(_is_id, ids)),
    "reason": lambda value: isinstance(value, str) and _is_json_object({"reason": value}),
    "batch": _is_id,
}


class HistoryKeywords(TypedDict, total=False):
    """The fields of `History`, for annotating ``**history``."""

    added: str | None
    confirmed: str | None
    corrected: bool
    proposed: Mapping[str, Any] | None
    sources: Iterable[int]
    edited: str | None
    retired: str | None
    reason: str | None
    batch: int | None


@frozen(kw_only=True)
class History:
    """Times are ISO 8601 text in UTC. An imported case has an empty history."""

    added: str | None = None
    confirmed: str | None = None
    corrected: bool = False
    proposed: Mapping[str, Any] | None = None  # the answer that was corrected
    sources: tuple[int, ...] = field(default=(), converter=_ids)
    edited: str | None = None
    retired: str | None = None
    reason: str | None = None  # why it was retired
    batch: int | None = None  # shared by the cases that one change retired

    def checked(self) -> "History":
        """This history with its values in their stored form. Raises if one could not be read back."""
        for name, value in asdict(self, recurse=False).items():
            if value is not None and not _HISTORY_TESTS.get(name, _is_time)(value):
                raise InputError(f"a case's history cannot have {shown(value)} as {name}", name)
        return evolve(self, sources=map(int, self.sources))

    @classmethod
    def from_json(cls, data: Any) -> "History":
        known = fields_dict(cls)
        return cls(**{key: value for key, value in data.items() if key in known})

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value}


@frozen(eq=False, repr=False)
class Case(Mapping[str, Any]):
    """A read-only mapping of every attribute to its value, or to None where it has none."""

    id: int
    _values: dict[str, Any]
    _schema: Schema
    _history: Any = None

    @classmethod
    def from_document(cls, case_id: int, document: Mapping[str, Any] | bytes, schema: Schema) -> "Case":
        values = orjson.loads(document) if isinstance(document, bytes) else dict(document)
        history = values.pop(HISTORY_KEY, None)
        # A document that has just the schema's names, in its plain types, is ready as it is.
        if list(values) != schema.names or not all(
            map(contains, schema.stored_types, map(type, values.values()))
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
        return self._values.items()

    def __repr__(self) -> str:
        return f"Case({self.id}, {self._values})"

    @property
    def history(self) -> History:
        return History.from_json(self._history or {})

    @property
    def problem(self) -> dict[str, Any]:
        return {attribute.name: self[attribute.name] for attribute in self._schema.problem}

    @property
    def solution(self) -> dict[str, Any]:
        return {attribute.name: self[attribute.name] for attribute in self._schema.solution}

    def to_json(self) -> dict[str, Any]:
        return to_json(self._values) if self._schema.has_rich_values else dict(self._values)


def to_json(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: jsonable(value) for name, value in values.items()}


def misfit(case_id: int, error: InputError) -> InputError:
    """A stored value no longer fits, because the model file or the snapshot was edited."""
    return InputError(
        f"case {case_id}, {error}. Edit the case, or change the attribute's type in model.toml", error.field
    )
