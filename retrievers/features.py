"""The cases of a space as classifiers learn from them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from casebase.columns.matrix import Problems
from retrievers.classes import Classes, describe
from retrievers.ranks import Ranks
from retrievers.similarity import Local
from retrievers.space import Space
from retrievers.training import Names, Training


class Features:
    """The weighted numbers, dates and categories of a ``space``, and the classes of its first solution.

    ``edges`` are those of a numeric solution's classes, if they were chosen before. ``ranked`` has the `Ranks.sizes`
    by which categories are renumbered; by default they keep their codes.

    Attributes:
        left_out: The names of the other attributes, such as texts, if those have most of the weight.
    """

    def __init__(
        self, space: Space, edges: np.ndarray | None = None, ranked: np.ndarray | None = None
    ) -> None:
        self._columns, self._edges = space.columns, edges
        parts = [
            part
            for part in space.similarity.parts
            if part.weight and (part.attribute.numeric or part.attribute.kind.categorical)
        ]
        self.positions = [part.column for part in parts]
        self.left_out = _outweighing(space.similarity.parts, self.positions)
        self._weights = np.array([part.weight for part in parts])
        self.ranks = Ranks(self._columns, np.zeros(0, np.int64) if ranked is None else ranked)

    @classmethod
    def alphabetical(cls, space: Space) -> Features:
        """The features of ``space`` with categories and classes numbered alike whatever the order of the rows."""
        columns, plain = space.columns, cls(space)
        sizes = np.zeros(len(columns.coded), np.int64)
        for column in (*plain.positions, plain.classes.column):
            if columns.coded[column]:
                sizes[column] = len(columns.vocabularies[column])
        return cls(space, plain.classes.edges, sizes)

    @cached_property
    def classes(self) -> Classes:
        """The classes. Without a solution attribute, asking for them is an error."""
        return Classes(self._columns, self._edges, self.ranks)

    @cached_property
    def names(self) -> Names:
        """The user's words for the features, their values and the classes."""
        attributes = [self._columns.schema.names[column] for column in self.positions]
        return Names(attributes, self.classes.attribute.name, self._value_name, self.classes.name)

    def of(self, problems: Problems) -> np.ndarray:
        """``problems`` as a classifier takes them."""
        return np.ascontiguousarray(self.ranks.of(problems.values[:, self.positions], self.positions))

    def training(self, ids: np.ndarray | None = None) -> Training:
        """The cases with these ``ids``, or all, without those that have no solution."""
        columns, classes = self._columns, self.classes
        ids = columns.ids() if ids is None else ids
        labels = classes.of(ids)
        ids, labels = ids[labels >= 0], labels[labels >= 0]
        return Training(
            ids=ids,
            values=self.ranks.of(columns.values[ids[:, None], self.positions], self.positions),
            categorical=columns.coded[self.positions],
            labels=labels,
            weights=self._weights.copy(),
            ordered=classes.ordered,
            targets=columns.values[ids, classes.column] if classes.attribute.numeric else None,
        )

    def _value_name(self, feature: int, number: float) -> str:
        columns, column = self._columns, self.positions[feature]
        if number != number:
            return "missing"
        if columns.coded[column] and not 0 <= number < len(columns.vocabularies[column]):
            return "unseen"
        return describe(columns.value(column, self.ranks.codes(np.array([number]), column).item()))


def _outweighing(parts: Sequence[Local], positions: list[int]) -> list[str]:
    others = [part for part in parts if part.weight and part.column not in positions]
    outweighs = 2 * sum(part.weight for part in others) > sum(part.weight for part in parts)
    return [part.attribute.name for part in others] if outweighs else []
