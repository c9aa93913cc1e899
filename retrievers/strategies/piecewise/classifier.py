"""``piecewise``: every pair of classes has its boundaries, and the class that wins most pairs decides."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from attrs import asdict, define, evolve, field

from casebase.errors import InputError
from casebase.settings import number
from casebase.store.cache import Arrays, prefixed, within
from retrievers.queries import Evidence
from retrievers.strategies import pictures
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.strategies.embedding import NOISE, Embedding, clusters, first_least, squared_distances
from retrievers.strategies.piecewise.regions import DuelBuilder, Duels, locate
from retrievers.training import Names, Training

MAX_CLASSES = 100
_CHOICES = (1, 2, 8)  # of prototypes for each class; a tie goes to the fewest
# With more cases or classes than this, a class's size sets its number of prototypes.
_VALIDATED, _VALIDATED_CLASSES = 5000, 10
_VALIDATED_DUELS = 9
_SHOWN_TERMS = 4


@define(slots=False, eq=False)
class Piecewise(Classifier):
    """Part each pair of classes by a few hyperplanes, and give a problem the class that wins most pairs.

    It abstains unless the winner has a clear majority of the problem's region against every other class.

    Args:
        prototypes: Clusters for each class. By default chosen by validation, or by size with many cases or classes.
        neighbours: How many nearest prototypes count for a close opposed pair.
        margin: A region whose share of one class is this near to a half is undecided.
        retrain: An undecided region with this many cases is trained again; with fewer it rejects.

    >>> model = Piecewise()
    >>> model.fit(Training.of([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]))
    >>> model.classify(np.array([[2.5], [8.5]]))
    Verdicts(labels=array([0, 1]), abstained=array([False, False]))
    """

    prototypes: int | None = field(default=None, validator=number(1, 200, whole=True, optional=True))
    neighbours: int = field(default=2, validator=number(1, whole=True))
    margin: float = field(default=0.15, validator=number(0, 0.5))
    retrain: int = field(default=30, validator=number(4, whole=True))

    def fit(self, training: Training) -> None:
        training = training.canonical()
        if (count := len(np.unique(training.labels))) > MAX_CLASSES:
            raise InputError(
                f"piecewise compares all pairs of classes and takes up to {MAX_CLASSES}; there are {count:,}",
                "retriever",
            )
        prototypes = self.prototypes
        if prototypes is None and len(training.ids) <= _VALIDATED and count <= _VALIDATED_CLASSES:
            # Every fold trains every pair of classes, so many classes get fewer folds.
            folds = training.folds(1500)[: max(_VALIDATED_DUELS // max(comb(count, 2), 1), 1)]
            prototypes = max(_CHOICES, key=lambda choice: self._accuracy(choice, folds))
        self._train(training, prototypes)

    def _accuracy(self, prototypes: int, folds: list[tuple[Training, Training]]) -> float:
        trial, right = evolve(self), []
        for known, tested in folds:
            trial._train(known, prototypes)
            right.append((trial.classify(tested.values).labels == tested.labels).mean())
        return float(np.mean(right)) if right else 0.0

    def _train(self, training: Training, prototypes: int | None) -> None:
        self._embedding, self._classes = Embedding.fit(training), np.unique(training.labels)
        sides = []
        for label in self._classes:
            vectors = _with_ones(self._embedding.filled(training.values[training.labels == label]))
            count = min(prototypes or _prototypes_for(len(vectors)), len(vectors) // 3)
            sides.append([vectors[rows] for rows in clusters(vectors, count)])
        builder = DuelBuilder(self.neighbours, self.margin, self.retrain)
        for first, second in combinations(range(len(sides)), 2):
            builder.add(first, second, sides[first], sides[second])
        self._prototypes = np.array([cluster.mean(axis=0)[:-1] for side in sides for cluster in side])
        self.duels = builder.finish(self._prototypes.shape[1] + 1)

    def _contests(
        self, values: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """In batches: the signed distances to all planes, each duel's unit and region, the winner, and its shares."""
        pairs, regions = self.duels.pairs, self.duels.regions
        members = np.eye(len(self._classes))
        for start in range(0, len(values), 256):
            vectors = self._embedding(values[start : start + 256])
            if np.isnan(vectors).any():  # a partial query borrows the rest from its nearest prototype
                nearest = self._prototypes[first_least(squared_distances(vectors, self._prototypes))]
                vectors = np.where(np.isnan(vectors), nearest, vectors)
            sides = _with_ones(vectors) @ self.duels.planes.T
            sides[np.abs(sides) <= NOISE] = 0
            found = np.zeros((len(vectors), len(pairs), 2), np.int64)
            locate(self.duels, sides, found)
            shares = regions[found[..., 1], 1] / regions[found[..., 1], 2]
            votes = 0.5 + 0.5 * np.sign(shares - 0.5) + 0.01 * shares
            totals = votes @ members[pairs[:, 0]] + (1.01 - votes) @ members[pairs[:, 1]]
            winners = first_least(-totals)
            own = np.where(pairs[:, 1] == winners[:, None], 1 - shares, np.inf)  # inf in others' duels
            own = np.where(pairs[:, 0] == winners[:, None], shares, own)
            yield sides, found, winners, own

    def classify(self, values: np.ndarray) -> Verdicts:
        labels, abstained = [np.zeros(0, np.int64)], [np.zeros(0, bool)]
        for _, _, winners, shares in self._contests(values):
            labels.append(self._classes[winners])
            abstained.append(shares.min(axis=1, initial=1) < 0.5 + self.margin)
        return Verdicts(np.concatenate(labels), np.concatenate(abstained))

    def _inequality(self, plane: np.ndarray, names: Names) -> str:
        """The side w·x > 0, in the user's units."""
        embedding = self._embedding
        weights = plane[:-1] * embedding.scales
        threshold = weights @ embedding.means - plane[-1]
        order, words = np.argsort(-np.abs(plane[:-1]), kind="stable"), ""
        for dimension in order[:_SHOWN_TERMS].tolist():
            column, code = int(embedding.columns[dimension]), embedding.codes[dimension]
            name = names.attributes[column]
            if not np.isnan(code):
                name = f"[{name} is {names.value(column, code)}]"
            words += f" {'−' if weights[dimension] < 0 else '+'} {abs(weights[dimension]):.3g} × {name}"
        rest = order[_SHOWN_TERMS:]
        others = f", with {len(rest)} lesser terms at their means" if len(rest) else ""
        return f"{words.removeprefix(' +').strip()} > {threshold - weights[rest] @ embedding.means[rest]:.4g}{others}"

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        entries: list[Evidence] = []
        for batch in self._contests(values):
            for sides, found, winner, shares in zip(*batch, strict=True):
                label = names.label(int(self._classes[winner]))
                if not len(shares):
                    entries.append({"text": f"All cases are {label}.", "class": label})
                    continue
                # The hardest contest: the least share, and among equals the nearest boundary.
                own = np.flatnonzero(shares == shares.min())
                spans = [slice(*self.duels.units[unit, :2]) for unit in found[own, 0]]
                duel, span = min(zip(own, spans, strict=True), key=lambda item: np.abs(sides[item[1]]).min())
                plane = span.start + int(np.abs(sides[span]).argmin())
                rival = names.label(int(self._classes[self.duels.pairs[duel, :2].sum() - winner]))
                code, _, cases, _ = self.duels.regions[found[duel, 1]].tolist()
                region = format(code, f"0{span.stop - span.start}b")[::-1]
                boundary = self._inequality(self.duels.planes[plane] * np.sign(sides[plane]), names)
                text = (
                    f"Against {rival}, the problem is in region {region}, where {shares[duel]:.0%} of "
                    f"{cases:,} cases are {label}. Nearest boundary: {boundary}."
                )
                entries.append(
                    {
                        "text": text,
                        "class": label,
                        "against": rival,
                        "region": region,
                        "share": float(shares[duel]),
                        "boundary": boundary,
                    }
                )
        return entries

    def explain(self, names: Names) -> list[Evidence]:
        entries = []
        for *pair, unit in self.duels.pairs.tolist():
            first, second = (names.label(int(self._classes[place])) for place in pair)
            for plane in self.duels.planes[slice(*self.duels.units[unit, :2])]:
                boundary = self._inequality(plane, names)
                entries.append(
                    {
                        "text": f"{first} rather than {second} where {boundary}",
                        "class": first,
                        "against": second,
                        "boundary": boundary,
                    }
                )
        return entries

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        axes, colours = pictures.plane(
            figure, training, names, pair, "Boundaries and prototypes (white: rejected)"
        )
        flat = pictures.refitted(evolve(self), training, pair)
        pictures.shade(axes, flat, colours)
        axes.scatter(*flat._embedding.lower(flat._prototypes).T, marker="X", s=70, color="black", zorder=4)

    def state(self) -> Arrays:
        own = {"classes": self._classes, "prototypes": self._prototypes}
        return self.duels._asdict() | own | prefixed("embedding", asdict(self._embedding))

    def restore(self, state: Arrays) -> None:
        self.duels = Duels(*(state[name] for name in Duels._fields))
        self._embedding, self._classes = Embedding(**within("embedding", state)), state["classes"]
        self._prototypes = state["prototypes"]


def _prototypes_for(cases: int) -> int:
    """Without validation, for a class with this many ``cases``."""
    return 1 if cases < 50 else min(cases // 150 + 2, 12)


def _with_ones(vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([vectors, np.ones(len(vectors))])
