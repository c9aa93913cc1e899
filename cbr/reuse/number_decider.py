"""Decide on a solution that is a number or a date."""

from typing import NamedTuple

import numpy as np

from casebase.store.cache import Arrays, within
from cbr.reuse.adaptation import Adapter
from cbr.reuse.ballots import Ballots, kept_after
from cbr.reuse.dials import Dials, Slopes, learned_dials, weighing_dials
from cbr.reuse.intervals import Errors, Spread, error_table, spread_of
from cbr.reuse.number_vote import NumberBallots, NumberVote, weighted_quantiles
from cbr.reuse.plausible import Plausible
from cbr.reuse.prose.model import Prose
from cbr.reuse.question import Decision, Question, Readings, Rejected, Taught
from cbr.reuse.settings import ReuseSettings
from cbr.reuse.trend.curves import each_row
from cbr.reuse.trend.model import Trend
from cbr.reuse.trend.scale import Scale
from cbr.reuse.weighing import nearness
from retrievers.queries import Queries
from retrievers.space import Space

_PULLS = {"adjustment": 8.0, "caution": 1.0}
_PROSE, _FIRST_PROSE = {"prose": 1.0}, 0.3
_SEVERAL, _STATED_CONFIDENCE = 3, 0.95
_UNTESTED = 0.25  # the part of an adjustment that is in doubt beyond the cases, where no trial has tested it


class NumberWorking(NamedTuple):
    """How a number was decided.

    Attributes:
        poll: The voters' numbers, on the trend's scale.
        dials: As they were used.
        adjusted: [query, voter], their numbers after adjustment, as cells.
        shifts: [query, 1], what the prose added to each of them, on the scale.
        blended: [query], the cell that they came to.
        bounded: The same, within what the cases make plausible, and rounded.
    """

    poll: NumberBallots
    dials: Dials
    adjusted: np.ndarray
    shifts: np.ndarray
    blended: np.ndarray
    bounded: np.ndarray


class NumberDecider:
    """Decides on one ``column`` of a ``space`` under the ``settings``, with its ``trend`` and its ``facts``.

    The user's ``adapter`` stands in for a trend.

    Attributes:
        scale: That on which numbers are adjusted and averaged.
        plausible: What the facts say that an answer can be.
    """

    def __init__(
        self,
        space: Space,
        column: int,
        settings: ReuseSettings,
        trend: Trend | None,
        facts: Arrays,
        adapter: Adapter | None,
    ) -> None:
        self.column, self.trend, self.adapter = column, trend, adapter
        self.prose = Prose(space, arrays) if (arrays := within("prose", facts)) else None
        self._middle = facts.get("middle", 0)  # of what the trend misses by, which the prose was fitted about
        self.scale = trend.scale if trend else Scale()
        self._space, self._columns, self._settings = space, space.columns, settings
        self.plausible = plausible = Plausible(space.columns.schema.attributes[column], facts)
        allowed = settings.tolerance
        self._tolerance = plausible.deviation / 4 if allowed is None else allowed * plausible.unit

    def learn(self, trial: Question, usual: float) -> Arrays:
        """What a ``trial`` teaches, whose best matches are at this ``usual`` distance."""
        dials, pulls = weighing_dials(self._settings, self._space, self.trend)
        dials, truth = (
            dials._replace(adjustment=1.0, prose=_FIRST_PROSE),
            self.scale.of(trial.problems[:, self.column]),
        )
        poll = self._poll(trial, trial.readings(self.trend))[0]
        counts = ~np.isnan(truth) & poll.ballots.weights.any(axis=1)
        means = NumberVote(poll, dials).means
        truth = np.where(counts, truth, means)
        unit = _usual_error(np.abs(means - truth)[counts], poll.values)
        poll = self._compared(poll, unit, usual)
        if self._settings.learns:

            def loss_of(dials: Dials) -> tuple[float, Slopes]:
                return NumberVote(poll, dials).loss(truth, unit, counts & ~poll.ballots.decisive)

            dials = learned_dials(dials, pulls | _PULLS | (_PROSE if self.prose else {}), loss_of)
        _, answers, spread = self._blend(poll, NumberVote(poll, dials), usual, None)
        spread = Spread._make(part[counts] for part in spread)
        table = error_table((truth - answers)[counts], spread, trial.is_whole, trial.queries.k)
        return {"dials": dials.to_array(), "unit": np.array([unit])} | table

    def decide(
        self, question: Question, taught: Taught, given: np.ndarray | None, rejected: Rejected
    ) -> Decision:
        """Answer a ``question`` as it was ``taught``.

        A ``given`` number stands unless identical cases decide, and the ``rejected`` ones lose ground.
        """
        readings, dials = question.readings(self.trend), taught.dials
        poll, cells = self._poll(question, readings)
        poll = self._compared(poll, float(taught.arrays["unit"][0]), taught.usual)
        vote = NumberVote(poll, dials)
        if rejected:
            kept = self._kept(poll.ballots, self.scale.back(vote.adjusted), rejected)
            poll = poll._replace(ballots=poll.ballots.only(kept))
            vote = NumberVote(poll, dials)
        ballots = poll.ballots
        given = None if given is None else np.where(ballots.decisive, np.nan, given)
        shares, answers, spread = self._blend(poll, vote, taught.usual, given)
        working = self._as_cells(question, poll, dials, vote, cells, shares, answers)
        if given is not None:
            working = working._replace(bounded=np.where(np.isnan(given), working.bounded, given))
        if np.count_nonzero(question.is_beyond):
            spread.reach[:] += _UNTESTED * question.is_beyond * np.abs((shares * poll.gaps).sum(axis=1))
        errors, values = Errors(taught.arrays), question.limits.held(self.column, working.bounded)
        confidence = errors.chances(spread) * (values == values)
        if np.count_nonzero(
            ballots.firm
        ):  # a person has given this very number, and no identical case disagrees
            is_exact = ballots.observed > 0
            is_stated = (self._columns.stated(ballots.ids) & is_exact).any(axis=1) & ballots.decisive
            is_stated &= ((poll.values == answers[:, None]) | ~is_exact).all(axis=1)
            confidence = np.maximum(confidence, _STATED_CONFIDENCE * is_stated)
        if rejected:
            confidence *= self._kept(ballots, values[:, None], rejected)[:, 0]
        ends = self.scale.back(
            self.scale.of(working.bounded)[:, None]
            + errors.reach(spread, self._settings.level)[:, None] * [-1, 1]
        )
        intervals = question.limits.held(self.column, self.plausible.intervals(ends, working.bounded))
        return Decision(values, confidence, intervals, ballots, shares, readings, working)

    def misses(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        """How far each case in ``ids``, once adjusted, is from the solution among the cells of its ``queries``."""
        problems = queries.problems.values
        misses = self.scale.of(self._cells(queries, ids)) - self.scale.of(problems[:, self.column, None])
        if self.trend:
            curves = self.trend.reading(np.zeros(len(self.trend.columns), bool)).curves
            gaps = curves.totals(problems, each_row(problems)) - curves.totals(self._columns.values, ids)
            misses += gaps[:, :, 0]
        return misses

    def _cells(self, queries: Queries, ids: np.ndarray) -> np.ndarray:
        return self.adapter.adapt(queries, ids) if self.adapter else self._columns.values[ids, self.column]

    def _poll(self, question: Question, readings: Readings) -> tuple[NumberBallots, np.ndarray]:
        """The poll, and the voters' numbers as cells."""
        cells = self._cells(question.queries, question.ballots.ids)
        ballots = question.usable(self.column, cells)
        is_voter, gaps = ballots.weights > 0, np.zeros(cells.shape)
        rests = values = self.scale.of(np.where(is_voter, cells, 0))
        if self.trend:
            own, theirs = question.at_problems(readings), question.at_voters(readings, self._columns.values)
            is_the_problem = ballots.decisive[:, None] & (ballots.observed > 0)
            gaps = (own - theirs[:, :, 0]) * (is_voter & ~is_the_problem)
            rests = values - theirs[:, :, 0]
        surpluses, said = None, question.said(self.prose)
        if said is not None:
            counts = said.any(axis=1) & ~ballots.decisive[:, None] & is_voter
            surpluses = (said.sum(axis=1) + self._middle - rests) * counts
        return NumberBallots(ballots, values, gaps, surpluses=surpluses), cells

    def _compared(self, poll: NumberBallots, unit: float, usual: float) -> NumberBallots:
        """``poll`` with how its adjusted numbers differ among themselves, in this ``unit`` of error."""
        if not self._settings.learns:
            return poll
        ballots, adjusted = poll.ballots, poll.values + poll.gaps
        oddness = np.log1p(np.abs(adjusted - weighted_quantiles(adjusted, ballots.weights)[:, None]) / unit)
        near = None
        if np.count_nonzero(self._columns.stated(ballots.ids[:, 0])):
            stated = self._columns.stated(ballots.ids)
            near = nearness(ballots, stated, np.abs(adjusted - adjusted[:, :1]) <= unit, usual)
        return poll._replace(oddness=oddness, near=near)

    def _blend(
        self, poll: NumberBallots, vote: NumberVote, usual: float, given: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, Spread]:
        """Each voter's share, the answers on the scale, and how the voters lie about them."""
        ballots, method = poll.ballots, self._settings.method
        shares, answers = ballots.final_shares(vote.shares, method == "best"), vote.means
        by_median = ballots.decisive | (method in ("median", "best"))
        if np.count_nonzero(by_median):
            answers = np.where(by_median, weighted_quantiles(vote.adjusted, shares), answers)
        common, is_common = _common_numbers(poll, shares)
        is_common &= self._settings.learns & ~ballots.decisive
        answers = np.where(is_common, common, answers)
        if given is not None:
            answers = np.where(np.isnan(given), answers, self.scale.of(given))
        ends = self.scale.of(self.scale.back(answers)[:, None] + [-self._tolerance, self._tolerance])
        offsets = np.where(is_common[:, None], poll.values, vote.adjusted) - answers[:, None]
        return shares, answers, spread_of(ballots, shares, offsets, np.abs(ends - answers[:, None]), usual)

    def _as_cells(
        self,
        question: Question,
        poll: NumberBallots,
        dials: Dials,
        vote: NumberVote,
        cells: np.ndarray,
        shares: np.ndarray,
        answers: np.ndarray,
    ) -> NumberWorking:
        """Back from the scale. A number that a case gives is neither rounded nor changed in its last digit."""
        is_voter = poll.ballots.weights > 0
        adjusted = np.where(vote.adjusted == poll.values, cells, self.scale.back(vote.adjusted))
        says_it = (poll.values == answers[:, None]) & (shares > 0)
        first = np.arange(len(cells)), says_it.argmax(axis=1)
        blended = np.where(says_it[first], cells[first], self.scale.back(answers))
        blended[~is_voter.any(axis=1)] = np.nan
        voting = np.where(is_voter, cells, np.nan)
        bounded = self.plausible.answers(blended, voting, question.is_beyond)
        if question.filtered and any(each.column == self.column for each in question.queries.conditions):
            bounded = bounded.clip(np.fmin.reduce(voting, axis=1), np.fmax.reduce(voting, axis=1))
        return NumberWorking(
            poll, dials, adjusted, vote.shifts, blended, np.where(says_it[first], blended, bounded)
        )

    def _kept(self, ballots: Ballots, numbers: np.ndarray, rejected: Rejected) -> np.ndarray:
        """The share of its weight that each of a row's ``numbers`` keeps, if it is as good as a ``rejected`` one."""
        kept = np.ones(numbers.shape)
        for row, answers in rejected.items():
            for number, times in answers:
                is_close = np.abs(numbers[row] - number) <= self._tolerance
                kept[row, is_close] *= kept_after(ballots.observed[row].sum(), times)
        return kept


def _common_numbers(poll: NumberBallots, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's heaviest number, and whether most voters give just that one, as with claims that are mostly 0."""
    middle, weights = weighted_quantiles(poll.values, shares), poll.ballots.weights
    says_it = (poll.values == middle[:, None]) & (weights > 0)
    has_most = 2 * (weights * says_it).sum(axis=1) > weights.sum(axis=1)
    return middle, has_most & (says_it.sum(axis=1) >= _SEVERAL)


def _usual_error(errors: np.ndarray, values: np.ndarray) -> float:
    """The mean of ``errors`` without the wildest. Where there are none, a size that is nothing beside ``values``."""
    usual = (
        float(np.minimum(errors, np.quantile(errors, 0.9)).mean() or errors.mean()) if len(errors) else 0.0
    )
    return max(usual or float(np.abs(values).max(initial=0)) * 1e-9, 1e-140)
