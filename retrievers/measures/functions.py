"""Any Python function as a measure."""

from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.errors import InputError, shown
from retrievers.measures.base import Pairwise, Scorer, ValueMeasure, registered


def _function(given: Any) -> Any:
    return registered("function", given)


@frozen
class Function(ValueMeasure):
    """``function(query, case)`` gives a similarity from 0 to 1. It is called once for each distinct value."""

    function: Any = field(converter=_function)

    @property
    def as_typed(self) -> bool:
        return True

    def scorer(self) -> Scorer:
        return Pairwise(
            lambda queries, values: np.array([[self._score(q, v) for v in values] for q in queries], float)
        )

    def _score(self, query: Any, case: Any) -> float:
        score = self.function(query, case)
        if score is None or not -1e-9 <= score <= 1 + 1e-9:
            raise InputError(
                f"the function gave {shown(score)} for {shown(query)} and {shown(case)}; expected 0 to 1"
            )
        return score
