"""Adapt each case's numeric solution to the problem, before the cases are blended."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from attrs import field, frozen

from casebase.arrays import spread
from casebase.errors import ModelError
from casebase.keywords import checks_keywords
from casebase.registry import Registry
from casebase.settings import as_tuple, one_of
from retrievers.classes import describe
from retrievers.features import Features
from retrievers.queries import Queries
from retrievers.space import Space

_FOLDS, _SAMPLE, _PARTNERS, _MAX_TERMS = 5, 8000, 4, 400


class Adapter(Protocol):
    """An adaptation, fitted to one solution attribute of one space."""

    def adapt(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        """The solution of each case in ``ids``, adapted to the query of its row."""

    def reasons(self, problem: np.ndarray, ids: np.ndarray) -> list[str]:
        """In words, what adapting each case in ``ids`` to one ``problem`` did."""


@checks_keywords
@frozen
class Proportional:
    """The solution grows in proportion to the attributes in ``by``, as a price does with persons and nights."""

    by: Sequence[str] = field(converter=as_tuple)

    def fit(self, space: Space, column: int) -> Adapter:
        """What adapts the solution in this ``column`` of ``space``."""
        schema = space.columns.schema
        for name in self.by:
            if (
                name not in schema
                or not (schema[name].is_number or schema[name].is_open)
                or schema[name].role == "solution"
            ):
                where = f"adaptation.{schema.names[column]}.by"
                allowed = ", ".join(a.name for a in schema.problem if a.is_number)
                raise ModelError(
                    f"{where}: {name!r} is not a number of the problem. Allowed: {allowed}", where
                )
        return _Scaled(space, column, [schema.position(name) for name in self.by])


@frozen
class _Scaled:
    space: Space
    column: int
    by: list[int]

    def _ratios(self, problems: np.ndarray, ids: np.ndarray) -> np.ndarray:
        columns = self.space.columns
        origins = [float(columns.value(column, 0.0)) for column in self.by]  # cells may count from elsewhere
        wanted, had = (
            problems[..., None, self.by] + origins,
            columns.values[ids[..., None], self.by] + origins,
        )
        return np.divide(wanted, had, out=np.ones(had.shape), where=(np.abs(had) > 0) & ~np.isnan(wanted))

    def adapt(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        return self.space.columns.values[ids, self.column] * self._ratios(queries.problems.values, ids).prod(
            axis=2
        )

    def reasons(self, problem: np.ndarray, ids: np.ndarray) -> list[str]:
        names = [self.space.columns.schema.names[column] for column in self.by]
        return [
            ", ".join(
                f"× {ratio:.3g} for {name}" for name, ratio in zip(names, ratios, strict=True) if ratio != 1
            )
            for ratios in self._ratios(problem, ids).tolist()
        ]


@checks_keywords
@frozen
class Differences:
    """Learn from neighbouring cases what a difference in each attribute does to the solution.

    With ``relative``, the effects multiply rather than add, which suits prices.
    """

    relative: bool = field(default=False, validator=one_of(True, False))

    def fit(self, space: Space, column: int) -> Adapter:
        """What adapts the solution in this ``column`` of ``space``."""
        return _Learned(space, column, self.relative)


class _Learned:
    """An additive model, piecewise linear in each number, fitted to the differences within pairs of cases."""

    def __init__(self, space: Space, column: int, relative: bool) -> None:
        self._columns, self._column, self._relative = space.columns, column, relative
        ids = space.columns.ids()
        ids = spread(ids[~np.isnan(self._target(ids))], _SAMPLE)
        self._terms = _terms(space, ids)
        partners = space.neighbours(ids, _PARTNERS).ids
        pairs = np.column_stack([np.repeat(ids, _PARTNERS), partners.ravel()])
        usable = ~np.isnan(self._target(pairs[:, 1]))
        self._pairs = pairs[usable]
        self._pair_gaps = self._gaps(space.columns.values[ids, None], partners).reshape(
            len(pairs), self._terms.shape[1]
        )[usable]
        self._pair_changes = self._target(self._pairs[:, 0]) - self._target(self._pairs[:, 1])
        self._effects: dict[int, np.ndarray] = {}

    def _target(self, ids: np.ndarray) -> np.ndarray:
        values = self._columns.values[ids, self._column]
        return np.log(np.where(values > 0, values, np.nan)) if self._relative else values

    def _basis(self, rows: np.ndarray) -> np.ndarray:
        columns, lows, highs, scales = self._terms
        values = rows.take(columns.astype(np.int64), axis=-1)
        terms = np.where(lows == highs, (values == lows) + 0 * values, values.clip(lows, highs) - lows)
        return (terms * scales).astype(np.float32)

    def _gaps(self, problems: np.ndarray, ids: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(ids, return_inverse=True)
        gaps = self._basis(problems) - self._basis(self._columns.values[distinct])[places.reshape(ids.shape)]
        gaps[np.isnan(gaps)] = 0
        return gaps

    def _fitted(self, fold: int) -> np.ndarray:
        """The effects, learned without one fold's cases. That keeps a left-out case out of its own answer."""
        if fold not in self._effects:
            usable = (self._pairs % _FOLDS != fold).all(axis=1)
            gaps, wanted = self._pair_gaps[usable], self._pair_changes[usable]
            errors, ridge = wanted, 5 * np.eye(gaps.shape[1])
            for _ in range(3):  # reweighted least squares, so that odd cases do not pull
                usual = (np.abs(errors).mean() if len(errors) else 0) + 1e-300
                weights = np.sqrt(usual / np.maximum(np.abs(errors), usual)).astype(np.float32)
                weighted = gaps * weights[:, None]
                sums = np.einsum("ij,i->j", weighted, wanted * weights)
                effects = np.linalg.solve(weighted.T @ weighted + ridge, sums)
                errors = wanted - np.einsum("ij,j->i", gaps, effects)
            self._effects[fold] = effects
        return self._effects[fold]

    def adapt(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        folds = np.full(len(ids), -1) if queries.skipped is None else queries.skipped % _FOLDS
        changes, step = np.zeros(ids.shape), max(1, 8000 // ids.shape[1])
        for fold in np.unique(folds).tolist():
            every = np.flatnonzero(folds == fold)
            for rows in np.split(every, range(step, len(every), step)):
                changes[rows] = self._gaps(queries.problems.values[rows, None], ids[rows]) @ self._fitted(
                    fold
                )
        values = self._columns.values[ids, self._column]
        return values * np.exp(changes) if self._relative else values + changes

    def reasons(self, problem: np.ndarray, ids: np.ndarray) -> list[str]:
        names, reasons = self._columns.schema.names, []
        for parts in self._gaps(problem, ids) * self._fitted(-1):
            effects = np.bincount(self._terms[0].astype(np.int64), parts)
            largest = [column for column in np.argsort(-np.abs(effects))[:3].tolist() if effects[column]]
            amounts = map(self._amount, effects[largest].tolist())
            reasons.append(
                ", ".join(
                    f"{amount} for {names[column]}" for amount, column in zip(amounts, largest, strict=True)
                )
            )
        return reasons

    def _amount(self, effect: float) -> str:
        if self._relative:
            return f"{np.expm1(effect):+.1%}"
        return f"+{describe(effect)}" if effect > 0 else describe(effect)


def _terms(space: Space, ids: np.ndarray) -> np.ndarray:
    """Rows of column, low, high and scale: a stretch of a number, or with low = high a category's value."""
    features = Features(space).positions
    terms, allowance = [], max(2, _MAX_TERMS // max(len(features), 1))
    for column in features:
        values = space.columns.values[ids, column]
        values = values[~np.isnan(values)]
        if space.columns.coded[column]:
            codes, counts = np.unique(values, return_counts=True)
            terms += [
                (column, code, code, 1.0)
                for code in codes[np.argsort(-counts, kind="stable")[: 6 * allowance]]
            ]
        elif len(values) and np.ptp(values):
            pieces = int(np.clip(len(ids) // 600, 1, min(allowance, 12)))
            knots = np.unique(np.quantile(values, np.linspace(0.001, 0.999, pieces + 1), method="nearest"))
            terms += [(column, low, high, 2 / values.std()) for low, high in pairwise(knots)]
    return np.array(terms, float).reshape(-1, 4).T


ADAPTATIONS: Registry[type] = Registry("method", {"proportional": Proportional, "differences": Differences})
