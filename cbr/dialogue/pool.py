"""The cases that questions are chosen by: an even sample of those that could give the answer."""

from functools import cached_property

import numpy as np

from casebase.arrays import equal_rows, spread
from casebase.columns.conditions import Condition
from casebase.columns.matrix import Problems
from cbr.dialogue.topics import Memberships, Topic, topic_of
from cbr.workspace import Workspace
from retrievers.queries import Queries

_MOST_CASES, _LEAST_CASES, _CELLS = 20_000, 3000, 240_000
_COLUMNS_OF_A_SET = 50
_MOST_STRETCHES = 24  # of a numeric solution
_PROBES, _UNTRIED_SHARE = 200, 0.5


class Pool:
    """A sample of the solved cases of a ``workspace`` that pass the ``conditions``.

    Attributes:
        ids: Theirs.
        classes: [case] the class of its whole solution, from 0. A number counts by its stretch, twice the tolerance.
        codes: [class, solution attribute] the cell, with -1 for none. None if some solution is a number.
        is_catalogue: Whether these are all the cases, and most have a class to themselves, as in a list of faults.
        topics: The questions whose answers fall into bins.
        sets: By column, the members of each set.
        open_columns: The columns of texts, places and the like, which have no bins.
    """

    def __init__(self, workspace: Workspace, conditions: tuple[Condition, ...]) -> None:
        columns, schema = workspace.columns, workspace.schema
        self._space, self.revision, self.conditions = workspace.space, columns.feed.revision, conditions
        self.solution = schema.position(schema.main_solution.name)
        ids = columns.ids()
        for condition in (*conditions, Condition(self.solution, ((-np.inf, np.inf),))):
            ids = ids[condition.holds(columns.values[ids, condition.column])]
        width = sum(_COLUMNS_OF_A_SET if attribute.type == "set" else 1 for attribute in schema.problem)
        self.ids = spread(ids, int(np.clip(_CELLS // width, _LEAST_CASES, _MOST_CASES)))
        solutions = schema.solution_positions
        cells = columns.values[np.ix_(self.ids, solutions)]
        for place, column in enumerate(solutions):
            if not columns.coded[column]:
                cells[:, place] = _stretches(cells[:, place], workspace.tolerance.of(column))
        cells = np.nan_to_num(cells + 0.0, nan=-1)
        firsts, self.classes = equal_rows(cells) if len(cells) else (self.ids, self.ids)
        self.codes = cells[firsts] if columns.coded[solutions].all() else None
        self.is_catalogue = len(ids) == len(self.ids) < 2 * len(firsts)
        self.topics: list[Topic] = []
        self.sets: dict[int, Memberships] = {}
        self.open_columns: list[int] = []
        for attribute, column in zip(schema.problem, schema.problem_positions, strict=True):
            if attribute.numeric or attribute.kind.categorical:
                self.topics.append(topic_of(columns, self.ids, column))
            elif attribute.type == "set":
                self.sets[column] = Memberships(columns, self.ids, column)
                self.topics += self.sets[column].topics()
            elif attribute.type != "vector" or attribute.question:  # nobody can type an embedding
                self.open_columns.append(column)
        self.topics = [topic for topic in self.topics if len(topic.cells)]
        self._shares: dict[int, float] = {}

    @cached_property
    def starts(self) -> np.ndarray:
        """[topic, and one more] where its bins start, when those of all topics are laid end to end."""
        return np.cumsum([0, *(len(topic.cells) for topic in self.topics)])

    @cached_property
    def slots(self) -> np.ndarray:
        """[case, topic] its bin among those of all topics. No answer has the slot after the last."""
        slots = np.empty((len(self.ids), len(self.topics)), np.int32)
        for place, topic in enumerate(self.topics):
            slots[:, place] = np.where(topic.bins < 0, self.starts[-1], topic.bins + self.starts[place])
        return slots

    @cached_property
    def has_many_gaps(self) -> bool:
        """Whether the cases lack a quarter of their values, or more."""
        columns = self._space.columns
        return bool(
            np.isnan(columns.values[np.ix_(self.ids, columns.schema.problem_positions)]).mean() >= 0.25
        )

    def share_told_by(self, column: int) -> float:
        """For one of the `open_columns`: how far, from 0 to 1, the case nearest by it beats a guess at the class."""
        if column not in self._shares:
            self._shares[column] = self._tried(column)
        return self._shares[column]

    def _tried(self, column: int) -> float:
        values, counts = self._space.columns.values, np.bincount(self.classes)
        has_value = ~np.isnan(values[self.ids, column])
        rows = spread(np.flatnonzero(has_value & (counts[self.classes] > 1)), _PROBES)
        if not len(rows):  # every solution is another, so no case can be tried on the rest
            return _UNTRIED_SHARE * float(has_value.mean())
        problems = np.full((len(rows), values.shape[1]), np.nan)
        problems[:, column] = values[self.ids[rows], column]
        nearest = self._space.search(
            Queries(Problems(problems), 1, conditions=self.conditions, skipped=self.ids[rows])
        )
        ours, theirs = values[self.ids[rows], self.solution], values[nearest.ids[:, 0], self.solution]
        if self._space.columns.coded[self.solution]:
            counts = np.unique(values[self.ids, self.solution], return_counts=True)[1]
            chance = ((counts / counts.sum()) ** 2).sum()
            missed = np.mean(ours != theirs) / max(1 - chance, 1e-9)
        else:
            missed = np.nanmean(np.append(np.abs(ours - theirs), 0)) / max(
                np.abs(ours - np.roll(ours, 1)).mean(), 1e-300
            )
        return float(max(1 - missed, 0) * has_value.mean())


def pool_for(workspace: Workspace, conditions: tuple[Condition, ...]) -> Pool:
    """The `Pool` of a ``workspace`` under these ``conditions``. The latest is kept until a case changes."""
    latest: list[Pool] = workspace.learned(Pool, lambda _: [])
    for pool in latest[:]:
        if pool.revision == workspace.columns.feed.revision and pool.conditions == conditions:
            return pool
    pool = Pool(workspace, conditions)
    latest[:] = [pool]
    return pool


def _stretches(numbers: np.ndarray, tolerance: float) -> np.ndarray:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) < 2:
        return numbers
    low, high = np.nanquantile(numbers, [0.01, 0.99])
    width = max(2 * tolerance, (high - low) / _MOST_STRETCHES) or distinct[-1] - distinct[0]
    return np.floor((np.clip(numbers, low - width, high + width) - low) / width)
