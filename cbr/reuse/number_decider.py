"""Decide on a solution that is a number or a date."""

from typing import Any, NamedTuple

import numpy as np

from casebase.schema.attributes import Attribute
from casebase.store.cache import Arrays
from cbr.reuse.adaptation import Adapter
from cbr.reuse.ballots import Ballots, kept_after
from cbr.reuse.constraints import Limits
from cbr.reuse.dials import Dials, Slopes, learned_dials, weighing_dials
from cbr.reuse.intervals import Errors, Spread, error_table, spread_of
from cbr.reuse.question import Decision, Question, Rejected
from cbr.reuse.settings import ReuseSettings
from cbr.reuse.trend.curves import each_row
from cbr.reuse.trend.model import Trend
from cbr.reuse.trend.scale import Scale
from cbr.reuse.votes import NumberBallots, NumberVote, nearness, weighted_quantiles
from retrievers.queries import Queries
from retrievers.space import Space

_PULLS = {"adjustment": 8.0, "caution": 1.0}
_MAX_DECIMALS, _UNTESTED = 8, 0.25


class NumberWorking(NamedTuple):
    """How a number was decided.

    Attributes:
        poll: The voters' numbers, on the trend's scale.
        dials: As they were used.
        adjusted: [query, voter], their numbers after adjustment, as cells.
        blended: [query], the cell that those came to.
        bounded: The same, within what the cases make plausible, and rounded.
    """

    poll: NumberBallots
    dials: Dials
    adjusted: np.ndarray
    blended: np.ndarray
    bounded: np.ndarray


def number_facts(cells: np.ndarray, attribute: Attribute) -> Arrays:
    """What `NumberDecider` needs to know of a sample's ``cells`` of this ``attribute``."""
    known = cells[~np.isnan(cells)]
    if not len(known):
        return {"facts": np.array([np.inf, -np.inf, 0, np.nan])}
    units = known / attribute.kind.unit
    # A few numbers with stray digits, such as accepted estimates, do not set the precision.
    decimals = next((d for d in range(_MAX_DECIMALS) if np.mean(units.round(d) == units) > 0.98), np.nan)
    return {"facts": np.array([known.min(), known.max(), known.std(), decimals])}


class NumberDecider:
    """Decides on one ``column`` of a ``space`` under the ``settings``, with its ``trend`` and `number_facts`.

    The user's ``adapter`` stands in for a trend, and the ``limits`` hold for every answer.
    """

    def __init__(
        self,
        space: Space,
        column: int,
        settings: ReuseSettings,
        trend: Trend | None,
        facts: Arrays,
        adapter: Adapter | None,
        limits: Limits,
    ) -> None:
        self.column, self.trend, self.adapter = column, trend, adapter
        self.scale = trend.scale if trend else Scale()
        self._space, self._columns, self._settings, self._limits = space, space.columns, settings, limits
        self._attribute = space.columns.schema.attributes[column]
        self._least, self._greatest, deviation, self._decimals = facts["facts"].tolist()
        allowed = settings.tolerance
        self._tolerance = deviation / 4 if allowed is None else allowed * self._attribute.kind.unit

    def learn(self, trial: Question, usual: float) -> Arrays:
        """The lesson of a ``trial``, whose best matches are at this ``usual`` distance."""
        dials, pulls = weighing_dials(self._settings, self._space, self.trend)
        dials, truth = dials._replace(adjustment=1.0), self.scale.of(trial.problems[:, self.column])
        poll = self._poll(trial, usual, None)[0]
        counts = ~np.isnan(truth) & poll.ballots.weights.any(axis=1)
        means = NumberVote(poll, dials).means
        truth, misses = np.where(counts, truth, means), np.abs(means - truth)[counts]
        unit = (
            float(np.minimum(misses, np.quantile(misses, 0.9)).mean() or misses.mean())
            if len(misses)
            else 0.0
        )
        unit = max(unit or float(np.abs(poll.values).max(initial=0)) * 1e-9, 1e-140)
        if self._settings.learns:
            poll = self._poll(trial, usual, unit)[0]

            def loss_of(dials: Dials) -> tuple[float, Slopes]:
                return NumberVote(poll, dials).loss(truth, unit, counts & ~poll.ballots.decisive)

            dials = learned_dials(dials, pulls | _PULLS, loss_of)
        answers, spread = self._blend(poll, NumberVote(poll, dials), usual, None)[1:3]
        table = error_table(np.abs(answers - truth), spread, counts, trial.is_whole, trial.queries.k)
        return {"dials": dials.to_array(), "unit": np.array([unit])} | table

    def decide(
        self,
        question: Question,
        dials: Dials,
        lesson: Arrays,
        usual: float,
        given: np.ndarray | None,
        rejected: Rejected,
    ) -> Decision:
        """Answer a ``question`` by a ``lesson`` and its ``dials``. ``usual`` is as for `learn`.

        A ``given`` number stands unless identical cases decide, and the ``rejected`` ones lose ground.
        """
        poll, cells = self._poll(question, usual, float(lesson["unit"][0]))
        vote = NumberVote(poll, dials)
        if rejected:
            kept = self._kept(poll, self.scale.back(vote.adjusted), rejected)
            poll = poll._replace(ballots=poll.ballots.only(kept))
            vote = NumberVote(poll, dials)
        ballots = poll.ballots
        given = None if given is None else np.where(ballots.decisive, np.nan, given)
        shares, answers, spread = self._blend(
            poll, vote, usual, None if given is None else self.scale.of(given)
        )
        adjusted = np.where(vote.adjusted == poll.values, cells, self.scale.back(vote.adjusted))
        # The way to the scale and back must not change the last digit of a number that a case gives.
        is_a_case = (poll.values == answers[:, None]) & (shares > 0)
        rows, places = np.arange(len(cells)), is_a_case.argmax(axis=1)
        blended = np.where(is_a_case[rows, places], cells[rows, places], self.scale.back(answers))
        blended[~ballots.weights.any(axis=1)] = np.nan
        voting = np.where(ballots.weights > 0, adjusted if self.adapter else cells, np.nan)
        bounded = np.where(
            is_a_case[rows, places], blended, self.rounded(self._bounded(question, blended, voting))
        )
        bounded = bounded if given is None else np.where(np.isnan(given), bounded, given)
        values = self._limits.held(self.column, bounded)
        # No trial has tested the trend beyond the cases, so there a part of what it adds is in doubt.
        spread.reach[:] += _UNTESTED * question.is_beyond * np.abs((shares * poll.gaps).sum(axis=1))
        confidence, intervals = self._judged(ballots, bounded, spread, Errors(lesson, self._settings.level))
        if rejected:
            confidence *= self._kept(poll, values[:, None], rejected)[:, 0]
        return Decision(
            values,
            confidence,
            intervals,
            ballots,
            shares,
            NumberWorking(poll, dials, adjusted, blended, bounded),
        )

    def _poll(self, question: Question, usual: float, unit: float | None) -> tuple[NumberBallots, np.ndarray]:
        """The poll, and the voters' numbers as cells. Oddness is counted in this ``unit``."""
        ids = question.ballots.ids
        cells = (
            self.adapter.adapt(question.queries, ids)
            if self.adapter
            else self._columns.values[ids, self.column]
        )
        ballots = question.usable(self.column, cells)
        is_voter = ballots.weights > 0
        values, gaps, oddness, near = (
            self.scale.of(np.where(is_voter, cells, 0)),
            np.zeros(ids.shape),
            None,
            None,
        )
        if self.trend:
            own, theirs = question.scores(self.trend, self._columns.values)
            gaps = (own - theirs[:, :, 0]) * (
                is_voter & ~(ballots.decisive[:, None] & (ballots.observed > 0))
            )
        if self._settings.learns and unit:
            adjusted = values + gaps
            oddness = np.log1p(
                np.abs(adjusted - weighted_quantiles(adjusted, ballots.weights)[:, None]) / unit
            )
            stated = ballots.stated(self._columns)
            if np.count_nonzero(stated):
                is_like_the_first = np.abs(adjusted - adjusted[:, :1]) <= unit
                near = nearness(ballots, stated & is_like_the_first, ~is_like_the_first, usual)
        return NumberBallots(ballots, values, gaps, oddness, near), cells

    def _blend(
        self, poll: NumberBallots, vote: NumberVote, usual: float, given: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, Spread]:
        """Each voter's share, the answers on the scale, and what `spread_of` gives for them."""
        ballots, method = poll.ballots, self._settings.method
        shares, answers = ballots.final_shares(vote.shares, method == "best"), vote.means
        heard = np.where(ballots.decisive[:, None], ballots.observed, ballots.weights)
        by_median = ballots.decisive | (method in ("median", "best"))
        if np.count_nonzero(by_median):
            answers = np.where(by_median, weighted_quantiles(vote.adjusted, shares), answers)
        if given is not None:
            answers = np.where(np.isnan(given), answers, given)
        misses = np.abs(vote.adjusted - answers[:, None])
        ends = self.scale.of(self.scale.back(answers)[:, None] + [-self._tolerance, self._tolerance])
        room, distances = (ends[:, 1] - ends[:, 0]) / 2, ballots.distances.min(axis=1) / usual
        return shares, answers, spread_of(misses, shares, heard, room, distances, ballots.decisive)

    def _bounded(self, question: Question, numbers: np.ndarray, voting: np.ndarray) -> np.ndarray:
        """An answer leaves the range of the cases' only if the problem does, and then it keeps their sign."""
        least = np.fmin(np.fmin.reduce(voting, axis=1), self._least)
        greatest = np.fmax(np.fmax.reduce(voting, axis=1), self._greatest)
        if self.trend:
            is_beyond = question.is_beyond
            least, greatest = (
                np.where(is_beyond, self._floor(least), least),
                np.where(is_beyond, np.inf, greatest),
            )
        return np.minimum(np.maximum(numbers, least), greatest)

    def _floor(self, least: np.ndarray) -> np.ndarray:
        """The lowest that anything may be, where the cases are at ``least`` this."""
        if not self._attribute.is_number:
            return np.full(len(least), -np.inf)
        step = 10.0**-self._decimals
        return np.where(least >= 0, np.fmin(np.fmax(least / 10, step), least), -np.inf)

    def misses(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        """How far each case in ``ids``, once adjusted, is from the solution among the cells of its ``queries``."""
        points, problems = self._columns.values, queries.problems.values
        cells = self.adapter.adapt(queries, ids) if self.adapter else points[ids, self.column]
        misses = self.scale.of(cells) - self.scale.of(problems[:, self.column, None])
        if self.trend:
            curves = self.trend.reading(np.zeros(len(self.trend.columns), bool)).curves
            misses += (curves.totals(problems, each_row(problems)) - curves.totals(points, ids))[:, :, 0]
        return misses

    def rounded(self, numbers: Any) -> Any:
        """These ``numbers``, which are cells, with as many decimals as the cases have."""
        if self._decimals != self._decimals:
            return numbers
        unit, steps = self._attribute.kind.unit, 10.0**self._decimals
        return np.rint(numbers / unit * steps) / steps * unit

    def _judged(
        self, ballots: Ballots, values: np.ndarray, spread: Spread, errors: Errors
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chance that each of ``values`` is within the tolerance, and its interval."""
        confidence = errors.chances(spread, ballots.firm.any(axis=1))
        ends = self.scale.back(self.scale.of(values)[:, None] + errors.reach(spread)[:, None] * [-1, 1])
        lows = np.maximum(self.rounded(ends[:, 0]), self._floor(np.fmin(values, self._least)))
        intervals = np.column_stack([np.minimum(lows, values), np.maximum(self.rounded(ends[:, 1]), values)])
        return confidence * (values == values), self._limits.held(self.column, intervals)

    def _kept(self, poll: NumberBallots, numbers: np.ndarray, rejected: Rejected) -> np.ndarray:
        """The share of its weight that each of a row's ``numbers`` keeps, if it is as good as a ``rejected`` one."""
        kept = np.ones(numbers.shape)
        for row, answers in rejected.items():
            for number, times in answers:
                is_close = np.abs(numbers[row] - number) <= self._tolerance
                kept[row, is_close] *= kept_after(poll.ballots.observed[row].sum(), times)
        return kept
