"""Make frozen attrs values from tables of the model file, with errors that name the key."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from casebase.errors import ModelError, shown, unknown

Validator = Callable[[Any, Any, Any], None]


def configure[T](
    factory: Callable[..., T], table: Mapping[str, Any], where: str, also: Iterable[str] = ()
) -> T:
    """Call ``factory`` with a table's keys.

    For messages, ``where`` is the table's dotted name and ``also`` lists keys that the caller has taken out.
    """
    if not isinstance(table, Mapping):
        raise ModelError(f"{where}: expected a table, got {shown(table)}", where)
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in table:
            if key not in parameters:
                raise ModelError(
                    f"{where}.{key}: {unknown('key', key, [*also, *parameters])}", f"{where}.{key}"
                )
        for key, parameter in parameters.items():
            if parameter.default is parameter.empty and key not in table:
                raise ModelError(f"{where}.{key} is required", f"{where}.{key}")
    try:
        return factory(**table)
    except ModelError as error:
        raise ModelError(f"{where}.{error}", f"{where}.{error.field}") from None


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Require a finite number from ``low`` to ``high``, which may have to be ``whole``. Errors call it ``name``."""
    typed = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (typed and low <= value <= high and abs(value) < 1e300):
        wanted = "a whole number" if whole else "a number"
        if low > -math.inf:
            wanted += f" from {low:g} to {high:,.10g}" if high < math.inf else f" of at least {low:g}"
        raise ModelError(f"{name}: expected {wanted}, got {shown(value)}", name)


def number(
    low: float = -math.inf, high: float = math.inf, *, whole: bool = False, optional: bool = False
) -> Validator:
    """An attrs validator for `check_number`. ``optional`` lets None through."""

    def validate(_: Any, attribute: Any, value: Any) -> None:
        if value is not None or not optional:
            check_number(attribute.name, value, low, high, whole=whole)

    return validate


def one_of(*allowed: Any) -> Validator:
    """An attrs validator for a choice among fixed values."""

    def validate(_: Any, attribute: Any, value: Any) -> None:
        if value not in allowed:
            choices = [str(choice).lower() for choice in allowed if choice is not None]
            raise ModelError(f"{attribute.name}: {unknown('value', value, choices)}", attribute.name)

    return validate


def positive(_: Any, attribute: Any, value: Any) -> None:
    """An attrs validator for a number above zero, or None."""
    if value is not None:
        check_number(attribute.name, value)
        if value < 1e-300:
            raise ModelError(f"{attribute.name}: expected a number above 0, got {value}", attribute.name)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """For a key that takes one item or a list of them."""
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def by_name(name: str, given: Any) -> Mapping[str, Any]:
    """What was ``given`` for the option with this ``name``, which must be a mapping. None is an empty one."""
    if given is not None and not isinstance(given, Mapping):
        raise ModelError(f"{name}: expected a mapping by name, got {shown(given)}", name)
    return given or {}
