"""What a strategy implements: a classifier that says why. The shared search ranks the cases."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from attrs import frozen

State = dict[str, np.ndarray]


@frozen(eq=False)
class Training:
    """Cases as arrays.

    ``values`` is float64, a row for each case. A category is a code from 0, and NaN is a missing value.
    ``labels`` are classes from 0, not all of which need occur. For a numeric solution the classes are its
    quantile bins and ``targets`` holds the numbers. ``ordered`` says that the classes' order has a meaning.
    """

    values: np.ndarray
    categorical: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    ordered: bool = False
    targets: np.ndarray | None = None


@frozen
class Names:
    """The user's words for what a classifier knows by number."""

    attributes: Sequence[str]
    solution: str
    value: Callable[[int, float], str]  # (column, number or code) in the user's units
    label: Callable[[int], str]


class Verdicts(NamedTuple):
    """For each query the best guess (-1 for none), and whether the strategy declines to stand by it."""

    labels: np.ndarray
    abstained: np.ndarray


class Classifier(Protocol):
    """A strategy. Its constructor's keywords are its keys in the model file.

    A query has NaN for what it does not give, and may hold codes that training never saw.
    """

    def fit(self, training: Training) -> None:
        """Learn from one case or more, the same way on every run."""

    def learn(self, values: np.ndarray, labels: np.ndarray) -> bool:
        """Take in more cases, or return False, unchanged, to leave them to a later `fit`."""

    def classify(self, values: np.ndarray) -> Verdicts: ...

    def evidence(self, values: np.ndarray, names: Names) -> dict[str, Any]:
        """Why one query got its verdict: plain JSON data, with a sentence under ``"text"``."""

    def explain(self, names: Names) -> list[dict[str, Any]]:
        """What was learned, most important first: an entry like `evidence` for each rule or region."""

    def state(self) -> State:
        """The fitted model as arrays of numbers, for the cache."""

    def restore(self, state: State) -> None: ...
