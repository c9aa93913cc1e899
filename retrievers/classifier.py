"""What a strategy implements: a classifier that says why. The shared search ranks the cases."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from casebase.arrays import spread
from casebase.errors import InputError
from casebase.store.cache import Arrays

Evidence = dict[str, Any]  # plain JSON data, with a sentence under "text"


@frozen(eq=False)
class Training:
    """Cases as arrays.

    ``values`` is float64, a row for each case. A category is a code from 0, and NaN is a missing value.
    ``labels`` are classes from 0, not all of which need occur. For a numeric solution the classes are its
    quantile bins and ``targets`` holds the numbers. ``ordered`` says that the classes' order has a meaning.
    """

    ids: np.ndarray
    values: np.ndarray
    categorical: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    ordered: bool = False
    targets: np.ndarray | None = None

    @classmethod
    def of(cls, values: Any, labels: Any, categorical: Any = False, **rest: Any) -> "Training":
        """From plain arrays, with ids from 1 and equal weights."""
        matrix = np.ascontiguousarray(values, float)
        rows, columns = matrix.shape
        kinds = np.broadcast_to(categorical, columns).copy()
        return cls(
            np.arange(1, rows + 1), matrix, kinds, np.asarray(labels, np.int64), np.ones(columns), **rest
        )

    def folds(self, limit: int = 3000) -> list[tuple["Training", "Training"]]:
        """Splits of a sample into cases to fit and cases to test, for choosing a parameter."""
        rows = spread(np.arange(len(self.ids)), limit)
        # Dealing out the cases class by class gives every fold its share of each.
        rows = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), self.labels[rows]))]
        fold = np.arange(len(rows)) % 4
        used = range(0 if len(rows) < 12 else 4 if len(rows) < 1500 else 1)
        return [(self.take(np.sort(rows[fold != i])), self.take(rows[fold == i])) for i in used]

    def take(self, rows: np.ndarray) -> "Training":
        targets = None if self.targets is None else self.targets[rows]
        return evolve(
            self, ids=self.ids[rows], values=self.values[rows], labels=self.labels[rows], targets=targets
        )


@frozen
class Names:
    """The user's words for what a classifier knows by number."""

    attributes: Sequence[str]
    solution: str
    value: Callable[[int, float], str]  # (attribute, number or code) in the user's units
    label: Callable[[int], str]


class Verdicts(NamedTuple):
    """For each query the best guess (-1 for none), and whether the strategy declines to stand by it."""

    labels: np.ndarray
    abstained: np.ndarray


class Classifier(ABC):
    """A strategy. Its constructor's keywords are its keys in the model file.

    A query has NaN for what it does not give, and may hold codes that training never saw.
    """

    # Whether its best guess still picks the class to search when it abstains.
    routes_unsure = False
    # Keys that only affect `classify`, so that a cached model outlives a change to them.
    live_settings: tuple[str, ...] = ()
    # The user's words, for settings that name a class. None when it is fitted on plain arrays.
    names: Names | None = None

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from one case or more, the same way on every run."""

    @abstractmethod
    def classify(self, values: np.ndarray) -> Verdicts: ...

    @abstractmethod
    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        """Why each query got its verdict."""

    def explain(self, names: Names) -> list[Evidence]:
        """What was learned, most important first: an entry for each rule or region."""
        return []

    def learn(self, training: Training) -> bool:
        """Take in more cases, or return False, unchanged, to leave them to a later `fit`."""
        return False

    def forget(self, ids: np.ndarray) -> bool:
        """Drop cases, or return False, unchanged, to leave that to a later `fit`."""
        return False

    def state(self) -> Arrays | None:
        """The fitted model as arrays of numbers for the cache, or None to fit anew in each process."""
        return None

    def restore(self, state: Arrays) -> None:
        raise NotImplementedError

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        """Draw what was learned on a matplotlib figure, on the attributes ``pair`` where it needs a plane."""
        raise InputError(f"{type(self).__name__} has no picture")
