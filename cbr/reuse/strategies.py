"""Reuse after a strategy. Its class stands, and the plain nearest cases say how likely that is to be right."""

from collections.abc import Iterator

import numpy as np

from cbr.retrieve import Retrieved
from cbr.reuse.blender import outcomes
from cbr.reuse.experience import Experience
from cbr.reuse.outcome import Outcome, as_answers
from cbr.reuse.terms import terms_of
from cbr.reuse.voters import Poll


def judged_by_neighbours(experience: Experience, retrieved: Retrieved) -> Iterator[Outcome]:
    """The outcomes for what a strategy has ``retrieved``, by this ``experience``.

    Its matches all share a class, so their agreement says nothing. They give the answer, and a second vote gives
    the figures. That one also answers where the strategy left it to the plain search, or where identical cases or
    rejections overrule it.
    """
    request, voters = retrieved.request, experience.voters
    own = list(outcomes(experience, retrieved, terms_of(request, voters, as_found=True)))
    given = as_answers(retrieved, own).values
    if experience.settings.learns and not experience.settings.adaptation:
        given = _within_their_class(retrieved, given)
    given[_left_to_the_search(retrieved)] = np.nan
    plain = list(outcomes(experience, retrieved, terms_of(request, voters), given))
    figures = as_answers(retrieved, plain)
    same = (figures.values == given) | np.isnan(given)
    stands = (same.all(axis=1) & ~np.isnan(given).all(axis=1)) | retrieved.handpicked
    for outcome in plain:
        has_twins = outcome.question.ballots.decisive[outcome.poll.sources] & (not retrieved.handpicked)
        stands[outcome.poll.rows[has_twins]] = False
        yield outcome
    if not (retrieved.handpicked or retrieved.workspace.schema.main_solution.numeric):
        return  # that its matches all have its class is no reason
    for outcome in own:
        yield outcome._replace(poll=_only(outcome.poll, stands), only_reasons=True)


def _left_to_the_search(retrieved: Retrieved) -> np.ndarray:
    """Which queries the strategy abstained on, and gave the plain nearest cases for."""
    hits = retrieved.hits
    assert hits.abstained is not None
    is_plain, rows = hits.abstained.copy(), np.flatnonzero(hits.abstained)
    if len(rows):
        queries = retrieved.request.queries.take(rows)._replace(k=hits.ids.shape[1], local=False)
        is_plain[rows] = (retrieved.workspace.space.search(queries).ids == hits.ids[rows]).all(axis=1)
    return is_plain


def _within_their_class(retrieved: Retrieved, values: np.ndarray) -> np.ndarray:
    """``values``, with an adjusted number kept in the range that is its matches' class."""
    fitted, ids = retrieved.workspace.retriever.fitted(), retrieved.hits.ids
    if fitted is None or not values.size or not fitted.features.classes.attribute.numeric:
        return values
    classes = fitted.features.classes
    labels = classes.of(ids)
    highest = labels.max(axis=1)
    lowest = np.where(labels < 0, highest[:, None], labels).min(axis=1)
    cells = np.nan_to_num(retrieved.workspace.columns.values[ids, classes.column], nan=-np.inf).max(axis=1)
    # A class ends just short of the next, at no number that a case would have.
    too_high = values[:, 0] > classes.bands(highest)[:, 1]
    values[:, 0] = np.where(too_high, cells, np.maximum(values[:, 0], classes.bands(lowest)[:, 0]))
    return values


def _only(poll: Poll, wanted: np.ndarray) -> Poll:
    kept = wanted[poll.rows]
    return poll._replace(rows=poll.rows[kept], sources=poll.sources[kept])
