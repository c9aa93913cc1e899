"""Rank the matches by a table of relevance judgements: each row has a problem, a case, and how relevant that is."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Columns, Problems
from casebase.errors import InputError, shown
from casebase.factors import by_appearance
from casebase.files.read import read_table
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema
from casebase.schema.types.labels import Boolean
from casebase.schema.types.numbers import as_number
from casebase.schema.words import bare
from cbr.assembly import Assembly
from cbr.evaluation.ranking import Ranking, ranking_of
from cbr.evaluation.report import Report
from cbr.options import Options
from cbr.request import request_for_rows
from cbr.retrieve import retrieve

_CASE, _RELEVANCE = "case", "relevance"


class Judgements(NamedTuple):
    """Some different ``problems``, each with the ``relevances`` of its judged cases by id."""

    problems: Problems
    relevances: list[dict[int, float]]

    def ranking(self, ids: np.ndarray, k: int) -> Ranking:
        """The ranking at ``k`` of each problem's matches, which have these ``ids``. Other cases are not relevant."""
        found, ideal = np.zeros((2, len(ids), k))
        for row, relevances in enumerate(self.relevances):
            best = sorted(relevances.values(), reverse=True)[:k]
            found[row, : ids.shape[1]] = [relevances.get(case, 0) for case in ids[row].tolist()]
            ideal[row, : len(best)] = best
        return ranking_of(found, ideal)


def judged_ranking(assembly: Assembly, source: Any, read: Mapping[str, Any]) -> Report:
    """Rank the matches of an ``assembly`` by the judgements in a ``source``. ``read`` says how to read that."""
    started = time.perf_counter()
    with assembly.workspace() as workspace:
        judgements = _read_judgements(workspace.columns, source, read)
        hits = retrieve(request_for_rows(workspace, judgements.problems, None)).hits
        ranking = judgements.ranking(hits.ids, workspace.settings.k_for(Options()))
    return Report(
        method="judgements",
        retriever=assembly.configuration.retriever_name,
        tested=len(hits.ids),
        scores={},
        unanswered=int((hits.ids[:, 0] == 0).sum()),
        abstained=0 if hits.abstained is None else int(hits.abstained.sum()),
        novel=0,
        confidence=None,
        seconds=time.perf_counter() - started,
        ranking=ranking,
    )


def _read_judgements(columns: Columns, source: Any, read: Mapping[str, Any]) -> Judgements:
    """The judgements in a ``source``, of the cases in these ``columns``. ``read`` has the options for reading it."""
    schema = columns.schema
    own = [Attribute(name, role="ignored") for name in (_CASE, _RELEVANCE) if name not in schema]
    known = Schema([*schema, *own])
    table = read_table(source, known, **read)
    given = {known[column.attribute.name].name: column for column in table.columns}
    asked = SourceTable(
        tuple(column for name, column in given.items() if name in schema.problem_names), table.rows
    )
    problems = columns.encode(asked)
    if not table.rows or (blank := np.isnan(problems.values).all(axis=1)).any():
        where = f"row {blank.argmax() + 1} gives none" if table.rows else "there are no rows"
        raise InputError(
            f"each judgement needs a problem ({', '.join(schema.problem_names[:20])}): {where}", "judgements"
        )
    is_graded = _RELEVANCE in given and _RELEVANCE not in schema
    grades = list(map(_grade, given[_RELEVANCE].tolist())) if is_graded else [1.0] * table.rows
    groups = by_appearance(zip(*map(_compared, asked.columns), strict=True)).codes
    firsts = np.unique(groups, return_index=True)[1]
    relevances: list[dict[int, float]] = [{} for _ in firsts]
    for row, (cases, grade) in enumerate(zip(_judged_cases(columns, given), grades, strict=True)):
        if not grade >= 0:
            raise InputError(
                f"row {row + 1} of the judgements needs a relevance of 0 or more, or yes or no", "judgements"
            )
        relevances[groups[row]].update(dict.fromkeys(cases, grade))
    kept = [group for group, each in enumerate(relevances) if any(each.values())]
    if not kept:
        raise InputError("no judgement has a relevance above 0", "judgements")
    return Judgements(problems.take(firsts[kept]), [relevances[group] for group in kept])


def _compared(column: Column) -> list[Any]:
    """For each row, what it shares with the rows of the same problem, however those are typed."""
    attribute = column.attribute
    return [
        bare(value) if value and attribute.type == "text" else attribute.compared(value)
        for value in column.tolist()
    ]


def _judged_cases(columns: Columns, given: Mapping[str, Column]) -> list[list[int]]:
    """For each row, the cases that it names: by id, or by their value of an attribute that is not compared."""
    schema, ids = columns.schema, columns.ids()
    keys = [
        name for name in given if name not in schema.problem_names and (name != _RELEVANCE or name in schema)
    ]
    if not keys:
        raise InputError(
            "the judgements need a column that names a case: case, for its id, or an attribute that is not compared",
            "judgements",
        )
    name = _CASE if _CASE in keys else keys[0]
    values = given[name].tolist()
    holders: dict[float, list[int]] = {}
    if name in schema:
        position = schema.position(name)
        held, cells = columns.values[ids, position], [columns.number(position, value, {}) for value in values]
    else:
        held, cells = ids, list(map(_number, values))
    for case, cell in zip(ids.tolist(), held.tolist(), strict=True):
        holders.setdefault(cell, []).append(case)
    advice = (
        ""
        if name in schema
        else ". That column holds ids; for a key of your own, give it that attribute's name"
    )
    for row, cell in enumerate(cells):
        if cell not in holders:
            raise InputError(
                f"row {row + 1} of the judgements names no case: {name} is {shown(values[row])}{advice}",
                "judgements",
            )
    return [holders[cell] for cell in cells]


def _number(cell: Any) -> float:
    """NaN for a ``cell`` that is none."""
    with suppress(TypeError, ValueError):
        return float(as_number(cell))
    return np.nan


def _grade(cell: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(Boolean().convert(cell))
    return _number(cell)
