"""Fit the two models that adjust a vote on one solution attribute: the trend, and the prose."""

import numpy as np

from casebase.store.cache import Arrays, prefixed
from cbr.reuse.outputs import Outputs, common_classes
from cbr.reuse.prose.model import fitted_prose, sources_in
from cbr.reuse.survey import Survey
from cbr.reuse.trend.curves import each_row
from cbr.reuse.trend.model import Trend, fitted_trend
from retrievers.features import Features
from retrievers.space import Space

_MOST_CLASSES, _MOST_CLASSES_WITH_PROSE = 100, 500  # that are learned about
_LEAST_NUMBERS = 10  # for the prose of a number


def fitted_models(space: Space, column: int, ids: np.ndarray, survey: Survey, clock: int | None) -> Arrays:
    """The models of a solution ``column`` of a ``space``, as far as the cases with these ``ids`` can give them.

    The ``survey`` says which cases some fits must lack, and ``clock`` is the column of a case's age, if that counts.
    """
    points, coded, has_prose = space.columns.values[ids], space.columns.coded, bool(sources_in(space))
    most = _MOST_CLASSES_WITH_PROSE if has_prose else _MOST_CLASSES
    classes = common_classes(points[:, column], most) if coded[column] else np.zeros(0)
    timed = [] if clock is None else [clock]
    features = np.array(sorted({*Features(space).positions, *timed}), np.int64)
    lacking = survey.lacking(ids, None if clock is None else points[:, clock])
    trend = fitted_trend(points, column, features, coded, classes, lacking)
    models = prefixed("trend", trend.arrays) if trend else {}
    if has_prose and len(classes):
        outputs = Outputs(classes).of(points[:, column])
        labels = np.where(outputs >= 0, outputs, np.nan)
        models |= prefixed("prose", fitted_prose(space, ids, labels, len(classes), lacking, survey.tried))
    elif has_prose and not coded[column] and np.count_nonzero(~np.isnan(points[:, column])) >= _LEAST_NUMBERS:
        rests = _rests(points, column, trend)
        middle = np.nanmedian(rests, keepdims=True)
        models |= prefixed("prose", fitted_prose(space, ids, rests - middle, 1, lacking, survey.tried))
        models["middle"] = middle
    return models | ({"outputs": classes} if models and len(classes) else {})


def _rests(points: np.ndarray, column: int, trend: Trend | None) -> np.ndarray:
    """What the ``trend`` leaves unexplained of the numbers in a ``column`` of the ``points``, on its scale."""
    if trend is None:
        return points[:, column]
    curves, constant = trend.reading(np.zeros(len(trend.columns), bool))
    return trend.scale.of(points[:, column]) - (curves.totals(points, each_row(points)) + constant)[:, 0, 0]
