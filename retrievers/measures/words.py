"""Measures for strings, sets and free text."""

from functools import partial

import numpy as np
from attrs import field, frozen

from casebase.keywords import checks_keywords
from casebase.schema.types.base import LABELS
from casebase.schema.words import grams_of, words_of
from casebase.settings import number
from retrievers.measures import bags
from retrievers.measures.bags import BagScorer, Rule
from retrievers.measures.base import Pairwise, Scorer, ValueMeasure


def _string_scorer(distance: str) -> Scorer:
    import rapidfuzz

    compare = getattr(rapidfuzz.distance, distance).normalized_similarity
    return Pairwise(
        lambda queries, values: rapidfuzz.process.cdist(queries, values, scorer=compare, dtype=np.float64)
    )


@checks_keywords
@frozen
class EditDistance(ValueMeasure):
    """1 - Levenshtein distance / length of the longer string."""

    families = (LABELS,)

    def scorer(self) -> Scorer:
        return _string_scorer("Levenshtein")


@checks_keywords
@frozen
class JaroWinkler(ValueMeasure):
    """The Jaro-Winkler similarity. It suits short names, where a shared beginning counts for more."""

    families = (LABELS,)

    def scorer(self) -> Scorer:
        return _string_scorer("JaroWinkler")


@checks_keywords
@frozen
class Jaccard(ValueMeasure):
    """The members that two sets share, as a part of all their members."""

    families, is_indexed = ("set",), True

    def scorer(self) -> Scorer:
        return BagScorer(Rule(bags.JACCARD), sorted, "members")


@checks_keywords
@frozen
class Containment(ValueMeasure):
    """The part of the query's members that the case has."""

    families, is_indexed = ("set",), True

    def scorer(self) -> Scorer:
        return BagScorer(Rule(bags.CONTAINMENT), sorted, "members")


@checks_keywords
@frozen
class TfIdf(ValueMeasure):
    """The cosine of word counts, each weighted by ln((1 + cases) / (1 + cases with the word)) + 1."""

    families, is_indexed = (LABELS,), True

    def scorer(self) -> Scorer:
        return BagScorer(Rule(bags.COSINE), words_of, "words")


@checks_keywords
@frozen
class Ngram(ValueMeasure):
    """`TfIdf` over the runs of characters in each word, so that typing slips and word endings matter little.

    Args:
        size: How many characters a run has.
    """

    families, is_indexed = (LABELS,), True
    size: int = field(default=3, validator=number(1, 10, whole=True))

    def scorer(self) -> Scorer:
        return BagScorer(Rule(bags.COSINE), partial(grams_of, size=self.size), f"grams of {self.size}")


@checks_keywords
@frozen
class Bm25(ValueMeasure):
    """The Okapi BM25 score, as a share of the most that any text could score. It suits long texts.

    Args:
        k1: How long it takes for the repeats of a word to stop counting.
        b: How much a long text is held back, from 0 to 1.
    """

    families, is_indexed = (LABELS,), True
    k1: float = field(default=1.2, validator=number(0.01, 100))
    b: float = field(default=0.75, validator=number(0, 1))

    def scorer(self) -> Scorer:
        return BagScorer(Rule(bags.BM25, float(self.k1), float(self.b)), words_of, "words")
