"""What a solution must meet, whichever reuser gave it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.columns.conditions import Condition, conditions
from casebase.columns.matrix import Columns
from casebase.errors import ModelError, shown, unknown
from casebase.keywords import checks_keywords
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.settings import positive
from retrievers.space import Space


@checks_keywords
@frozen
class Constraint:
    """What one solution attribute must meet.

    Args:
        min: The least that a number or date may be.
        max: The greatest.
        step: A number is rounded to a multiple of this; a date, of this many days.
        allowed: The classes that may be proposed. Cases of other classes are not used.
    """

    min: Any = None
    max: Any = None
    step: float | None = field(default=None, validator=positive)
    allowed: Sequence[Any] | None = None

    def check(self, attribute: Attribute) -> None:
        """Raise a `ModelError` unless this makes sense for ``attribute``."""
        where = f"constraints.{attribute.name}"
        given = [key for key in ("min", "max", "step", "allowed") if getattr(self, key) is not None]
        usable = ["min", "max", "step"] if attribute.numeric else ["allowed"]
        for key in given:
            if key not in usable and not attribute.is_open:
                raise ModelError(
                    f"{where}.{key}: {unknown(f'{attribute.type} constraint', key, usable)}", where
                )
        if not isinstance(self.allowed, list | tuple | set | None):
            raise ModelError(f"{where}.allowed: expected a list, got {shown(self.allowed)}", where)
        if {"min", "max"} <= {*given} and attribute.parse(self.min) > attribute.parse(self.max):
            raise ModelError(f"{where}: min is above max", where)


def solution_column(schema: Schema, section: str, name: str, *, numeric: bool = False) -> int:
    """The column of the solution attribute that a ``section`` of the model has a ``name`` for."""
    allowed = [a.name for a in schema.solution if not numeric or a.numeric or a.is_open]
    if name not in schema or schema[name].name not in allowed:
        what = "numeric solution" if numeric else "solution"
        raise ModelError(f"{section}.{name}: {unknown(what, name, allowed)}", f"{section}.{name}")
    return schema.position(name)


class Limits:
    """The ``constraints``, by attribute name, as they apply to these ``columns``."""

    def __init__(self, columns: Columns, constraints: Mapping[str, Constraint]) -> None:
        self._columns, schema = columns, columns.schema
        self._solutions = schema.solution_positions
        self._constraints = {
            solution_column(schema, "constraints", name): limit for name, limit in constraints.items()
        }
        for column, constraint in self._constraints.items():
            constraint.check(schema.attributes[column])

    def usable(self, space: Space) -> tuple[Condition, ...]:
        """Filters that keep out those cases of ``space`` which could not give an answer."""
        found = [condition for column in self._constraints for condition in self.allowed(column)]
        if len(self._solutions) == 1 and space.has_gaps(self._solutions[0]):
            found.append(Condition(self._solutions[0], ((-np.inf, np.inf),)))
        return tuple(found)

    def allowed(self, column: int) -> tuple[Condition, ...]:
        """The filter for the classes that this ``column`` may take, if it has one."""
        constraint = self._constraints.get(column)
        if constraint is None or constraint.allowed is None:
            return ()
        return conditions({self._columns.schema.names[column]: list(constraint.allowed)}, self._columns)

    def held(self, column: int, cells: np.ndarray) -> np.ndarray:
        """Numeric ``cells`` of this ``column``, rounded to its step and moved within its ends."""
        columns, constraint = self._columns, self._constraints.get(column)
        if constraint is None or columns.coded[column]:
            return cells
        attribute = columns.schema.attributes[column]
        low, high = (
            columns.number(column, attribute.parse(end), {}) for end in (constraint.min, constraint.max)
        )
        if constraint.step:
            step = constraint.step * attribute.kind.unit
            cells = np.round(np.rint(cells / step) * step, 10)
            low = np.round(np.ceil(low / step - 1e-9) * step, 10)
            high = np.round(np.floor(high / step + 1e-9) * step, 10)
        cells = np.where(cells > high, high, cells)  # an open end is NaN, and so never passed
        return np.where(cells < low, low, cells)

    def corrections(self, solution: Mapping[str, Any]) -> dict[str, Any]:
        """The values that must replace some in a parsed ``solution``: None for a class that is not allowed."""
        columns = self._columns
        corrections: dict[str, Any] = {}
        for name, value in solution.items():
            column = columns.schema.position(name)
            constraint, attribute = self._constraints.get(column), columns.schema[name]
            if constraint is None or value is None:
                continue
            if constraint.allowed is not None:
                # By value, and not by code: a class may be allowed though no case has it yet.
                allowed = [attribute.compared(attribute.parse(each)) for each in constraint.allowed]
                if attribute.compared(value) not in allowed:
                    corrections[name] = None
            elif attribute.numeric:
                cell = columns.number(column, value, {})
                held = float(self.held(column, np.array([cell]))[0])
                if held != cell:
                    corrections[name] = columns.value(column, held)
        return corrections
