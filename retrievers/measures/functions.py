"""Measures written in plain Python, which compare one pair of values at a time."""

from functools import lru_cache
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.errors import InputError, shown
from casebase.keywords import checks_keywords
from retrievers.measures.base import FUNCTION_OR_NAME, Pairwise, Scorer, ValueMeasure

_REMEMBERED_PAIRS = 1 << 16


class PairMeasure(ValueMeasure):
    """Subclass this with `compare` for a measure of your own. Its constructor's keywords are its keys in the model.

    A search asks it only about the cases that the other attributes leave in the running.
    """

    def compare(self, query: Any, case: Any) -> float:
        """The similarity, from 0 to 1, of the value in a ``query`` to the value in a ``case``."""
        raise NotImplementedError

    @property
    def as_typed(self) -> bool:
        return True

    def scorer(self) -> Scorer:
        # A search may come back to a pair, as it widens or meets another case with that value.
        score = lru_cache(_REMEMBERED_PAIRS, typed=True)(self._checked)

        def compare_all(queries: list[Any], values: list[Any]) -> np.ndarray:
            return np.array([[score(query, value) for value in values] for query in queries], float)

        return Pairwise(compare_all, cost=1.0)

    def _checked(self, query: Any, case: Any) -> float:
        score = self.compare(query, case)
        if score is None or not -1e-9 <= score <= 1 + 1e-9:
            raise InputError(
                f"the function gave {shown(score)} for {shown(query)} and {shown(case)}; expected 0 to 1"
            )
        return score


@checks_keywords
@frozen
class Function(PairMeasure):
    """Any function as a measure.

    Args:
        function: It takes the query's value and the case's, and gives a similarity from 0 to 1. A name given to
            `register_function` will do.
    """

    function: Any = field(converter=FUNCTION_OR_NAME)  # type: ignore[misc]

    def compare(self, query: Any, case: Any) -> float:
        return self.function(query, case)
