"""The fitted model of the texts and vectors, and how it is learned from a sample of the cases."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from casebase.columns.matrix import Problems
from casebase.progress import report_progress
from casebase.schema.words import words_of
from casebase.store.cache import Arrays, prefixed, within
from cbr.reuse.prose.features import Features, Source, is_read
from cbr.reuse.prose.fitting import fitted_weights, scores_of
from cbr.reuse.prose.grams import MOST_CHARACTERS, Rows, grams_in
from retrievers.space import Space

_MOST_WEIGHTS = 8_000_000  # features × classes
_MOST_CHARACTERS, _LEAST_CASES = 2_500_000, 1500  # that are learned from
_MOST_TRIED_WORDS = 60
_LEAST_GAIN = 0.1  # of the text's whole lead, for a word to be named


def sources_in(space: Space) -> list[Source]:
    """The attributes of a ``space`` that the model would learn from."""
    return [Source(space, part) for part in space.similarity.parts if is_read(part)]


class Prose:
    """Scores the classes, or a number, by the texts and vectors in a ``space``, from the ``arrays`` of `fitted_prose`.

    Attributes:
        columns: Those that it reads.
    """

    def __init__(self, space: Space, arrays: Arrays) -> None:
        self._sources, self._arrays, self._weights = sources_in(space), arrays, arrays["weights"]
        self.columns = [source.column for source in self._sources]
        self._features = [
            Features.restored(within(str(place), arrays)) for place in range(len(self._sources))
        ]

    def scores(self, problems: Problems) -> np.ndarray:
        """[query, attribute, class]: what each attribute of the ``problems`` says. It is 0 if it is not given."""
        scores = np.zeros((len(problems.values), len(self.columns), self._weights.shape[1]))
        for place, (source, features) in enumerate(zip(self._sources, self._features, strict=True)):
            cells, unseen = problems.values[:, source.column], problems.unseen.get(source.column, ())
            rows = features.of(
                cells == cells, source.units(cells, unseen), grams_in(source.texts(cells, unseen))
            )
            scores[:, place] = scores_of(rows, self._weights)
        return scores

    def unseen_scores(self, problems: Problems, ids: np.ndarray) -> np.ndarray:
        """`scores` for the ``problems`` of a trial, each by a fit that has not seen the case with its id in ``ids``."""
        scores, tried = self.scores(problems), self._arrays["tried"]
        _, rows, places = np.intersect1d(ids, tried, return_indices=True)
        is_given = ~np.isnan(problems.values[rows][:, self.columns, None])
        scores[rows] = self._arrays["tried scores"][places] * is_given
        return scores

    def telling_words(self, problems: Problems, row: int, place: int, own: int, rival: int) -> list[str]:
        """The words that do most for the class ``own`` against its ``rival``, most first, by leaving each out.

        They are of the attribute at this ``place``, in this ``row`` of the ``problems``.
        """
        source = self._sources[place]
        (text,) = source.texts(problems.values[[row], source.column], problems.unseen.get(source.column, ()))
        words = words_of(text[:MOST_CHARACTERS])
        tried = [word for word in dict.fromkeys(words) if len(word) > 2 or not word.isascii()][
            :_MOST_TRIED_WORDS
        ]
        tried = list(compress(tried, self._features[place].knows(tried)))
        texts = [" ".join(word for word in words if word != left_out) for left_out in ["", *tried]]
        scores = scores_of(self._features[place].of_texts(texts), self._weights)
        leads = scores[:, own] - scores[:, rival]
        gains = leads[0] - leads[1:]
        return [
            tried[each]
            for each in np.argsort(-gains)
            if gains[each] > max(gains.max() / 2, _LEAST_GAIN * leads[0])
        ]


def fitted_prose(
    space: Space,
    ids: np.ndarray,
    labels: np.ndarray,
    classes: int,
    lacking: Sequence[np.ndarray],
    tried: np.ndarray,
) -> Arrays:
    """The arrays of a `Prose` that is learned from the cases of a ``space`` with these ``ids`` and ``labels``.

    A label is one of this many ``classes``, or a number if there is just one. NaN teaches nothing. Each of ``lacking``
    marks the cases that one further fit must not see. Those of them that are ``tried`` get their scores from it.
    """
    sources, parts = sources_in(space), []
    arrays: Arrays = {}
    cells = space.columns.values[ids]
    texts = [source.texts(cells[:, source.column], ()) for source in sources]
    spent = np.cumsum(
        [sum(min(len(text), MOST_CHARACTERS) for text in own) for own in zip(*texts, strict=True)]
    )
    size, end = min(max(int((spent <= _MOST_CHARACTERS).sum()), _LEAST_CASES), len(ids)), 0
    for place, source in enumerate(sources):
        own, grams = cells[:size, source.column], grams_in(texts[place][:size])
        units = source.units(own, ())
        features = Features.chosen(end, units.shape[1], grams, _MOST_WEIGHTS // classes // len(sources))
        parts.append(features.of(own == own, units, grams))
        arrays, end = arrays | prefixed(str(place), features.state()), features.end
    rows, labels, is_tried = _side_by_side(parts), labels[:size], np.isin(ids[:size], tried)
    scores = np.zeros((size, len(sources), classes), np.float32)
    folds = [marked[:size] for marked in lacking if marked[:size].any()]
    for done, is_lacking in enumerate(folds):
        report_progress("Learning from the words", done, len(folds) + 1)
        weights = fitted_weights(rows, labels, np.flatnonzero(~np.isnan(labels) & ~is_lacking), end, classes)
        for place, part in enumerate(parts):
            scores[is_lacking, place] = scores_of(part, weights)[is_lacking]
    arrays["weights"] = fitted_weights(rows, labels, np.flatnonzero(~np.isnan(labels)), end, classes)
    report_progress("Learning from the words", len(folds) + 1, len(folds) + 1)
    return arrays | {"tried": ids[:size][is_tried], "tried scores": scores[is_tried]}


def _side_by_side(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    order = np.argsort(np.concatenate([part.owners for part in parts]), kind="stable")
    features, amounts = (np.concatenate([part[field] for part in parts])[order] for field in (1, 2))
    return Rows(np.sum([part.starts for part in parts], axis=0), features, amounts)
