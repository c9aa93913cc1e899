"""How likely each case of a pool is to be the kind of problem at hand, given the answers so far."""

import numpy as np

from cbr.dialogue.pool import Pool
from retrievers.queries import Queries
from retrievers.space import Space

# The chance that an answer says nothing of the case. Signs come and go more than other values do.
_SLIP, _MEMBER_SLIP = 0.03, 0.15
_NEAR = 0.12  # the share of the cases within whose distance a number counts as about the same
_SAMPLE = 1000
# By a set's column, what is known of some of its members: whether each is in it.
Known = dict[int, dict[str, bool]]


def likelihoods(space: Space, pool: Pool, query: Queries, compared: set[int], known: Known) -> np.ndarray:
    """[case of the ``pool``] the chance of the answers in one ``query``, up to a factor.

    The ``compared`` columns go by the measures of the ``space``. A set is judged by its ``known`` members alone,
    since it may have others that have yet to be asked about.
    """
    columns, logs = space.columns, np.zeros(len(pool.ids))
    problem = query.problems.values.copy()
    problem[:, list(pool.sets)] = np.nan
    parts = space.similarity.parts
    given = [
        i for i, part in enumerate(parts) if part.column in compared and not np.isnan(problem[0, part.column])
    ]
    if given:
        asked = Queries(query.problems._replace(values=problem), weights=query.weights, local=True)
        local = space.score(asked, pool.ids[None]).local
        assert local is not None
        for place in given:
            column = parts[place].column
            has_value = ~np.isnan(columns.values[pool.ids, column])
            is_number = parts[place].attribute.numeric
            logs += _of_one_answer(local[0, :, place], has_value, is_number)
    for column, members in known.items():
        for member, is_in in members.items():
            answers = pool.sets[column].of(member)
            if (has_value := answers >= 0).any():
                logs[has_value] += _log_ratios(answers[has_value] == is_in, _MEMBER_SLIP)
    return np.exp(logs - logs.max())


def _of_one_answer(similarities: np.ndarray, has_value: np.ndarray, is_number: bool) -> np.ndarray:
    """[case] the logarithm of its ratio. A case with no value has the ratio 1, except in a column of ticks."""
    logs, held = np.zeros(len(has_value)), similarities[has_value]
    if not len(held):
        return logs
    if not is_number and held.min() == held.max():
        return _log_ratios(has_value == (held[0] == 1), _SLIP)
    logs[has_value] = _log_ratios(_by_rank(held) if is_number else _above_average(held), _SLIP)
    return logs


def _by_rank(similarities: np.ndarray) -> np.ndarray:
    """A bell around the answer that takes in a fixed share of the cases, however skewed their numbers are."""
    distances = similarities.max() - similarities
    width = np.quantile(distances[:: len(distances) // _SAMPLE + 1], _NEAR) + 1e-9
    return np.exp(-0.5 * (distances / width) ** 2)


def _above_average(similarities: np.ndarray) -> np.ndarray:
    """For labels that are equal or not, this is just that."""
    return np.maximum(similarities - similarities.mean(), 0) ** 2


def _log_ratios(fits: np.ndarray, slip: float) -> np.ndarray:
    """How much likelier the answer is for each case than for any."""
    usual = fits.mean()
    return np.log(slip + (1 - slip) * fits / usual) if usual > 1e-20 else np.zeros(len(fits))
