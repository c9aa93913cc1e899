"""The kernel that turns each query's matches into one value."""

import math
from typing import NamedTuple

import numpy as np

from retrievers.kernels.compiled import helper, kernel
from retrievers.terms import lesser

VOTE, MEDIAN, MEAN, BEST = range(4)  # the first two compare every match with every other
# The columns of a blend: the value; its share of the weight (for a number, the mean deviation from it);
# whether another class has as much; how many cases equal the problem, or -1 if a confirmed one decides;
# and the case that speaks for the answer.
VALUE, AGREEMENT, TIED, TWINS, WITNESS = range(5)


class Neighbours(NamedTuple):
    """A row for each query: its cells, and its matches."""

    problems: np.ndarray
    ids: np.ndarray
    similarities: np.ndarray
    solutions: np.ndarray  # NaN where a match has none


@helper
def _weigh(
    near: Neighbours,
    row: int,
    points: np.ndarray,
    compared: np.ndarray,
    sharpness: float,
    weights: np.ndarray,
) -> int:
    """Cases equal to the problem take all the weight; if a person confirmed any, the latest alone does."""
    twins, latest, confirmed, closest, total = 0, 0, -math.inf, -1.0, 0.0
    for place in range(len(weights)):
        case, similarity = near.ids[row, place], near.similarities[row, place]
        weights[place] = 0.0
        if near.solutions[row, place] != near.solutions[row, place]:
            continue
        same = True
        for column in compared:
            asked, held = near.problems[row, column], points[case, column]
            if asked != held and (asked == asked or held == held):
                same = False
                break
        if same:
            when = points[case, points.shape[1] - 1]
            if not twins or when > confirmed:
                latest, confirmed = place, when if when == when else -math.inf
            twins += 1
        closest = 1 - similarity if closest < 0 else closest
        nearness = lesser((closest + 1e-6) / (1 - similarity + 1e-6), 1.0)
        weights[place] = -1.0 if same else (similarity + 1e-12) * nearness**sharpness
    for place in range(len(weights)):
        if twins:
            weights[place] = place == latest if confirmed > -math.inf else weights[place] < 0
        total += weights[place]
    for place in range(len(weights)):
        weights[place] = weights[place] / total if total else 0.0
    return -1 if confirmed > -math.inf else twins


@helper
def _most_central(values: np.ndarray, weights: np.ndarray, coded: bool) -> tuple[float, bool]:
    """The class with the most weight, or the number nearest to the rest; and whether a class ties."""
    answer, best, tied = math.nan, -math.inf, False
    for place in range(len(weights)):
        value = values[place]
        if not weights[place] or value == answer:
            continue
        merit = 0.0
        for other in range(len(weights)):
            if weights[other]:
                merit += weights[other] * (values[other] == value if coded else -abs(values[other] - value))
        if merit > best + 1e-12:
            answer, best, tied = value, merit, False
        elif merit >= best - 1e-12:
            tied = coded
    return answer, tied


@helper
def _first_and_mean(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean is taken about the first value, so that equal values give exactly that value."""
    first, offset = math.nan, 0.0
    for place in range(len(weights)):
        if weights[place]:
            first = values[place] if first != first else first
            offset += weights[place] * (values[place] - first)
    return first, first + offset


@kernel
def blend(
    near: Neighbours,
    points: np.ndarray,
    compared: np.ndarray,
    method: int,
    coded: bool,
    sharpness: float,
    given: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out`` with each query's blend. With ``given``, the agreement is with those values instead.

    ``compared`` lists the problem's columns, and ``weights`` is working memory.
    """
    for row in range(len(out)):
        twins, values = _weigh(near, row, points, compared, sharpness, weights), near.solutions[row]
        if method >= MEAN:
            first, mean = _first_and_mean(values, weights)
            answer, tied = mean if method == MEAN else first, False
        else:
            answer, tied = _most_central(values, weights, coded)
        if len(given):
            answer = given[row]
        agreement, witness = 0.0, 0
        for place in range(len(weights)):
            if weights[place]:
                agreement += weights[place] * (
                    values[place] == answer if coded else abs(values[place] - answer)
                )
                if not witness and (values[place] == answer or not coded):
                    witness = near.ids[row, place]
        out[row, VALUE], out[row, AGREEMENT], out[row, TIED] = answer, agreement, tied
        out[row, TWINS], out[row, WITNESS] = twins, witness
