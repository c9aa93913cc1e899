"""Problems, checked and encoded for one workspace. One query is a batch of one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from casebase.errors import InputError
from casebase.files.table import SourceTable
from casebase.schema.schema import Schema
from cbr.matches import Problem
from cbr.options import Options
from cbr.uncompared import advice, needless_solutions, tell_once
from cbr.workspace import Workspace
from retrievers.queries import Queries

_AS_THE_MODEL_SAYS = Options()


class Request(NamedTuple):
    """A batch of problems that share their options."""

    workspace: Workspace
    options: Options
    queries: Queries
    problems: Callable[[], Sequence[Problem]]  # in the user's terms, which work on arrays never needs


def parsed_problem(schema: Schema, problem: Problem) -> Problem:
    """``problem`` in the types of ``schema``, without any solution. It must give something to compare.

    A solution that seems meant as a filter gets a notice.
    """
    if not schema.problem:  # a case base that has not met its attributes yet
        return dict(schema.flattened(problem))
    parsed = schema.parse(problem)
    needless = needless_solutions(schema, parsed)
    for attribute in schema.solution:
        parsed.pop(attribute.name, None)
    for name in schema.problem_names:
        if parsed.get(name) is not None:
            tell_once(schema, needless)
            return parsed
    names = ", ".join(schema.problem_names[:20])
    message = f"the problem gives no value to compare. Give any of: {names}"
    raise InputError(f"{message}. {advice(needless[0])}" if needless else message, "problem")


def request_for(
    workspace: Workspace, parsed: Sequence[Problem], options: Options, skipped: np.ndarray | None = None
) -> Request:
    """For a few problems that `parsed_problem` has checked. ``skipped`` is as in `Queries`."""
    columns = workspace.columns
    encoded = columns.encode_each(parsed if workspace.schema.problem else [{}] * len(parsed))
    queries = workspace.settings.queries(columns, encoded, options, skipped, local=True)
    return Request(workspace, options, queries, lambda: parsed)


def request_for_table(workspace: Workspace, table: SourceTable, options: Options, local: bool) -> Request:
    """For the rows of a ``table``. ``local`` says whether matches will be made of the hits."""
    columns, schema = workspace.columns, workspace.schema
    table = table.without(attribute.name for attribute in schema.solution)
    encoded = columns.encode(table if schema.problem else SourceTable((), table.rows))
    queries = workspace.settings.queries(columns, encoded, options, None, local)
    if local:  # its problems may be worded after the caller has changed the frame that it shares memory with
        table = table.take(np.arange(table.rows))
    return Request(workspace, options, queries, table.records)


def request_for_rows(
    workspace: Workspace, encoded: Problems, skipped: np.ndarray | None, options: Options = _AS_THE_MODEL_SAYS
) -> Request:
    """For problems that are ``encoded`` already, with these ``options``. ``skipped`` is as in `Queries`."""
    queries = workspace.settings.queries(workspace.columns, encoded, options, skipped, local=False)
    return Request(workspace, options, queries, lambda: decoded(workspace, encoded))


def decoded(workspace: Workspace, encoded: Problems) -> list[Problem]:
    """The ``encoded`` problems in the user's terms."""
    return workspace.columns.decode(encoded, workspace.schema.problem_positions)
