"""The cases of a space as classifiers learn from them."""

from functools import cached_property

import numpy as np

from casebase.columns.matrix import Problems
from retrievers.classes import Classes, describe
from retrievers.space import Space
from retrievers.training import Names, Training


class Features:
    """The weighted numbers, dates and categories of a ``space``, and the classes of its first solution.

    ``edges`` are those of a numeric solution's classes, if they were chosen before.
    """

    def __init__(self, space: Space, edges: np.ndarray | None = None) -> None:
        self._columns, self._edges = space.columns, edges
        parts = [
            part
            for part in space.similarity.parts
            if part.weight and (part.attribute.numeric or part.attribute.kind.categorical)
        ]
        self.positions = [part.column for part in parts]
        self._weights = np.array([part.weight for part in parts])

    @cached_property
    def classes(self) -> Classes:
        """The classes. Without a solution attribute, asking for them is an error."""
        return Classes(self._columns, self._edges)

    @cached_property
    def names(self) -> Names:
        """The user's words for the features, their values and the classes."""
        attributes = [self._columns.schema.names[column] for column in self.positions]
        return Names(attributes, self.classes.attribute.name, self._value_name, self.classes.name)

    def of(self, problems: Problems) -> np.ndarray:
        """``problems`` as a classifier takes them."""
        return np.ascontiguousarray(problems.values[:, self.positions])

    def training(self, ids: np.ndarray | None = None) -> Training:
        """The cases with these ``ids``, or all, without those that have no solution."""
        columns, classes = self._columns, self.classes
        ids = columns.ids() if ids is None else ids
        labels = classes.of(ids)
        ids, labels = ids[labels >= 0], labels[labels >= 0]
        return Training(
            ids=ids,
            values=columns.values[ids[:, None], self.positions],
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
        return describe(columns.value(column, number))
