"""The explanation of a number: what the voters say on average, and what each difference adds."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from casebase.schema.values import jsonable
from cbr.matches import Match
from cbr.proposal import Adjustment
from cbr.reuse.number_decider import NumberDecider, NumberWorking
from cbr.reuse.outcome import Outcome
from cbr.reuse.reasons import NAMED, Reasons, by_size, significant
from retrievers.classes import describe
from retrievers.queries import Evidence

_WORTH_LISTING = 0.002  # of the largest effect
_MOST_SIDES = 4
_SHOWN = 10  # matches whose learned adjustments are listed


class _Moves(NamedTuple):
    """What each difference adds. Lists are [query][place]: first the mean of the voters, then the first few."""

    starts: list[float]  # [query], the mean of the voters as they are
    features: list[list[int]]  # those worth listing, largest first. The queries' places follow each other
    amounts: list[list[float]]  # by feature, in the user's units. Likewise
    places: int


class NumberReasons(Reasons):
    """See `Reasons`."""

    def __init__(self, outcome: Outcome, place: int, cases: str) -> None:
        super().__init__(outcome, place, cases)
        decision, decider = outcome.decisions[place], outcome.experience.deciders[place]
        assert isinstance(decider, NumberDecider)
        working: NumberWorking = decision.working
        self._decider, self._adjustment, self._shown = (
            decider,
            working.dials.adjustment,
            min(outcome.shown, _SHOWN),
        )
        self._on_the_scale, self._adjusted = working.poll.values, working.adjusted
        self._prose, self._shifts = decider.prose, working.shifts
        self._blended, self._bounded = working.blended.tolist(), working.bounded.tolist()
        self._average = {"median": "median", "auto": "average"}.get(
            outcome.experience.settings.method, "mean"
        )
        self._intervals = decision.intervals
        self.answers = self._columns.numbers(self._column, decision.values)
        says_it = (working.adjusted == working.blended[:, None]) & (self._shares > 0)
        heaviest = self._ids[np.arange(len(self._ids)), (self._shares + says_it).argmax(axis=1)]
        self.witnesses = heaviest * (working.blended == working.blended)

    def interval(self, row: int) -> tuple[Any, Any] | None:
        low, high = self._intervals[row].tolist()
        return (self._value(low), self._value(high)) if low == low else None

    def rivals(self, row: int) -> list[tuple[Any, float]]:
        """Only a few exact matches that disagree give the number in a ``row`` any rivals."""
        sides = dict(self._sides(row)) if self._decisive[row] else {}
        if len(sides) > _MOST_SIDES:
            return []
        own = sides.pop(self._values[row], None) or max(sides.values(), default=1)
        return [(self._value(cell), min(count / own, 1)) for cell, count in sides.items()]

    def adjustments(self, row: int, matches: Callable[[], list[Match]]) -> list[Adjustment]:
        found = [] if self._decisive[row] else self._of_matches(row, matches())
        blended, bounded = self._blended[row], self._bounded[row]
        if blended != bounded:
            blended = float(self._decider.plausible.rounded(blended))
        for before, after, why in (
            (blended, bounded, "the range of the cases"),
            (bounded, self._values[row], "constraint"),
        ):
            if before != after:
                found.append(Adjustment(self.name, None, self._value(before), self._value(after), why))
        return found

    def _of_matches(self, row: int, matches: list[Match]) -> list[Adjustment]:
        adapter, shown = self._decider.adapter, len(matches)
        if adapter is None and self._trend is None and self._prose is None:
            return []
        ids, shares = self._ids[row, :shown].tolist(), self._shares[row, :shown].tolist()
        places = [place for place, case in enumerate(ids) if shares[place] and case == matches[place].id]
        if adapter:
            reasons = adapter.reasons(self._problems[row], self._ids[row, places])
            adjusted = self._adjusted[row, :shown].tolist()
        else:
            places = [place for place in places if place + 1 < self._moves.places]
            reasons, adjusted = [self._listed(row, place + 1) for place in places], self._rounded_voters[row]
        return [
            Adjustment(
                self.name, ids[place], matches[place].case[self.name], self._value(adjusted[place]), reason
            )
            for place, reason in zip(places, reasons, strict=True)
            if reason
        ]

    def _of_the_vote(self, row: int, voters: int) -> Evidence:
        cases = "cases that match exactly" if self._exact[row] == voters else f"{self._cases} cases"
        agreeing = np.count_nonzero(
            (self._points[row, :, self._column] == self._blended[row]) & (self._shares[row] > 0)
        )
        if agreeing > 1 and self._average == "average":
            common = describe(self._value(self._blended[row]))
            return {"text": f"{agreeing:,} of the {voters:,} {cases} say {common}."}
        source = f"is the weighted {self._average} of the {voters:,} {cases}"
        if voters == 1:
            source = f"comes from case {self.witnesses[row]}"
        if self._trend is None and self._prose is None:
            return {"text": f"The answer {source}."}
        moves, first = self._moves, row * self._moves.places
        start, listed = self._value(moves.starts[row]), self._listed(row, 0)
        effects = {self._causes[feature]: moves.amounts[first][feature] for feature in moves.features[first]}
        text = f"The answer {source}" + (f", {describe(start)}, adjusted by {listed}." if listed else ".")
        return {"start": jsonable(start), "effects": effects, "text": text}

    @cached_property
    def _causes(self) -> list[str]:
        """The names of the trend's features, and then one for all that the prose reads."""
        read = [" and ".join(self._names[column] for column in self._prose.columns)] if self._prose else []
        return [*(self._features if self._trend else ()), *read]

    @cached_property
    def _rounded_voters(self) -> list[list[float]]:
        return list(self._decider.plausible.rounded(self._adjusted[:, :_SHOWN]).tolist())

    @cached_property
    def _moves(self) -> _Moves:
        values = self._on_the_scale
        starts = np.column_stack([(self._shares * values).sum(axis=1), values[:, : self._shown]])
        gaps = []
        if self._trend:
            here, there = self._heights(starts.shape[1] - 1)
            gaps.append(self._adjustment * (here - there)[..., 0])
        if self._prose:
            gaps.append(np.broadcast_to(self._shifts[:, :, None], (*starts.shape, 1)))
        amounts = self._amounts(starts, np.concatenate(gaps, axis=2)).reshape(starts.size, -1)
        sizes = np.abs(amounts)
        amounts *= sizes > np.maximum(
            _WORTH_LISTING * sizes.max(axis=1, keepdims=True), self._decider.plausible.step / 2
        )
        means = self._decider.plausible.rounded(self._decider.scale.back(starts[:, 0]))
        return _Moves(means.tolist(), by_size(amounts), significant(amounts, 3).tolist(), starts.shape[1])

    def _amounts(self, starts: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The ``gaps`` on the trend's scale as amounts in the user's units, which add up to the whole change."""
        scale, unit = self._decider.scale, self._decider.plausible.unit
        if scale.power == 1:
            return gaps / unit
        total = gaps.sum(axis=-1)
        total[np.abs(total) < 1e-6] = 1e-6
        return gaps * ((scale.back(starts + total) - scale.back(starts)) / total / unit)[..., None]

    def _listed(self, row: int, place: int) -> str:
        moves, names = self._moves, self._causes
        features, amounts = (
            moves.features[row * moves.places + place],
            moves.amounts[row * moves.places + place],
        )
        return ", ".join([f"{amounts[feature]:+.12g} for {names[feature]}" for feature in features[:NAMED]])
