"""Each voter's place in a poll: how far it is, what it counts for, and whether it is the very same problem."""

from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Columns
from casebase.schema.words import bare
from cbr.reuse.standing import Standing
from retrievers.queries import Hits, Queries
from retrievers.space import Space

# Firm evidence is counted in units of all that the rest of the calculation says.
_STATED, _LATEST, _ACCEPTED = 10.0, 1.5, 0.1
# What a case that says more than the problem counts, beside a person's word on just that problem.
_FULLER = 0.2
_BELIEF = 2.0  # how many rejections halve the chance of an answer with no exact match
_LEAST_TO_DECIDE = 0.5  # an identical case that has faded, or weighs little, is only a voter


class Losses(NamedTuple):
    """The parts of each voter's distance: for each problem attribute, ``local × weights × scales``."""

    local: np.ndarray  # [query, voter, attribute], 1 - the similarity on it; 0 where the query gives none
    weights: np.ndarray  # [attribute]
    scales: np.ndarray  # [query, voter]

    def distances(self, relevance: np.ndarray) -> np.ndarray:
        """[query, voter]: the sum of the parts, each times its attribute's ``relevance``."""
        return _summed(self.local, self.weights * relevance) * self.scales

    def slopes(self, by_distance: np.ndarray) -> np.ndarray:
        """The slope of the loss by each attribute's relevance, given that by each distance, ``by_distance``."""
        by_sum = (by_distance * self.scales).ravel().astype(self.local.dtype)
        return by_sum @ self.local.reshape(len(by_sum), len(self.weights)) * self.weights


class Ballots(NamedTuple):
    """Arrays are [query, voter], with the nearest first. A weight of 0 stands where there is no voter.

    Attributes:
        ids: The voters.
        weights: What each counts for before its distance does.
        distances: 1 - similarity.
        losses: The parts of each distance. None if they were not asked for.
        observed: The observations behind each case that equals the problem in all that it gives.
        exact: Those of them whose worth is learned.
        firm: What the others are worth, since a person has confirmed an answer to this very problem.
        decisive: [query], whether an identical case is among the observed, so that those decide.
    """

    ids: np.ndarray
    weights: np.ndarray
    distances: np.ndarray
    losses: Losses | None
    observed: np.ndarray
    exact: np.ndarray
    firm: np.ndarray
    decisive: np.ndarray

    def only(self, usable: np.ndarray) -> Ballots:
        """With just the voters that ``usable`` marks."""
        counts = {name: getattr(self, name) * usable for name in ("weights", "observed", "exact", "firm")}
        return self._replace(**counts, decisive=self.decisive & counts["observed"].any(axis=1))

    def final_shares(self, shares: np.ndarray, only_the_best: bool) -> np.ndarray:
        """The ``shares`` of a vote, or those of exact matches where they decide. ``only_the_best`` gives one all."""
        if np.count_nonzero(self.decisive):
            observed = self.exact + self.firm
            observed /= observed.sum(axis=1, keepdims=True) + 1e-300
            shares = np.where(self.decisive[:, None], observed, shares)
        if only_the_best:
            first = np.where(self.decisive, shares.argmax(axis=1), (shares > 0).argmax(axis=1))
            shares = (shares > 0) * 1.0 * (np.arange(shares.shape[1]) == first[:, None])
        return shares


class Teller:
    """Makes the ballots of the cases in a ``space``, which have this ``standing``, ``with_losses`` or not.

    Attributes:
        compared: The columns of the problem attributes that have any weight.
    """

    def __init__(self, space: Space, standing: Standing, with_losses: bool) -> None:
        self._columns, self.standing, self._with_losses = space.columns, standing, with_losses
        parts = space.similarity.parts
        self._weights = np.array([part.weight for part in parts])
        self._places = {part.column: place for place, part in enumerate(parts)}
        self.compared = np.array([part.column for part in parts if part.weight], np.int64)
        self._texts = [
            place
            for place, column in enumerate(self.compared)
            if parts[self._places[column]].attribute.type == "text"
        ]

    def ballots(self, queries: Queries, hits: Hits, problems: np.ndarray, is_partial: bool) -> Ballots:
        """The ballots of the ``hits`` of ``queries``. ``problems`` are their cells, as `Standing.dated` gives them.

        ``is_partial`` says that they leave much out.
        """
        similarities = np.fmax(hits.similarities, 0)
        standing = self.standing.of(hits.ids, problems)
        weights = standing * similarities * _places_held(similarities, queries.k)
        distances = 1 - similarities
        none, losses = np.zeros(weights.shape), self._losses(queries, hits, distances)
        ballots = Ballots(
            hits.ids, weights, distances, losses, none, none, none, np.zeros(len(weights), bool)
        )
        if similarities.max(initial=0) < 1:
            return ballots
        rows, places = np.nonzero(similarities >= 1)
        exact, identical = np.zeros(weights.shape, bool), np.zeros(weights.shape, bool)
        exact[rows, places], identical[rows, places] = self._sameness(queries, hits, rows, places)
        observed = standing * exact
        return _with_feedback(
            ballots._replace(observed=observed, exact=observed), identical, is_partial, self._columns
        )

    def _losses(self, queries: Queries, hits: Hits, distances: np.ndarray) -> Losses | None:
        if hits.local is None or not self._with_losses:
            return None
        weights = self._weights
        if queries.weights:
            weights = weights.copy()
            for column, weight in queries.weights:
                weights[self._places[column]] = weight
        local = 1 - hits.local
        np.fmax(local, 0, out=local)
        return Losses(local, weights, distances / np.maximum(_summed(local, weights), 1e-30))

    def _sameness(
        self, queries: Queries, hits: Hits, rows: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For voters of similarity 1: whether each equals the problem in what that gives, and in all else too."""
        asked = queries.problems.values[:, self.compared][rows]
        held = self._columns.values[hits.ids[rows, places, None], self.compared]
        is_open = np.isnan(asked)
        equal = (asked == held) | is_open
        for place in self._texts:
            column = self.compared[place]
            for pair in np.flatnonzero(~equal[:, place] & ~np.isnan(held[:, place])).tolist():
                cells = asked[pair, place], held[pair, place]
                ours, theirs = (
                    bare(self._columns.value(column, cell, queries.problems.unseen)) for cell in cells
                )
                equal[pair, place] = ours == theirs  # two texts that differ in a full stop are one problem
        exact = equal.all(axis=1)
        return exact, exact & (is_open == np.isnan(held)).all(axis=1)


def kept_after(observed: float, rejections: int) -> float:
    """The share of its chance that an answer keeps after these ``rejections``, with this many ``observed`` cases."""
    return (observed + _BELIEF) / (observed + _BELIEF + rejections)


def _summed(local: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """``local @ weights`` as one product, where numpy would make one for each query."""
    queries, voters, attributes = local.shape
    return (local.reshape(queries * voters, attributes) @ weights.astype(local.dtype)).reshape(
        queries, voters
    )


def _places_held(similarities: np.ndarray, k: int) -> np.ndarray | float:
    """Cases that tie with the k-th share the places that the nearer ones leave."""
    if similarities.shape[1] <= k:
        return 1.0
    last = similarities[:, k - 1, None]
    nearer, tied = similarities > last, similarities == last
    left = k - nearer.sum(axis=1, keepdims=True)
    return nearer + tied * (left / tied.sum(axis=1, keepdims=True))


def _with_feedback(ballots: Ballots, identical: np.ndarray, is_partial: bool, columns: Columns) -> Ballots:
    """Take in what people have said of these very problems."""
    identical &= ballots.exact > 0
    if not identical.any():
        return ballots
    ids, exact, distances, losses = ballots.ids, ballots.exact, ballots.distances, ballots.losses
    # To accept a guess at a partial problem says little: the next such problem may differ in all the rest.
    echoes = identical & columns.accepted[ids]
    echoes &= is_partial & (echoes == identical).all(axis=1, keepdims=True)
    identical &= ~echoes
    decisive = (exact * identical).sum(axis=1) >= _LEAST_TO_DECIDE
    times = np.where(identical, np.nan_to_num(columns.values[ids, columns.confirmed]), 0)
    is_stated = (decisive & (times.max(axis=1) > 0))[:, None]
    firm = exact * (_STATED * is_stated * np.where(identical, 1, _FULLER) + _ACCEPTED * echoes)
    firm += _LATEST * np.minimum(exact, 1) * is_stated * (times == times.max(axis=1, keepdims=True))
    if echoes.any():
        rows, places = np.nonzero(echoes)
        farthest = (distances * (ballots.weights > 0)).argmax(axis=1)[rows]
        distances[rows, places] = distances[rows, farthest]
        if losses is not None:
            losses.local[rows, places] = losses.local[rows, farthest]
            losses.scales[rows, places] = losses.scales[rows, farthest]
    return ballots._replace(exact=exact * ~(is_stated | echoes), firm=firm, decisive=decisive)
