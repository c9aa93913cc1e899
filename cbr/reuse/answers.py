"""Proposals as arrays, which is all that evaluation needs of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Columns
from cbr.proposal import Proposal
from cbr.retrieve import Retrieved


class Answers(NamedTuple):
    """Solutions as cells of the columns. NaN stands for what was not given."""

    values: np.ndarray  # [problem, solution attribute]
    intervals: np.ndarray  # [problem, solution attribute, low | high]
    confidence: np.ndarray
    novel: np.ndarray
    abstained: np.ndarray
    matches: np.ndarray  # [problem, rank] their ids, and then zeros


def answers_of(retrieved: Retrieved, proposals: Sequence[Proposal]) -> Answers:
    """What ``proposals`` say, which were made from what was ``retrieved``."""
    return answers_from(retrieved.workspace.columns, proposals, retrieved.hits.ids)


def answers_from(columns: Columns, proposals: Sequence[Proposal], matches: np.ndarray) -> Answers:
    """What ``proposals`` say, as cells of these ``columns``. ``matches`` are as in `Answers`."""
    solutions = columns.schema.solution
    values = np.full((len(proposals), len(solutions)), np.nan)
    intervals = np.full((*values.shape, 2), np.nan)
    for place, attribute in enumerate(solutions):
        name, column = attribute.name, columns.schema.position(attribute.name)
        for row, proposal in enumerate(proposals):
            values[row, place] = columns.number(column, (proposal.solution or {}).get(name), {})
            if name in proposal.intervals:
                intervals[row, place] = [columns.number(column, end, {}) for end in proposal.intervals[name]]
    return Answers(
        values,
        intervals,
        np.array([proposal.confidence for proposal in proposals], float),
        np.array([proposal.novel for proposal in proposals], bool),
        np.array([proposal.abstained for proposal in proposals], bool),
        matches,
    )


def together(parts: Iterable[Answers]) -> Answers:
    """The answers of several batches, ``parts``, as one."""
    *fields, matches = zip(*parts, strict=True)
    width = max(ids.shape[1] for ids in matches)  # a base of few cases gives fewer than k
    padded = [np.pad(ids, ((0, 0), (0, width - ids.shape[1]))) for ids in matches]
    return Answers._make(map(np.concatenate, [*fields, padded]))
