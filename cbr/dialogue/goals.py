"""The answers that a contrast looks for, as conditions on the solution attributes."""

from collections.abc import Mapping
from math import inf, nextafter
from typing import Any

import numpy as np
from attrs import evolve

from casebase.columns.conditions import OPERATORS, Between, Condition, conditions
from casebase.errors import InputError
from cbr.workspace import Workspace

Goal = tuple[Condition, ...]


def wanted_goal(workspace: Workspace, solution: Any) -> Goal:
    """What a user means by a ``solution``: one for the first solution attribute, or a mapping of some by name."""
    schema = workspace.schema
    is_by_name = isinstance(solution, Mapping) and not (
        solution.keys() <= OPERATORS.keys() and not any(name in schema for name in solution)
    )
    goal: list[Condition] = []
    for name, wanted in (solution if is_by_name else {schema.main_solution.name: solution}).items():
        if schema[name].role != "solution":
            raise InputError(f"{name} is not a solution attribute", name)
        goal += _conditions(workspace, schema[name].name, wanted)
    if not goal:
        raise InputError("solution: expected a value or a range, or None for any other", "solution")
    return tuple(evolve(condition, missing=False) for condition in goal)


def any_other(workspace: Workspace, column: int, cell: float) -> Goal:
    """Every solution in this ``column`` that would not do for ``cell``, which may be NaN."""
    if np.isnan(cell):
        return (Condition(column, ((-inf, inf),)),)
    apart = workspace.tolerance.of(column)
    return (Condition(column, ((-inf, nextafter(cell - apart, -inf)), (nextafter(cell + apart, inf), inf))),)


def toward(workspace: Workspace, other: Goal, cell: float) -> Goal:
    """The part of `any_other`'s goal, ``other``, that a case with this ``cell`` stands for: its class, or its side."""
    (condition,) = other
    if workspace.columns.coded[condition.column]:
        return (Condition(condition.column, ((cell, cell),)),)
    return (
        Condition(
            condition.column, tuple(span for span in condition.intervals if span[0] <= cell <= span[1])
        ),
    )


def _conditions(workspace: Workspace, name: str, wanted: Any) -> tuple[Condition, ...]:
    columns, attribute = workspace.columns, workspace.schema[name]
    if not attribute.numeric or isinstance(wanted, Between | slice | Mapping):
        return conditions({name: wanted}, columns)
    if isinstance(wanted, tuple | list) and len(wanted) == 2:
        return conditions({name: Between(*wanted)}, columns)
    if isinstance(wanted, str) and (wanted.lstrip().startswith(("<", ">")) or ".." in wanted):
        return conditions(name + (wanted.strip() if wanted.lstrip()[0] in "<>" else f"={wanted}"), columns)
    column = workspace.schema.position(name)
    cell, apart = columns.number(column, attribute.parse(wanted), {}), workspace.tolerance.of(column)
    return (Condition(column, ((cell - apart, cell + apart),)),) if cell == cell else ()
