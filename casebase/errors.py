"""Every error that CoverCBR raises on purpose, and helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class CbrError(Exception):
    """Base of all CoverCBR errors. The message is written for the user."""


class InputError(CbrError, ValueError):
    """A value, option or file cannot be used.

    Args:
        message: What is wrong, written for the user.
        field: The attribute or option at fault, where there is one.

    >>> InputError("mass: expected a number, got 'heavy'", "mass").field
    'mass'
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class ModelError(InputError):
    """The model file, or a setting given in its place, has a mistake.

    ``message`` says what is allowed, and ``field`` is the key at fault, such as ``retrieve.k``.
    """


class UnknownCaseError(CbrError, KeyError):
    """No case or rejection has this id, or the case is retired where a current one is needed, or the reverse."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the message in quotes


class StoreError(CbrError):
    """The case base cannot be opened or written."""


class DamagedStoreError(StoreError):
    """The stored files are damaged or contradict each other. The message names the way out."""


class UndoError(CbrError):
    """There is no retain to take back, or later changes stand in the way."""


class MissingExtraError(CbrError, ImportError):
    """An optional dependency is not installed. The message says how to install it."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Word the message for a name that is not among the known ones.

    >>> unknown("attribute", "iland", ["island", "sex"])
    "unknown attribute 'iland'; did you mean 'island'? Allowed: island, sex"
    """
    names = list(known)
    typed = str(name)[:200].casefold()
    close = difflib.get_close_matches(typed, names, n=1)
    if typed and not close:
        close = [each for each in names if each.startswith(typed)]
    hint = f"; did you mean {close[0]!r}?" if close else "."
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return f"unknown {what} {shown(name)}{hint} Allowed: {listed or 'none'}"


def counted(count: int, noun: str = "case") -> str:
    """A ``count`` with its ``noun``, for a message.

    >>> counted(1), counted(1200, "group")
    ('1 case', '1,200 groups')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def shown(value: object) -> str:
    """Quote a user's value for a message, cut short when long."""
    try:
        text = repr(value)
    except ValueError, RecursionError:  # thousands of digits, or of levels
        return f"a huge {type(value).__name__}"
    return text if len(text) <= 60 else text[:57] + "..."


def require(module: str, extra: str) -> ModuleType:
    """Import an optional ``module``, or say how to install the ``extra`` that has it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs the '{extra}' extra ({module} is missing). "
            f'In a clone of CoverCBR, run: pip install ".[{extra}]"'
        ) from error
