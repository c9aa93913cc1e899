"""What a strategy implements: a classifier that says why. The shared search ranks the cases."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from casebase.errors import InputError
from casebase.store.cache import Arrays
from retrievers.queries import Evidence
from retrievers.training import Names, Training


class Verdicts(NamedTuple):
    """What a classifier says of a batch of queries.

    Attributes:
        labels: [query] the best guess at its class, or -1 for none.
        abstained: [query] whether the strategy declines to stand by that guess.
    """

    labels: np.ndarray
    abstained: np.ndarray


class Classifier(ABC):
    """A strategy. It needs `fit`, `classify` and `evidence`. Its constructor's keywords are its keys in the model file.

    Attributes:
        routes_unsure: Whether its best guess still picks the class to search when it abstains.
        live_settings: Keys that only affect `classify`, so that a cached model outlives a change to them.
        names: The user's words, for settings that name a class. None when it is fitted on plain arrays.

    >>> class Commonest(Classifier):
    ...     def fit(self, training):
    ...         self.label = np.bincount(training.labels).argmax()
    ...
    ...     def classify(self, values):
    ...         return Verdicts(np.full(len(values), self.label), np.zeros(len(values), bool))
    ...
    ...     def evidence(self, values, names):
    ...         return [{"text": f"Most cases are {names.label(self.label)}."} for _ in values]
    >>> model = Commonest()
    >>> model.fit(Training.of([[1], [2], [9]], [1, 1, 0]))
    >>> model.classify(np.array([[5.0]])).labels.tolist()
    [1]
    """

    routes_unsure = False
    live_settings: tuple[str, ...] = ()
    names: Names | None = None

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from the one or more cases of ``training``, the same way on every run."""

    @abstractmethod
    def classify(self, values: np.ndarray) -> Verdicts:
        """Judge the queries in ``values``, which is [query, attribute] as in `Training`.

        A query has NaN for what it does not give, and may hold codes that training never saw.
        """

    @abstractmethod
    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        """Why each query in ``values`` got its verdict: JSON data, with a sentence in ``names`` under "text"."""

    def overlaps(self, values: np.ndarray) -> np.ndarray | None:
        """[query, 2] the lowest and highest class that each query in ``values`` may have, or None if it cannot tell.

        It is asked only for a numeric solution, whose classes run into each other. The most similar cases then
        choose among those classes. Unless the lowest is below the highest, the class of `classify` stands.
        """
        return None

    def explain(self, names: Names) -> list[Evidence]:
        """What was learned, in the words of ``names``: an entry for each rule or region, most important first."""
        return []

    def learn(self, training: Training) -> bool:
        """Take in the further cases of ``training``, or return False, unchanged, to leave them to a later `fit`."""
        return False

    def forget(self, ids: np.ndarray) -> bool:
        """Drop the cases with these ``ids``, or return False, unchanged, to leave that to a later `fit`."""
        return False

    def state(self) -> Arrays | None:
        """The fitted model as arrays of numbers for the cache, or None to fit anew in each process."""
        return None

    def restore(self, state: Arrays) -> None:
        """In place of `fit`, take up the ``state`` that an instance with the same settings gave."""
        raise NotImplementedError

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        """Draw what was learned.

        Args:
            figure: An empty matplotlib figure.
            training: The current cases.
            names: The words for axes and legends.
            pair: The columns of the numeric attributes to draw on; two, where the picture needs a plane.
        """
        raise InputError(f"{type(self).__name__} has no picture")
