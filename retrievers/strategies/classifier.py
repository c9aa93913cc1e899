"""What a strategy implements: a classifier that says why. The shared search ranks the cases."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from casebase.errors import InputError
from casebase.store.cache import Arrays
from retrievers.queries import Evidence
from retrievers.training import Names, Training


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
