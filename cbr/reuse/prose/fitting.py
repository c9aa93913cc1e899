"""Fit a linear support vector machine for every class at once, each against the rest; or a regression for a number.

It is dual coordinate descent on the squared hinge loss (Hsieh and others, 2008), or on Huber's loss. A case's features
are read once for all classes, whose weights lie side by side.
"""

from typing import NamedTuple

import numpy as np

from cbr.reuse.prose.grams import Rows
from retrievers.kernels.compiled import inlined, kernel

_COST = 0.7  # of a missed margin, against the size of the weights
_PASSES = 8
_ODD = 2.0  # beyond this many times the mean size of the numbers, an error pulls no harder


class _Machine(NamedTuple):
    weights: np.ndarray  # [feature, class]
    duals: np.ndarray  # [case, class]
    scores: np.ndarray  # [class] of the case at hand
    moved: np.ndarray  # the classes whose weights it moves
    steps: np.ndarray  # and how far


def fitted_weights(
    rows: Rows, labels: np.ndarray, cases: np.ndarray, features: int, classes: int
) -> np.ndarray:
    """[feature, class], learned from those ``rows`` that ``cases`` names. ``labels`` has each row's class.

    There are this many ``features`` and ``classes``. With just one, the labels are numbers to predict.
    """
    machine = _Machine(
        np.zeros((features, classes), np.float32),
        np.zeros((len(labels), classes), np.float32),
        np.empty(classes, np.float32),
        np.empty(classes, np.uint64),
        np.empty(classes, np.float32),
    )
    random = np.random.default_rng(0)
    unit = (np.abs(labels[cases]).sum() / max(len(cases), 1) or 1.0) if classes == 1 else 1.0
    for _ in range(_PASSES):
        _descend(rows, labels / unit, random.permutation(cases), machine)
    return machine.weights * np.float32(unit)


def scores_of(rows: Rows, weights: np.ndarray) -> np.ndarray:
    """[row, class]: the product of ``rows`` and ``weights``."""
    scores = np.empty((len(rows.starts) - 1, weights.shape[1]), np.float32)
    _score_all(rows, weights, scores)
    return scores


@inlined
def _score(rows: Rows, row: int, weights: np.ndarray, scores: np.ndarray) -> None:
    for label in range(len(scores)):
        scores[label] = 0
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        own, amount = weights[rows.features[entry]], rows.amounts[entry]
        for label in range(len(scores)):
            scores[label] += amount * own[label]


@kernel
def _score_all(rows: Rows, weights: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        _score(rows, row, weights, scores[row])


@kernel
def _descend(rows: Rows, labels: np.ndarray, order: np.ndarray, machine: _Machine) -> None:
    ridge = 0.5 / _COST
    for row in order:
        _score(rows, row, machine.weights, machine.scores)
        curvature, count = ridge, 0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            curvature += rows.amounts[entry] ** 2
        for label in range(len(machine.scores)):
            if len(machine.scores) == 1:
                target, least, most = labels[row], -_ODD / ridge, _ODD / ridge
            else:  # a score beyond its target is no error
                target, least, most = (1.0, 0.0, np.inf) if label == labels[row] else (-1.0, -np.inf, 0.0)
            dual = machine.duals[row, label]
            step = min(
                max((target - machine.scores[label] - ridge * dual) / curvature, least - dual), most - dual
            )
            if step:
                machine.duals[row, label] += step
                machine.moved[count], machine.steps[count] = label, step
                count += 1
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            own, amount = machine.weights[rows.features[entry]], rows.amounts[entry]
            for place in range(count):
                own[machine.moved[place]] += amount * machine.steps[place]
