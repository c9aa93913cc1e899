"""The forms in which a program gives one case or problem, and the flat names that its values get."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import attrs

from casebase.errors import InputError, shown
from casebase.schema.values import MISSING_WORDS

MAX_NESTING = 8
# In the place of a member, a program may pad with these, as well as with the usual words for no value.
NO_MEMBER = MISSING_WORDS | {"0"}
_NUMBERED = re.compile(r"(.*[^\W\d_])[\s_.#-]{0,2}(?:\d{1,3}|[一二三四五六七八九十])")


def as_mapping(record: Any) -> Mapping[Any, Any] | None:
    """The fields of a ``record``: a mapping, a dataclass, an attrs or pydantic object, or a named tuple. Else None."""
    if isinstance(record, Mapping):
        return record
    kind = type(record)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif attrs.has(kind):
        names = list(attrs.fields_dict(kind))
    else:
        names = list(getattr(kind, "_fields", None) or getattr(kind, "model_fields", ()))
    return {name: getattr(record, name) for name in names} if names else None


def as_group(value: Any) -> Mapping[Any, Any] | None:
    """`as_mapping`, for a ``value`` inside a record. There a named tuple is a list, as a point or a vector may be."""
    return None if isinstance(value, str | int | float | list | tuple | None) else as_mapping(value)


def fields_of(record: Any) -> Mapping[Any, Any]:
    """`as_mapping`, which also takes a row of a pandas frame, and refuses any other ``record``."""
    fields = as_mapping(record)
    if fields is not None:
        return fields
    if not hasattr(record, "items"):
        raise InputError(f"expected a mapping of attribute names to values, got {shown(record)}")
    return dict(record.items())


def stem_of(name: str) -> str | None:
    """What is left of a numbered ``name`` without its number.

    >>> stem_of("sign_2"), stem_of("Symptom 12"), stem_of("sign")
    ('sign', 'Symptom', None)
    """
    found = _NUMBERED.fullmatch(name.strip())
    return found[1] if found else None
