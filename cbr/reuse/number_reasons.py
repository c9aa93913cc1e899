"""The explanation of a number: what the voters say on average, and what each difference adds."""

from functools import cached_property
from typing import Any

import numpy as np

from casebase.schema.values import jsonable
from cbr.matches import Match
from cbr.proposal import Adjustment
from cbr.reuse.number_decider import NumberDecider, NumberWorking
from cbr.reuse.reasons import NAMED, Reasons, largest
from cbr.reuse.trend.curves import each_row
from retrievers.classes import describe
from retrievers.queries import Evidence

_WORTH_SAYING = 0.002  # of the largest effect
_SHOWN = 12  # matches whose adjustments are listed


class NumberReasons(Reasons):
    """See `Reasons`."""

    _decider: NumberDecider

    @property
    def _working(self) -> NumberWorking:
        return self._decision.working

    @cached_property
    def witnesses(self) -> list[int]:
        ballots, shares = self._ballots, self._decision.shares
        says_it = (self._working.adjusted == self._working.blended[:, None]) & (shares > 0)
        heaviest = ballots.ids[np.arange(len(shares)), (shares + says_it).argmax(axis=1)]
        return list((heaviest * shares.any(axis=1)).tolist())

    def interval(self, row: int) -> tuple[Any, Any] | None:
        low, high = self._decision.intervals[row].tolist()
        return (self._value(low), self._value(high)) if low == low else None

    def rivals(self, row: int) -> list[tuple[Any, float]]:
        """Only identical cases that disagree give a number rivals."""
        sides = dict(self._sides(row)) if self._ballots.decisive[row] else {}
        own = sides.pop(self._values[row], None) or max(sides.values(), default=1)
        return [(self._value(cell), min(count / own, 1)) for cell, count in sides.items()]

    def adjustments(self, row: int, matches: list[Match]) -> list[Adjustment]:
        blended, bounded = float(self._working.blended[row]), float(self._working.bounded[row])
        found = [] if self._ballots.decisive[row] else self._of_matches(row, matches)
        before = self._rounded(blended)
        if blended != bounded and before != self._value(bounded):
            found.append(Adjustment(self.name, None, before, self._value(bounded), "the range of the cases"))
        if bounded != self._values[row]:
            found.append(Adjustment(self.name, None, self._value(bounded), self.answer(row), "constraint"))
        return found

    def _of_matches(self, row: int, matches: list[Match]) -> list[Adjustment]:
        adapter, shares = self._decider.adapter, self._decision.shares[row]
        if adapter is None and self._decider.trend is None:
            return []
        places = {case: place for place, case in enumerate(self._ballots.ids[row, : len(matches)].tolist())}
        voting = [
            (match, places[match.id]) for match in matches if match.id in places and shares[places[match.id]]
        ]
        if adapter:
            ids = np.array([match.id for match, _ in voting], np.int64)
            reasons = adapter.reasons(self._outcome.question.queries.problems.values[row], ids)
        else:
            reasons = [self._listed(self._moves_of_voters[row, place]) for _, place in voting[:_SHOWN]]
        adjusted = self._working.adjusted[row].tolist()
        return [
            Adjustment(self.name, match.id, match.case[self.name], self._rounded(adjusted[place]), reason)
            for (match, place), reason in zip(voting, reasons, strict=False)
            if reason
        ]

    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        method = self._outcome.experience.settings.method
        cases = f"the {voters:,} {self._cases} cases"
        if np.count_nonzero(self._ballots.observed[row]) == voters:
            cases = f"the {voters:,} cases that match exactly"
        source = f"comes from case {self.witnesses[row]}"
        if voters > 1:
            source = f"is the weighted {'median' if method == 'median' else 'mean'} of {cases}"
        if self._decider.trend is None:
            return {"text": f"The answer {source}."}
        starts, moves = self._moves_of_answers
        start, listed = self._rounded(float(starts[row])), self._listed(moves[row])
        effects = {
            self._features[feature]: float(f"{moves[row, feature]:.4g}") for feature in _notable(moves[row])
        }
        text = f"The answer {source}" + (f", {describe(start)}, adjusted by {listed}." if listed else ".")
        return {"start": jsonable(start), "effects": effects, "text": text}

    @cached_property
    def _moves_of_answers(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each query's voters as they are, and [query, feature], what each difference adds to it."""
        own, theirs = self._heights
        starts = (self._decision.shares * self._working.poll.values).sum(axis=1)
        return self._decider.scale.back(starts), self._amounts(starts, own[:, :, 0] - theirs[:, :, 0])

    @cached_property
    def _moves_of_voters(self) -> np.ndarray:
        """[query, voter, feature]: what each difference adds to each of the first voters."""
        trend, question, ids = self._decider.trend, self._outcome.question, self._ballots.ids[:, :_SHOWN]
        assert trend is not None
        gaps, places = np.empty((*ids.shape, len(trend.columns))), each_row(ids)
        for rows, (curves, _) in question.readings(trend):
            own = curves.heights(question.problems, places[rows])
            gaps[rows] = (own - curves.heights(self._columns.values, ids[rows]))[..., 0]
        return self._amounts(self._working.poll.values[:, :_SHOWN], gaps)

    def _amounts(self, starts: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The ``gaps`` on the trend's scale as amounts in the user's units, which add up to the whole change."""
        scale, gaps = self._decider.scale, gaps * self._working.dials.adjustment
        total = gaps.sum(axis=-1)
        total = np.where(np.abs(total) < 1e-6, 1e-6, total)
        rates = (
            np.ones(starts.shape)
            if scale.power == 1
            else (scale.back(starts + total) - scale.back(starts)) / total
        )
        return gaps * rates[..., None] / self._columns.schema.attributes[self._column].kind.unit

    def _listed(self, amounts: np.ndarray) -> str:
        sizes = amounts.tolist()
        return ", ".join(
            f"{'+' if sizes[feature] > 0 else ''}{describe(float(f'{sizes[feature]:.3g}'))} for {self._features[feature]}"
            for feature in _notable(amounts)[:NAMED]
        )

    def _rounded(self, cell: float) -> Any:
        return self._value(float(self._decider.rounded(cell)))


def _notable(amounts: np.ndarray) -> list[int]:
    return largest(amounts, max(_WORTH_SAYING * np.abs(amounts).max(), 1e-9))
