"""Decide on a solution that is a class."""

from functools import partial
from typing import NamedTuple

import numpy as np

from casebase.store.cache import Arrays, within
from cbr.reuse.ballots import kept_after
from cbr.reuse.class_vote import ClassBallots, ClassVote
from cbr.reuse.dials import Dials, Slopes, learned_dials, weighing_dials
from cbr.reuse.outputs import Outputs
from cbr.reuse.prose.model import Prose
from cbr.reuse.question import Decision, Question, Readings, Rejected, Taught
from cbr.reuse.settings import ReuseSettings
from cbr.reuse.trend.model import Trend
from cbr.reuse.weighing import nearness
from retrievers.space import Space

_CALIBRATION = {"vote": 3.0, "floor": 0.6, "fade": 1.0, "doubt": 0.4}  # how hard each dial is pulled back
_TREND = {"adjustment": 1.0, "trend": 1.0}
_PROSE = {"prose": 1.0}
_WHOLE_DOUBT = 0.1
_MAX_CLASSES, _UNSEEN = 64, 0.1  # that share the floor; and how many are taken to have no case yet


class ClassWorking(NamedTuple):
    """How a class was decided. ``chances`` are [query, slot], and ``slots`` has the slot of each answer."""

    poll: ClassBallots
    dials: Dials
    vote: ClassVote
    chances: np.ndarray
    slots: np.ndarray


def class_facts(cells: np.ndarray) -> Arrays:
    """What `ClassDecider` needs to know of a sample's ``cells``."""
    known = cells[~np.isnan(cells)]
    return {"counts": np.array([len(known), len(np.unique(known))])}


class ClassDecider:
    """Decides on one ``column`` of a ``space`` under the ``settings``, with its ``trend`` and its ``facts``.

    Those are `class_facts`, and any ``outputs`` and ``prose`` that have been learned.

    Attributes:
        least_chance: That of a rival worth naming.
    """

    least_chance = 0.01

    def __init__(
        self, space: Space, column: int, settings: ReuseSettings, trend: Trend | None, facts: Arrays
    ) -> None:
        self.column, self.trend = column, trend
        self._space, self._columns, self._settings = space, space.columns, settings
        self._cases, classes = facts["counts"].tolist()
        self._classes = int(np.clip(classes, 2, _MAX_CLASSES))
        self._outputs = Outputs(facts["outputs"]) if "outputs" in facts else None
        self.prose = Prose(space, arrays) if (arrays := within("prose", facts)) else None

    @property
    def takes_the_best(self) -> bool:
        """Whether the best case gives the answer, whatever the others say."""
        return self._settings.method == "best"

    def learn(self, trial: Question, usual: float) -> Arrays:
        """What a ``trial`` teaches, whose best matches are at this ``usual`` distance."""
        start, pulls = weighing_dials(self._settings, self._space, self.trend)
        start = start._replace(floor=start.floor + 1 / (self._cases + 2))
        if trial.is_whole:  # identical cases are believed until they are seen to disagree
            start = start._replace(doubt=_WHOLE_DOUBT)
        pulls |= _CALIBRATION | (_TREND if self.trend else {}) | (_PROSE if self.prose else {})
        readings = trial.readings(self.trend)
        poll = self._poll(trial, readings, usual)
        truths = trial.problems[:, self.column, None]
        if self.trend:  # the vote is held many times, so the trend is read once for each voter
            theirs = trial.at_voters(readings, self._columns.values).astype(np.float32)
            poll = poll._replace(theirs=theirs, among_voters=partial(_mean_of, theirs))
        truth = poll.codes == truths
        if self._outputs is None:
            truth[:, -1] = ~truth.any(axis=1)
        truth &= ~np.isnan(truths) & poll.ballots.weights.any(axis=1, keepdims=True)

        def loss_of(dials: Dials) -> tuple[float, Slopes]:
            return ClassVote(poll, dials).loss(truth)

        return {"dials": learned_dials(start, pulls, loss_of).to_array()}

    def decide(
        self, question: Question, taught: Taught, given: np.ndarray | None, rejected: Rejected
    ) -> Decision:
        """Answer a ``question`` as it was ``taught``.

        A ``given`` class stands unless identical cases decide, and the ``rejected`` ones lose ground.
        """
        dials = taught.dials
        if question.filtered and self.trend:  # the voters then say what is usual here, in the trend's place
            dials = dials._replace(
                vote=dials.vote + dials.trend, adjustment=dials.adjustment + dials.trend, trend=0
            )
        readings = question.readings(self.trend)
        poll = self._poll(question, readings, taught.usual)
        vote, ballots = ClassVote(poll, dials), poll.ballots
        chances, slots = self._chosen(
            question, poll, vote, self._chances(question, poll, vote, taught), rejected
        )
        chosen, has_voters = (np.arange(len(slots)), slots), vote.shares.any(axis=1)
        values, confidence = np.where(has_voters, poll.codes[chosen], np.nan), chances[chosen] * has_voters
        if given is not None:
            stands, is_given = ~np.isnan(given) & ~ballots.decisive, poll.codes == given[:, None]
            stands[list(rejected)] = False
            values, slots = np.where(stands, given, values), np.where(stands, is_given.argmax(axis=1), slots)
            confidence = np.where(stands, (chances * is_given).sum(axis=1) * has_voters, confidence)
        working = ClassWorking(poll, dials, vote, chances, slots)
        shares = ballots.final_shares(vote.shares, self.takes_the_best)
        no_intervals = np.full((len(slots), 2), np.nan)
        return Decision(values, confidence, no_intervals, ballots, shares, readings, working)

    def _chances(self, question: Question, poll: ClassBallots, vote: ClassVote, taught: Taught) -> np.ndarray:
        return vote.chances.copy()  # the explanation needs the vote's own

    def _chosen(
        self, question: Question, poll: ClassBallots, vote: ClassVote, chances: np.ndarray, rejected: Rejected
    ) -> tuple[np.ndarray, np.ndarray]:
        """The final ``chances``, [query, slot], and the slot of each answer."""
        possible = vote.votes > 0 if question.closed else poll.codes >= 0
        if question.filtered and self._outputs:
            chances = _among(chances, possible)
        preferred = self._preferred(poll, vote, possible)
        for row, answers in rejected.items():
            observed = poll.ballots.observed[row].sum()
            chances[row] = _after_rejections(chances[row], poll.codes[row], observed, answers)
            preferred[row] = possible[row]
        slots = np.where(preferred, chances, -1).argmax(axis=1)
        if not question.closed:
            chances, slots = self._with_a_case(question, poll, vote, chances, slots)
        by_rule = poll.ballots.decisive | (self._settings.method in ("vote", "median"))
        if np.count_nonzero(by_rule):
            chances = _levelled(chances, slots, by_rule[:, None] & possible)
        return chances, slots

    def _poll(self, question: Question, readings: Readings, usual: float) -> ClassBallots:
        outputs, cells = self._outputs, self._columns.values[question.ballots.ids, self.column]
        ballots = question.usable(self.column, cells)
        is_voter = ballots.weights > 0
        own = among_voters = crowds = None
        is_rare = np.zeros((len(cells), 1), bool)
        if self.trend:
            own = question.at_problems(readings)
            among_voters = partial(question.among_voters, readings, self._columns.values)
        if outputs is None:
            slots, codes = _own_slots(cells, is_voter)
            present = codes >= 0
            crowds = np.column_stack([present, np.maximum(self._classes - present.sum(axis=1), _UNSEEN)])
            codes = np.column_stack([codes, np.full(len(codes), np.nan)])
        else:
            slots, codes = outputs.of(cells), outputs.classes[None].repeat(len(cells), axis=0)
            is_rare = is_voter & (slots < 0)
            if np.count_nonzero(is_rare):
                rare_slots, rare_codes = _own_slots(cells, is_rare)
                slots = np.where(is_rare, codes.shape[1] + rare_slots, slots)
                codes = np.hstack([codes, rare_codes])
            slots = np.maximum(slots, 0)
        near = None
        if self._settings.learns and np.count_nonzero(
            self._columns.stated(ballots.ids[:, 0]) | is_rare[:, 0]
        ):
            near = nearness(
                ballots, self._columns.stated(ballots.ids) | is_rare, cells == cells[:, :1], usual
            )
        remoteness = np.log((ballots.distances.min(axis=1, keepdims=True) / usual + 1) / 2)
        classes = self._classes if outputs is None else len(outputs.classes)
        said = question.said(self.prose)
        return ClassBallots(
            ballots, cells, slots, codes, classes, crowds, own, among_voters, said, near, remoteness
        )

    def _preferred(self, poll: ClassBallots, vote: ClassVote, possible: np.ndarray) -> np.ndarray:
        """[query, slot]: the classes among which the chances choose."""
        ballots, preferred = poll.ballots, possible.copy()
        if self.takes_the_best or not self._settings.learns:
            can_win = vote.votes > 0 if self.takes_the_best else _greatest(vote.votes)
            in_front = np.take_along_axis(can_win, poll.slots, axis=1) & (ballots.weights > 0)
            first = poll.slots[np.arange(len(in_front)), in_front.argmax(axis=1)]
            preferred = np.arange(possible.shape[1]) == first[:, None]
        if np.count_nonzero(ballots.decisive):
            observed = _greatest(poll.by_class(ballots.exact + ballots.firm))
            preferred[ballots.decisive] = observed[ballots.decisive]
        return preferred

    def _with_a_case(
        self, question: Question, poll: ClassBallots, vote: ClassVote, chances: np.ndarray, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs may include a class that has since lost its last case. That one cannot be the answer."""
        rows = (vote.votes[np.arange(len(slots)), slots] == 0).nonzero()[0]
        rows = rows[vote.votes[rows].any(axis=1)] if len(rows) else rows
        while len(rows):
            queries = question.queries.take(rows)._replace(local=False)
            nearest = self._space.nearest_with(queries, self.column, poll.codes[rows, slots[rows]])
            rows = rows[nearest.ids[:, 0] == 0]
            chances[rows] = _among(chances[rows], np.arange(chances.shape[1]) != slots[rows, None])
            left = np.where(chances[rows].any(axis=1, keepdims=True), chances[rows], vote.votes[rows])
            slots[rows] = left.argmax(axis=1)
            rows = rows[vote.votes[rows, slots[rows]] == 0]
        return chances, slots


def _mean_of(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (shares[:, None].astype(scores.dtype) @ scores)[:, 0]


def _own_slots(cells: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct ``cells`` among each row's ``marked`` ones. Returns their slots, and each slot's code."""
    cells, rows = np.where(marked, cells, np.inf), np.arange(len(cells))[:, None]
    order = cells.argsort(axis=1)
    in_order = cells[rows, order]
    is_new = np.ones(cells.shape, bool)
    is_new[:, 1:] = in_order[:, 1:] != in_order[:, :-1]
    ranks = is_new.cumsum(axis=1) - 1
    slots, codes = np.empty(cells.shape, np.int64), np.full((len(cells), ranks.max(initial=0) + 1), np.nan)
    slots[rows, order], codes[rows, ranks] = ranks, np.where(in_order < np.inf, in_order, np.nan)
    return slots, codes


def _greatest(amounts: np.ndarray) -> np.ndarray:
    return amounts >= amounts.max(axis=1, keepdims=True) * (1 - 1e-9)


def _among(chances: np.ndarray, possible: np.ndarray) -> np.ndarray:
    chances = chances * possible
    return chances / (chances.sum(axis=1, keepdims=True) + 1e-300)


def _levelled(chances: np.ndarray, slots: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Where a rule overrides the chances, the answer and the ``marked`` classes that it beat all get the same."""
    level = marked & (chances >= chances[np.arange(len(slots)), slots, None] * (1 - 1e-9))
    means = (chances * level).sum(axis=1, keepdims=True) / np.maximum(level.sum(axis=1, keepdims=True), 1)
    return np.where(level, means, chances)


def _after_rejections(
    chances: np.ndarray, codes: np.ndarray, observed: float, answers: list[tuple[float, int]]
) -> np.ndarray:
    """What the rejected classes lose goes to the others, in proportion to their chances."""
    kept = np.ones(len(chances))
    for code, times in answers:
        kept[codes == code] *= kept_after(observed, times)
    others = chances * (kept == 1)
    return chances * kept + others / (others.sum() + 1e-300) * (chances @ (1 - kept))
