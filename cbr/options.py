"""The options of a query, and the section of the model that gives their defaults."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np
from attrs import field, frozen

from casebase.columns.conditions import Where, conditions
from casebase.columns.matrix import Columns, Problems
from casebase.settings import check_number, number
from retrievers.measures.base import FUNCTION_OR_NAME
from retrievers.queries import Queries
from retrievers.similarity import checked_weights

MAX_K = 1_000_000
_USUAL_K = 5
Weights = Mapping[str, float] | None


class Options(NamedTuple):
    """What a caller said about a query, beside its problem. None leaves an option to the model."""

    k: int | None = None
    weights: Weights = None
    where: Where = None
    min_similarity: float | None = None
    diversity: float | None = None

    def lasting(self) -> Options:
        """A copy that can be read again later, whatever the caller goes on to do with the originals."""
        weights, where = self.weights, self.where
        if weights is None and where is None:
            return self
        if isinstance(where, Mapping):
            where = {name: copy.copy(wanted) for name, wanted in where.items()}
        elif isinstance(where, Iterable) and not isinstance(where, str):
            where = list(where)
        return self._replace(weights=dict(weights) if isinstance(weights, Mapping) else weights, where=where)


class BatchKeywords(TypedDict, total=False):
    """The keywords of the methods that answer a whole source. `Reasoner.retrieve_many` describes them."""

    weights: Weights
    where: Where
    min_similarity: float | None
    diversity: float | None
    client: Any
    read: Mapping[str, Any] | None


class RetrieveKeywords(TypedDict, total=False):
    """The keys of ``[retrieve]``, as keywords of `Reasoner`."""

    k: int
    aggregation: str
    min_similarity: float
    diversity: float
    rerank: Callable[..., Any] | str | None
    pool: int


@frozen(kw_only=True)
class RetrieveSettings:
    """The section ``[retrieve]``. A second stage chooses its k from ``pool`` times as many matches."""

    retriever: str = "cover"
    k: int | None = field(default=None, validator=number(1, MAX_K, whole=True, optional=True))
    aggregation: str = "mean"
    min_similarity: float = field(default=0.0, validator=number(0, 1))
    diversity: float = field(default=0.0, validator=number(0, 1))
    rerank: Any = field(default=None, converter=FUNCTION_OR_NAME)  # type: ignore[misc]
    pool: int = field(default=4, validator=number(1, 1000, whole=True))

    @property
    def usual_k(self) -> int:
        """How many matches a query gets unless it says otherwise."""
        return self.k or _USUAL_K

    def k_for(self, options: Options) -> int:
        """How many matches these ``options`` ask for."""
        k = options.k
        if k is None:
            return self.usual_k
        if not (type(k) is int and 0 < k <= MAX_K):
            check_number("k", k, 1, MAX_K, whole=True)
        return int(k)

    def queries(
        self, columns: Columns, problems: Problems, options: Options, skipped: np.ndarray | None, local: bool
    ) -> Queries:
        """Check ``options``, fill in the defaults, and put them in the terms of ``columns``.

        ``problems``, ``skipped`` and ``local`` are as in `Queries`. Its k is at most the number of cases.
        """
        min_similarity, diversity = options.min_similarity, options.diversity
        if min_similarity is not None:
            check_number("min_similarity", min_similarity, 0, 1)
        if diversity is not None:
            check_number("diversity", diversity, 0, 1)
        return Queries(
            problems,
            min(self.k_for(options), columns.count or 1),
            checked_weights(columns.schema, options.weights),
            conditions(options.where, columns),
            self.min_similarity if min_similarity is None else min_similarity,
            skipped,
            local,
            self.diversity if diversity is None else diversity,
        )
