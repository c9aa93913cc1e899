"""The shape of a query: which columns it reads, and which of them a layout should be cut along for it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casebase.arrays import equal_rows
from retrievers.terms import BAND, EQUAL, WITHIN, Formula

_GIVEN, _BLANK, _UNSEEN = range(3)  # what a query holds for a term
_MOST_GROUPS = 16  # of one batch. Each costs a call of the kernel
_MOST_SPLINTERS = 3
_KEPT_SHAPES = 1024
# What a filtered column weighs in the cuts, as a multiple of all the attributes together.
_CODE_FILTER, _RANGE_FILTER = 16.0, 1.0

Cut = tuple[tuple[int, float], ...]  # the columns of a layout in order, each with its weight in the cuts


class Shape(NamedTuple):
    """What some queries have in common.

    Attributes:
        cut: The layout that would suit them.
        terms: The formula's terms that they use, with the columns numbered as in that layout.
        splintering: The columns in which they give one of very many categories. See `splitting`.
        suits_the_main: Whether no other layout could serve them better.
    """

    cut: Cut
    terms: np.ndarray
    splintering: tuple[int, ...]
    suits_the_main: bool


def cut_for(weights: dict[int, float]) -> Cut:
    """The layout for these ``weights`` by column. They are rounded, so that similar ones share a layout.

    >>> cut_for({3: 1.0, 0: 4.2, 5: 0.0})
    ((0, 1.0), (3, 0.25), (5, 0.0))
    """
    greatest = max(weights.values(), default=0)
    shares = {column: weight / greatest if weight else 0.0 for column, weight in sorted(weights.items())}
    return tuple((column, share and 2.0 ** round(math.log2(share))) for column, share in shares.items())


class Shapes:
    """The shapes of the queries under one ``formula``, beside a layout with the ``main`` cut.

    ``coded`` says which columns hold codes, and ``splinters`` whether one of those has very many.
    """

    def __init__(
        self, formula: Formula, main: Cut, coded: np.ndarray, splinters: Callable[[int], bool]
    ) -> None:
        self._terms, self._main, self._splinters = formula.terms, main, splinters
        self._is_filter = formula.terms["kind"] >= WITHIN
        attributes = formula.terms[~self._is_filter]
        sources = attributes["source"].tolist()
        # A slice needs no copy.
        is_one_run = bool(sources) and sources == list(range(sources[0], sources[-1] + 1))
        self._cells = slice(sources[0], sources[-1] + 1) if is_one_run else np.array(sources, int)
        is_category = (
            (attributes["kind"] == EQUAL) & coded[attributes["column"]] & (attributes["missing"] >= 1)
        )
        # A code below 0 is one that no case has. Every case loses the same by it, so it tells no cases apart.
        self._least_known = np.where(is_category, 0, -np.inf)
        self._has_categories = bool(is_category.any())
        self._filters = _filter_weights(formula, coded)
        self._known: dict[bytes, Shape] = {}

    def of(self, query: np.ndarray) -> Shape:
        """The shape of one planned ``query``."""
        return self._shape(self._states(query))

    def groups(self, queries: np.ndarray) -> list[tuple[np.ndarray | None, Shape | None]]:
        """The rows of each shape among planned ``queries``; None for all. The rarest share a group with no shape."""
        states = self._states(queries)
        if (states == states[0]).all():
            return [(None, self._shape(states[0]))]
        firsts, groups = equal_rows(states)
        commonest = np.argsort(-np.bincount(groups), kind="stable")[:_MOST_GROUPS]
        found: list[tuple[np.ndarray | None, Shape | None]] = [
            (np.flatnonzero(groups == group), self._shape(states[firsts[group]])) for group in commonest
        ]
        if len(firsts) > _MOST_GROUPS:
            found.append((np.flatnonzero(~np.isin(groups, commonest)), None))
        return found

    def _states(self, queries: np.ndarray) -> np.ndarray:
        """For one query or many, whether each attribute is given, blank or unseen."""
        cells = queries[..., self._cells]
        states = np.isnan(cells).view(np.int8)
        if self._has_categories:
            states[cells < self._least_known] = _UNSEEN
        return states

    def _shape(self, states: np.ndarray) -> Shape:
        key = states.tobytes()
        shape = self._known.get(key)
        if shape is None:
            if len(self._known) >= _KEPT_SHAPES:
                self._known = {}
            shape = self._known[key] = self._new_shape(states)
        return shape

    def _new_shape(self, states: np.ndarray) -> Shape:
        is_used = self._is_filter.copy()
        is_used[~self._is_filter] = states != _BLANK
        terms, is_category = self._terms[is_used], self._least_known == 0
        attributes = self._terms[~self._is_filter]
        columns, tells = attributes["column"], attributes["weight"] * (states == _GIVEN)
        weights = dict(zip(columns[states != _BLANK].tolist(), tells[states != _BLANK].tolist(), strict=True))
        total = sum(weights.values()) or 1.0
        for column, weight in self._filters:
            weights[column] = weights.get(column, 0.0) + weight * total
        cut = cut_for(weights)
        terms["column"] = np.searchsorted([column for column, _ in cut], terms["column"])
        splintering = tuple(filter(self._splinters, columns[is_category & (tells > 0)].tolist()))[
            :_MOST_SPLINTERS
        ]
        return Shape(cut, terms, splintering, cut == self._main and not splintering)


def _filter_weights(formula: Formula, coded: np.ndarray) -> list[tuple[int, float]]:
    """Each filter's column, and its weight in the cuts. One that only excludes a few values has none."""
    weights = []
    for term in formula.terms[formula.terms["kind"] >= WITHIN]:
        column, ends = int(term["column"]), formula.tables[term["start"] : term["start"] + 2 * term["size"]]
        is_narrow = term["kind"] == BAND or not (-np.inf in ends and np.inf in ends)
        weights.append((column, is_narrow * (_CODE_FILTER if coded[column] else _RANGE_FILTER)))
    return weights
