"""Write a mapping that has the structure of the model file as that file's text."""

from collections.abc import Mapping
from datetime import date, time
from numbers import Integral, Real
from typing import Any

import numpy as np

from casebase.errors import ModelError, shown
from casebase.schema.toml import MAX_DEPTH
from casebase.schema.values import MAX_MAGNITUDE, python_value

Keys = tuple[str, ...]  # those that lead to a value, from the top


def to_toml(tables: Mapping[Any, Any]) -> str:
    """The TOML for ``tables``. Whatever TOML cannot hold is an error that names its key.

    >>> print(to_toml({"attributes": {"size": {"order": ("S", "M"), "weight": np.int64(2)}}}), end="")
    [attributes.size]
    order = ["S", "M"]
    weight = 2
    >>> to_toml({"retain": {"capacity": None}})
    Traceback (most recent call last):
    casebase.errors.ModelError: retain.capacity: a model cannot hold None; leave it out
    """
    import tomlkit

    return tomlkit.dumps(_table(tables, (), 1))


def _plain(given: Any, keys: Keys, depth: int) -> Any:
    """``given`` in the types that parsing TOML gives."""
    if depth > MAX_DEPTH:  # as is anything that contains itself
        raise _error(keys[:3], f"nested deeper than the limit of {MAX_DEPTH} levels")
    value = python_value(given)
    if isinstance(value, Mapping):
        return _table(value, keys, depth)
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(item, keys, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, keys, depth + 1) for item in value), key=_numbers_first)
    return _scalar(value, keys)


def _table(table: Mapping[Any, Any], keys: Keys, depth: int) -> dict[str, Any]:
    plain = {}
    for key, value in table.items():
        name = _name(python_value(key), keys)
        if name in plain:
            raise _error((*keys, name), "this key is given twice")
        plain[name] = _plain(value, (*keys, name), depth + 1)
    return plain


def _name(key: Any, keys: Keys) -> str:
    """TOML's keys are all text, so a class code or a truth value is spelled out."""
    if not isinstance(key, str | Integral):
        raise _error(keys, f"expected text or a whole number as a key, got {shown(key)}")
    name = str(_scalar(key, keys))
    return name.lower() if isinstance(key, bool) else name


def _scalar(value: Any, keys: Keys) -> Any:
    if value is None:
        raise _error(keys, "a model cannot hold None; leave it out")
    if isinstance(value, bool | date | time):
        return value
    if isinstance(value, str):
        try:
            return value.encode().decode()  # a plain str, also for a member of an enum
        except UnicodeError:
            raise _error(keys, f"{shown(value)} is not valid Unicode text") from None
    if isinstance(value, Integral):
        if abs(int(value)) > MAX_MAGNITUDE:
            raise _error(keys, f"{shown(value)} is too large")
        return int(value)
    if isinstance(value, Real):
        return float(value)
    raise _error(
        keys, f"expected text, a number, true or false, a date, a list or a mapping, got {shown(value)}"
    )


def _numbers_first(item: Any) -> tuple[bool, Any]:
    """Gives a set's members one order on every run."""
    return (False, item) if isinstance(item, Real) else (True, str(item))


def _error(keys: Keys, problem: str) -> ModelError:
    where = ".".join(keys) or "model"
    return ModelError(f"{where}: {problem}", where)
