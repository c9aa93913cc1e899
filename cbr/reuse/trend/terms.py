"""The terms that the trend's curves are sums of, chosen from the cases.

A number has a straight line, and a ramp between each two knots. Drawing the ramps toward 0 keeps a curve straight
where the cases give no reason to bend it. A category has a step for each of its common values.
"""

from typing import NamedTuple

import numpy as np

from cbr.reuse.trend.curves import BLANK, FIRST_MARK, OTHER, Curves, Grid, each_row

OFTEN_BLANK = 0.1  # where this share of the cases has no value, having none is a value of its own
_MAX_PIECES, _RAMP_SIZE, _LINE_SIZE = 14, 2.2, 0.5
_LEAST_DEVIATION = 0.1  # of the range, so that the line of a number that is nearly always 0 is not steep
_LEAST_VALUES = 12  # of a category, that may have a term however many attributes there are


class Terms(NamedTuple):
    """Each term is 0 on average over the cases that it was chosen from."""

    grid: Grid
    heights: np.ndarray  # [row of the grid, term]
    owners: np.ndarray  # [term] its feature

    def of(self, points: np.ndarray) -> np.ndarray:
        """[point, term]: the terms at these ``points``, which are rows of the columns."""
        design = np.empty((len(points), len(self.owners)), np.float32)
        for feature in range(len(self.grid.columns)):
            own = self.owners == feature
            design[:, own] = _at(self.grid, feature, self.heights[:, own], points)
        return design


class _Feature(NamedTuple):
    column: int
    coded: bool
    marks: np.ndarray
    heights: np.ndarray  # [row, term]


def terms_for(
    points: np.ndarray, columns: np.ndarray, coded: np.ndarray, targets: np.ndarray, budget: int
) -> Terms | None:
    """About ``budget`` terms for these ``columns`` of the ``points``, or None if none of them varies.

    ``coded`` is by column. Where not all can have terms, those that tell most of the ``targets`` do.
    """
    allowance = budget // max(len(columns), 1)
    pieces = int(np.clip(min(allowance, np.sqrt(len(points)) / 2), 2, _MAX_PIECES))
    features = []
    for column in columns.tolist():
        cells = points[:, column]
        known = cells[~np.isnan(cells)]
        if coded[column]:
            marks, heights = _steps(known, max(_LEAST_VALUES, 4 * allowance))
        else:
            marks, heights = _ramps(known, pieces)
        if len(marks):
            features.append(_centred(_Feature(column, bool(coded[column]), marks, heights), points))
    features = [feature for feature in features if feature.heights.shape[1]]
    if sum(feature.heights.shape[1] for feature in features) > 1.25 * budget:
        features = _most_telling(features, points, targets, 1.25 * budget)
    return _joined(features) if features else None


def _steps(codes: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """A term for each common code. Their order does not depend on the codes, which follow the order of the rows."""
    distinct, first, counts = np.unique(codes, return_index=True, return_counts=True)
    common = np.lexsort((first, -counts))[: min(most, np.count_nonzero(counts > 1))]
    marks = np.sort(distinct[common])
    return marks, (marks[:, None] == distinct[common]).astype(float)


def _ramps(numbers: np.ndarray, pieces: int) -> tuple[np.ndarray, np.ndarray]:
    distinct = np.unique(numbers)
    if len(distinct) < 2:
        return np.zeros(0), np.zeros((0, 0))
    knots = _quantiles(numbers, pieces)
    if len(knots) < pieces // 2 + 2:  # most cases share one value, and the rest need knots too
        knots = np.union1d(knots, _quantiles(distinct, pieces // 2 + 1))
    along = (knots - knots[0]) / np.ptp(knots)
    deviation = max(np.std((numbers - knots[0]) / np.ptp(knots)), _LEAST_DEVIATION)
    heights = along[:, None] * _LINE_SIZE / deviation
    if len(knots) > 2:
        ramps = np.tri(len(knots), len(knots) - 1, -1) * _RAMP_SIZE / np.sqrt(len(knots) - 1)
        heights = np.hstack([heights, ramps])
    # For as far again on either side, a curve goes on at the slope of its last third.
    low, high = (np.array([np.interp(place, along, term) for term in heights.T]) for place in (1 / 3, 2 / 3))
    marks = np.hstack([knots[0] - np.ptp(knots), knots, knots[-1] + np.ptp(knots)])
    return marks, np.vstack([-3 * low, heights, heights[-1] + 3 * (heights[-1] - high)])


def _quantiles(numbers: np.ndarray, pieces: int) -> np.ndarray:
    return np.unique(np.sort(numbers)[np.rint(np.linspace(0, len(numbers) - 1, pieces + 1)).astype(np.int64)])


def _centred(feature: _Feature, points: np.ndarray) -> _Feature:
    """With the rows for a blank and for a rare value, and with a mean of 0."""
    is_blank = np.isnan(points[:, feature.column])
    heights = np.vstack([np.zeros((FIRST_MARK, feature.heights.shape[1])), feature.heights])
    known = points[~is_blank][:, [feature.column]] if is_blank.any() else points[:, [feature.column]]
    values = _at(_grid([feature._replace(column=0)]), 0, heights, known)
    heights[OTHER:] -= values.mean(axis=0)
    heights = heights[:, np.ptp(values, axis=0) > 0]
    if is_blank.mean() >= OFTEN_BLANK:
        blank = (np.arange(len(heights)) == BLANK) - is_blank.mean()
        heights = np.column_stack([heights, blank])
    return feature._replace(heights=heights)


def _most_telling(
    features: list[_Feature], points: np.ndarray, targets: np.ndarray, budget: float
) -> list[_Feature]:
    targets = targets - targets.mean(axis=0)
    merits = []
    for feature in features:
        values = _at(_grid([feature]), 0, feature.heights, points)
        explained = ((values.T @ targets) ** 2).sum(axis=1) / ((values**2).sum(axis=0) + 1e-12)
        merits.append(explained.max())
    order = np.argsort(-np.array(merits), kind="stable")
    spent = np.cumsum([features[place].heights.shape[1] for place in order])
    return [features[place] for place in np.sort(order[: max(1, np.count_nonzero(spent <= budget))])]


def _grid(features: list[_Feature]) -> Grid:
    marks = [np.append(np.zeros(FIRST_MARK), feature.marks) for feature in features]
    return Grid(
        np.array([feature.column for feature in features], np.int64),
        np.array([feature.coded for feature in features]),
        np.cumsum([0, *map(len, marks)]).astype(np.int64),
        np.concatenate(marks),
    )


def _joined(features: list[_Feature]) -> Terms:
    grid = _grid(features)
    owners = np.repeat(np.arange(len(features)), [feature.heights.shape[1] for feature in features])
    heights = np.zeros((len(grid.marks), len(owners)))
    for place, feature in enumerate(features):
        heights[grid.starts[place] : grid.starts[place + 1], owners == place] = feature.heights
    return Terms(grid, heights, owners)


def _at(grid: Grid, feature: int, heights: np.ndarray, points: np.ndarray) -> np.ndarray:
    return Curves(grid, np.array([feature], np.int64), heights).totals(points, each_row(points))[:, 0]
