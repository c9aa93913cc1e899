"""The distinct cells of a column that is being read, and errors that lead back to the row of one."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any, NoReturn

import numpy as np
from attrs import evolve, frozen

from casebase.errors import shown
from casebase.files.limits import NUMBER_LIMIT
from casebase.files.raw import Raw
from casebase.schema.attributes import Attribute
from casebase.schema.records import MAX_NESTING
from casebase.schema.types.labels import as_text
from casebase.schema.values import caseless, python_value

_USUAL = (str, Number, date, list, tuple, set, frozenset, np.ndarray, np.bool_, np.datetime64, type(None))


@frozen(eq=False)
class DistinctCells:
    """One column of ``raw``, not yet parsed. Its cell in ``row`` is ``levels[codes[row]]``."""

    raw: Raw
    attribute: Attribute
    codes: np.ndarray
    levels: list[Any]

    def texts(self) -> list[str]:
        """Each level as text, which is empty for a missing one."""
        texts: list[str] = []
        try:
            for level in self.levels:
                texts.append("" if level is None else str(level))
        except RecursionError:
            self.refuse(len(texts), f"nested more than {MAX_NESTING} levels deep")
        except ValueError:
            self.refuse(len(texts), f"a number has thousands of digits; {NUMBER_LIMIT}")
        return texts

    def without(self, words: Collection[str]) -> DistinctCells:
        """The same column, in which these caseless ``words`` are missing values."""
        pairs = zip(self.levels, self.texts(), strict=True)
        return evolve(self, levels=[None if caseless(text) in words else level for level, text in pairs])

    def written_out(self) -> DistinctCells:
        """The same column with text for its UUIDs, times, durations and the like. What has no text form stays."""
        odd = {kind for kind in set(map(type, self.levels)) if _is_odd(kind)}
        if not odd:
            return self
        levels = list(self.levels)
        for code, level in enumerate(levels):
            if type(level) in odd:
                with suppress(TypeError):
                    levels[code] = as_text(python_value(level))
        return evolve(self, levels=levels)

    def unreadable(self) -> str | None:
        """The name of a class among the levels that no built-in type takes."""
        return next((kind.__name__ for kind in set(map(type, self.levels)) if _is_odd(kind)), None)

    def typed(self, type_name: str) -> DistinctCells:
        """The same cells, to be parsed as this type."""
        return evolve(self, attribute=evolve(self.attribute, type=type_name))

    def refuse(self, code: int, message: str) -> NoReturn:
        """Raise an error about the first row that has this ``code``."""
        self.raw.refuse(int(np.argmax(self.codes == code)), self.attribute.name, message)

    def refuse_stray(self, code: int, word: str, what: str) -> NoReturn:
        """`refuse`, for a ``word`` in a column of ``what``, such as numbers."""
        self.refuse(
            code,
            f"{shown(word)} stands in a column of {what}. Mend it, pass --missing {shown(word)} if it means "
            f"no value, or give the column the type category (--type {self.attribute.name}=category)",
        )


def _is_odd(kind: type) -> bool:
    return not issubclass(kind, _USUAL) or issubclass(kind, Enum | np.timedelta64)
