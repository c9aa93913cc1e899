"""A classifier as a retriever: it names the class, and the shared search ranks the cases within it."""

import threading
from collections.abc import Callable

import numpy as np

from casebase.errors import InputError
from casebase.store.cache import Arrays, prefixed, within
from retrievers.queries import Evidence, Hits, Queries
from retrievers.space import Space
from retrievers.strategies.classifier import Classifier, Verdicts

_STALE_SHARE = 20  # refit after this fraction of the cases has changed, a constant cost per change


class Routed:
    """Where the classifier abstains, the plain search answers."""

    _classifier: Classifier | None

    def __init__(
        self,
        make: Callable[[], Classifier],
        name: str = "routed",
        settings: object = None,
        *,
        shareable: bool = False,
    ) -> None:
        self._make, self.name, self.settings, self.shareable = make, name, settings, shareable
        self._fitting = threading.RLock()

    def build(self, space: Space) -> None:
        self._space = space
        self._fit()

    def fitted(self) -> Classifier | None:
        """The classifier, refitted if too many changes have passed it by. None while there are no cases."""
        with self._fitting:
            if self._stale > self._size // _STALE_SHARE:
                self._fit()
            return self._classifier

    def add(self, ids: np.ndarray) -> None:
        if self._classifier is None:
            self._stale += len(ids)
        elif len((training := self._space.training(ids)).ids) and not self._classifier.learn(training):
            self._stale += len(ids)
            self._unlearned.update(training.ids.tolist())

    def remove(self, ids: np.ndarray) -> None:
        if not (self._classifier and self._classifier.forget(ids)):
            self._stale += len(ids)

    def retrieve(self, queries: Queries) -> Hits:
        classifier, space = self.fitted(), self._space
        if classifier is None:
            return space.search(queries)._replace(abstained=np.ones(len(queries.problems.values), bool))
        labels, abstained = self._verdicts(classifier, queries)
        hits = space.search(queries, labels if classifier.routes_unsure else np.where(abstained, -1, labels))
        if (empty := np.flatnonzero(hits.ids[:, 0] == 0)).size:  # filters or removals left the class no case
            hits.put(empty, space.search(queries.take(empty)))
            abstained[empty] = True
        return hits._replace(abstained=abstained)

    def evidence(self, queries: Queries, hits: Hits, witnesses: np.ndarray) -> list[Evidence]:
        classifier = self.fitted()
        if classifier is None or hits.abstained is None:
            return [{} for _ in hits.ids]
        features, overruled = self._features(queries), self._overruling(queries)
        reasons = classifier.evidence(features, self._space.names)
        if (rows := np.flatnonzero(overruled)).size:
            labels, unsure = classifier.classify(features[rows])
            overruled[rows] *= unsure | (labels != self._space.classes.of(overruled[rows]))
        for reason, abstained, case_id in zip(
            reasons, hits.abstained.tolist(), overruled.tolist(), strict=True
        ):
            reason["abstained"] = abstained
            if case_id:
                reason["text"] += f" Case {case_id} overrules that."
            elif abstained and not classifier.routes_unsure:
                reason["text"] += f" So {self.name} abstains, and the plain search answers."
        return reasons

    def explain(self) -> list[Evidence]:
        classifier = self.fitted()
        return classifier.explain(self._space.names) if classifier else []

    def state(self) -> Arrays | None:
        classifier = self.fitted()
        # Without its settings, one classifier's cache could be taken for another's.
        state = classifier.state() if classifier and self.settings is not None else None
        if state is None:
            return None
        own = {
            "tally": np.array([self._size, self._stale]),
            "unlearned": np.array([*self._unlearned], np.int64),
        }
        return own | prefixed("model", state)

    def restore(self, space: Space, state: Arrays) -> None:
        self._space, self._classifier = space, self._new(space)
        self._classifier.restore(within("model", state))
        self._size, self._stale = state["tally"].tolist()
        self._unlearned = set(state["unlearned"].tolist())

    def _new(self, space: Space) -> Classifier:
        classifier = self._make()
        classifier.names = space.names
        return classifier

    def _fit(self) -> None:
        space = self._space
        training = space.training(space.columns.ids())
        if len(training.ids) and not space.features:
            raise InputError(
                f"{self.name} needs a number, date or category attribute; use the retriever cover",
                "retriever",
            )
        classifier = self._new(space) if len(training.ids) else None
        if classifier:
            classifier.fit(training)
        # The count that asks for a refit is cleared last, so an interrupt leaves it still asking.
        self._classifier, self._unlearned = classifier, set()
        self._stale, self._size = 0, len(training.ids)

    def _features(self, queries: Queries) -> np.ndarray:
        return np.ascontiguousarray(queries.problems.values[:, self._space.features])

    def _verdicts(self, classifier: Classifier, queries: Queries) -> Verdicts:
        labels, abstained = classifier.classify(self._features(queries))
        known = self._space.classes.of(self._overruling(queries))
        return Verdicts(np.where(known >= 0, known, labels), abstained & (known < 0))

    def _overruling(self, queries: Queries) -> np.ndarray:
        """For each query a case that knows better than the model, or 0: its twin, or a nearest case not yet learned."""
        cases = self._space.twins(queries.problems, 1, skipped=queries.skipped)[:, 0]
        if self._unlearned:
            nearest = self._space.search(queries._replace(k=1, local=False)).ids[:, 0]
            fresh = np.array([case_id in self._unlearned for case_id in nearest.tolist()], bool)
            cases = np.where((cases == 0) & fresh, nearest, cases)
        return cases
