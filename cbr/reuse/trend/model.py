"""A fitted trend, and its curves for a problem that leaves some attributes out."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from casebase.store.cache import Arrays
from cbr.reuse.trend.curves import Curves, Grid
from cbr.reuse.trend.fitting import best_scale, fit_classes, fit_numbers
from cbr.reuse.trend.scale import Scale
from cbr.reuse.trend.terms import Terms, terms_for

FINAL = -1  # the fit that answers. Each of the others lacks some cases, which it can then be tried on
_TERMS, _CLASS_TERMS = 360, 4000  # in all, and times the number of classes
_WORK = 2e7  # cases × terms × classes, for all fits together
_LEAST_CASES = 2000
_RIDGE, _LEAST_IMPORTANCE = 10.0, 0.02
_KEPT_CELLS = 1 << 22  # of the tables for shapes of problem


class Reading(NamedTuple):
    """One fit, for one shape of problem. A score is the constant plus the height of each curve."""

    curves: Curves
    constant: np.ndarray  # [output]


class Trend:
    """Scores a problem: on the `scale` for a number, and as log-odds for each of the `classes`.

    It is made from the ``arrays`` that `fitted_trend` gives, which are also what is cached.

    Attributes:
        classes: The code of each output's class. Rare classes have none. Empty for a number.
        scale: That of a number.
        columns: The column of each feature.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        grid = Grid(*(arrays[name] for name in Grid._fields))
        self._terms = Terms(grid, arrays["heights"], arrays["owners"])
        self._fits = arrays["fits"]  # [fit, term + 1, output]
        self._products = arrays["products"]  # [term, term], summed over the cases
        self.classes, self.scale, self.columns = (
            arrays["classes"],
            Scale(*arrays["scale"].tolist()),
            grid.columns,
        )
        self._readings: dict[tuple[bytes, int], Reading] = {}

    @cached_property
    def importance(self) -> np.ndarray:
        """For each feature, its share of how much the curves vary over the cases."""
        owners, coefficients = self._terms.owners, self._fits[FINAL, :-1]
        within_features = self._products * (owners[:, None] == owners)
        variances = np.bincount(owners, (coefficients * (within_features @ coefficients)).sum(axis=1))
        sizes = np.sqrt(np.maximum(variances, 0)) + 1e-30
        return sizes / sizes.sum()

    @cached_property
    def matters(self) -> np.ndarray:
        """For each feature, whether it is worth a reading of its own when a whole problem lacks it."""
        return self.importance > _LEAST_IMPORTANCE

    def reading(self, unknown: np.ndarray, fit: int = FINAL) -> Reading:
        """One ``fit``, for problems that say nothing of the features which ``unknown`` marks."""
        key = unknown.tobytes(), fit
        reading = self._readings.get(key)
        if reading is None:
            coefficients = self._without(unknown[self._terms.owners], self._fits[fit])
            table = self._terms.heights @ coefficients[:-1]
            reading = Reading(Curves(self._terms.grid, np.flatnonzero(~unknown), table), coefficients[-1])
            if len(self._readings) * table.size > _KEPT_CELLS:
                self._readings.clear()
            self._readings[key] = reading
        return reading

    def _without(self, dropped: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The kept terms take over as much of the ``dropped`` ones' effect as they can predict.

        That needs no pass over the cases, so a new shape of problem costs only one small system of equations.
        """
        if not dropped.any():
            return coefficients
        gone, kept = np.flatnonzero(dropped), np.flatnonzero(~dropped)
        lost = coefficients[gone]
        # Both branches give the same. Each solves for the fewer terms.
        if len(kept) < len(gone):
            shared = self._ridged[np.ix_(kept, gone)] @ lost
            taken = np.linalg.solve(self._ridged[np.ix_(kept, kept)], shared)
            rest = (lost * (self._ridged[np.ix_(gone, gone)] @ lost)).sum() - (taken * shared).sum()
        else:
            solved = np.linalg.solve(self._inverse[np.ix_(gone, gone)], lost)
            taken, rest = -self._inverse[np.ix_(kept, gone)] @ solved, (lost * solved).sum()
        result = coefficients.copy()
        result[kept] += taken
        result[gone] = 0
        if len(self.classes):  # what cannot be predicted makes every class less sure
            variance = 2 * max(rest - _RIDGE * (lost**2).sum(), 0) / self.arrays["cases"][0]
            result /= np.sqrt(1 + np.pi / 8 * variance / (len(self.classes) - 1))
        return result

    @cached_property
    def _ridged(self) -> np.ndarray:
        return self._products + _RIDGE * np.eye(len(self._products))

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self._ridged)


def fitted_trend(
    points: np.ndarray,
    target: int,
    features: np.ndarray,
    coded: np.ndarray,
    classes: np.ndarray,
    lacking: Sequence[np.ndarray],
) -> Trend | None:
    """The trend of the column ``target`` over the ``features``, or None where the ``points`` can give none.

    ``coded`` is by column, and ``classes`` are those to give an output. Each of ``lacking`` marks the points that one
    fit must not see. The final fit is the mean of those, or the last one if that lacks nothing.
    """
    solutions = points[:, target]
    usable = np.isin(solutions, classes) if coded[target] else ~np.isnan(solutions)
    if np.count_nonzero(usable) < 3:
        return None
    points, solutions = points[usable], solutions[usable]
    targets = (solutions[:, None] == classes).astype(np.float32) if coded[target] else _ranks(solutions)
    terms = terms_for(
        points, features, coded, targets, min(_TERMS, _CLASS_TERMS // max(len(classes), 1) + 60)
    )
    if terms is None:
        return None
    affordable = max(_LEAST_CASES, int(_WORK / len(terms.owners) / max(len(classes), 6) / len(lacking)))
    samples = [np.flatnonzero(~each[usable])[:affordable] for each in lacking]
    samples = [rows if len(rows) else np.arange(len(points)) for rows in samples]
    seen = max(rows[-1] for rows in samples) + 1
    design, scale = terms.of(points[:seen]), Scale()
    if coded[target]:
        fits = [fit_classes(design[rows], terms.owners, targets[rows]) for rows in samples]
    else:
        scale = best_scale(design, solutions[:seen])
        fits = [fit_numbers(design[rows], terms.owners, scale.of(solutions[rows])) for rows in samples]
    if lacking[-1].any():
        fits.append(np.mean(fits, axis=0))
    arrays = terms.grid._asdict() | {"heights": terms.heights, "owners": terms.owners, "fits": np.array(fits)}
    arrays |= {"products": (design.T @ design).astype(float), "cases": np.array([seen])}
    return Trend(arrays | {"classes": classes, "scale": np.array(scale)})


def _ranks(numbers: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(numbers), numbers)[:, None].astype(float)
