"""A classifier as a retriever: it names the class, and the shared search ranks the cases within it."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from casebase.errors import InputError, shown
from casebase.later import Backlog, LaterList
from casebase.progress import notices
from casebase.store.cache import Arrays, prefixed, within
from retrievers.features import Features
from retrievers.protocol import BaseRetriever, Fitted
from retrievers.queries import Bands, Evidence, Hits, Queries
from retrievers.space import Space
from retrievers.strategies.classifier import Classifier, Verdicts

_STALE_SHARE = 20  # refit after this fraction of the cases has changed, a constant cost per change
_CHOOSERS = 5  # the nearest cases that choose among overlapping ranges of a number


class _Routing(NamedTuple):
    """How each query of a batch was routed."""

    abstained: np.ndarray
    found: np.ndarray  # the class of its best match
    overruling: np.ndarray  # the case that knows better than the classifier, or 0
    their_classes: np.ndarray


class Routed(BaseRetriever):
    """Where the classifier abstains, the plain search answers.

    Args:
        make: Gives a classifier that has not been fitted.
        name: The strategy's name, for evidence and reports.
        key: Its `cache_key`, for a classifier that is our own. Only those are trusted with several threads.
    """

    _classifier: Classifier | None
    _size: int  # the number of cases at the last fit
    _stale: int  # and of changes since then that the classifier has not followed
    _unlearned: set[int]  # the new cases among those

    def __init__(self, make: Callable[[], Classifier], name: str, key: str | None = None) -> None:
        self._make, self.name, self._key, self.shareable = make, name, key, key is not None
        self._fitting, self._unworded = threading.RLock(), Backlog()

    def build(self, space: Space) -> None:
        self.space, self._features = space, Features.alphabetical(space)
        self._fit()
        self._tell_what_is_left_out()

    def _tell_what_is_left_out(self) -> None:
        if names := self._features.left_out:
            notices.warning(
                f"{self.name} chooses its class without {', '.join(names)}, which has most of the weight. "
                "The retriever cover uses every attribute."
            )

    def fitted(self) -> Fitted | None:
        return Fitted(classifier, self._features) if (classifier := self._current()) else None

    def _current(self) -> Classifier | None:
        """The classifier, refitted if too many changes have passed it by. None while there are no cases."""
        with self._fitting:
            if self._stale > self._size // _STALE_SHARE:
                self._fit()
            return self._classifier

    def add(self, ids: np.ndarray) -> None:
        if self._classifier is None:
            self._stale += len(ids)
            return
        self._unworded.finish()
        training = self._features.training(ids)
        if len(training.ids) and not self._classifier.learn(training):
            self._stale += len(ids)
            self._unlearned.update(training.ids.tolist())

    def remove(self, ids: np.ndarray) -> None:
        self._unworded.finish()
        if not (self._classifier and self._classifier.forget(ids)):
            self._stale += len(ids)

    def retrieve(self, queries: Queries) -> Hits:
        classifier, space = self._current(), self.space
        if classifier is None:
            return space.search(queries)._replace(abstained=np.ones(queries.size, bool))
        labels, abstained = self._verdicts(classifier, queries)
        if not classifier.routes_unsure:
            labels = np.where(abstained, -1, labels)
        classes = self._features.classes
        hits = space.search(queries._replace(bands=Bands(classes.column, classes.bands(labels))))
        if (empty := np.flatnonzero(hits.ids[:, 0] == 0)).size:  # filters or removals left the class no case
            hits.put(empty, space.search(queries.take(empty)))
            abstained[empty] = True
        return hits._replace(abstained=abstained)

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> Sequence[Evidence]:
        classifier = self._current()
        if classifier is None or hits.abstained is None:
            return [{} for _ in hits.ids]
        features, classes = self._features, self._features.classes
        found, overruling = classes.of(hits.ids[:, 0]), self._overruling(queries)
        routing = _Routing(hits.abstained, found, overruling, classes.of(overruling))
        reasons = self._unworded.put_off(
            partial(self._reasons, classifier, features, queries.problems, routing)
        )
        if not self.shareable:  # a user's classifier is asked only while the retriever is lent out
            return reasons()
        return LaterList(queries.size, lambda row: reasons()[row])

    def _reasons(
        self, classifier: Classifier, features: Features, problems: Problems, routing: _Routing
    ) -> list[Evidence]:
        """The classifier's evidence, and what became of its verdict. It reads nothing of the cases."""
        values, classes = features.of(problems), features.classes
        reasons = classifier.evidence(values, features.names)
        if not all(isinstance(reason, dict) for reason in reasons):
            raise InputError(f'the evidence of {self.name} must be a dict with "text" for each query')
        has_abstained, found, overruling, their_classes = routing
        # Only where the matches may be of another class than the classifier's is it worth asking again.
        if overruling.any() or has_abstained.any() or classes.attribute.numeric:
            labels, unsure = map(np.asarray, classifier.classify(values))
        else:
            labels, unsure = found, has_abstained
        is_overruled = (overruling > 0) & (unsure | (labels != their_classes))
        for row, reason in enumerate(reasons):
            reason["abstained"] = abstained = bool(has_abstained[row])
            is_elsewhere = found[row] != labels[row]
            if abstained and unsure[row] and not classifier.routes_unsure:
                reason["text"] += f" So {self.name} abstains, and the plain search answers."
            elif abstained and is_elsewhere:
                reason["text"] += " No case of that class can be used, so the plain search answers."
            elif is_overruled[row]:
                reason["text"] += f" Case {overruling[row]} overrules that."
            elif is_elsewhere and classes.attribute.numeric and min(found[row], labels[row]) >= 0:
                reason["class"] = classes.name(int(found[row]))
                reason["text"] += (
                    f" Ranges overlap there, and the most similar cases choose {reason['class']}."
                )
        return reasons

    def explain(self) -> list[Evidence]:
        classifier = self._current()
        return classifier.explain(self._features.names) if classifier else []

    def cache_key(self) -> str | None:
        return self._key

    def state(self) -> Arrays | None:
        classifier = self._current()
        state = classifier.state() if classifier else None
        if state is None:
            return None
        own = {
            "edges": self._features.classes.edges,
            "ranked": self._features.ranks.sizes,
            "tally": np.array([self._size, self._stale]),
            "unlearned": np.array([*self._unlearned], np.int64),
        }
        return own | prefixed("model", state)

    def restore(self, space: Space, state: Arrays) -> None:
        self.space, self._features = space, Features(space, state["edges"], state["ranked"])
        self._classifier = self._new()
        self._classifier.restore(within("model", state))
        self._size, self._stale = state["tally"].tolist()
        self._unlearned = set(state["unlearned"].tolist())
        self._tell_what_is_left_out()

    def _new(self) -> Classifier:
        classifier = self._make()
        classifier.names = self._features.names
        return classifier

    def _fit(self) -> None:
        training = self._features.training()
        if len(training.ids) and not self._features.positions:
            raise InputError(
                f"{self.name} needs a number, date or category attribute; use the retriever cover",
                "retriever",
            )
        classifier = self._new() if len(training.ids) else None
        if classifier:
            classifier.fit(training)
        # The count that asks for a refit is cleared last, so an interrupt leaves it still asking.
        self._classifier, self._unlearned = classifier, set()
        self._stale, self._size = 0, len(training.ids)

    def _verdicts(self, classifier: Classifier, queries: Queries) -> Verdicts:
        features = self._features.of(queries.problems)
        labels, abstained = map(np.asarray, classifier.classify(features))
        if labels.dtype.kind not in "iuf" or labels.shape != (queries.size,):
            raise InputError(
                f"{self.name} must give each query one of the training's labels, got {shown(labels)}"
            )
        if self._features.classes.attribute.numeric and (spans := classifier.overlaps(features)) is not None:
            labels = self._chosen_within(spans, queries, labels)
        known = self._features.classes.of(self._overruling(queries))
        return Verdicts(np.where(known >= 0, known, labels), abstained & (known < 0))

    def _chosen_within(self, spans: np.ndarray, queries: Queries, labels: np.ndarray) -> np.ndarray:
        """``labels``, but where a query's span has several classes, the median class of its nearest cases in those."""
        classes, rows = self._features.classes, np.flatnonzero(spans[:, 0] < spans[:, 1])
        if not len(rows):
            return labels
        limits = np.column_stack([classes.bands(spans[rows, 0])[:, 0], classes.bands(spans[rows, 1])[:, 1]])
        asked = queries.take(rows)._replace(k=_CHOOSERS, local=False, bands=Bands(classes.column, limits))
        ids = self.space.search(asked).ids
        theirs = np.sort(classes.of(ids), axis=1)  # places without a match are -1, and come first
        middles = _CHOOSERS - 1 - (ids > 0).sum(axis=1) // 2
        chosen, medians = labels.copy(), theirs[np.arange(len(rows)), middles]
        chosen[rows] = np.where(medians >= 0, medians, labels[rows])
        return chosen

    def _overruling(self, queries: Queries) -> np.ndarray:
        """For each query a case that knows better than the model, or 0: its twin, or a nearest case not yet learned."""
        cases = self.space.twins(queries.problems, 1, skipped=queries.skipped)[:, 0]
        if self._unlearned:
            nearest = self.space.search(queries._replace(k=1, local=False)).ids[:, 0]
            fresh = np.array([case_id in self._unlearned for case_id in nearest.tolist()], bool)
            cases = np.where((cases == 0) & fresh, nearest, cases)
        return cases
