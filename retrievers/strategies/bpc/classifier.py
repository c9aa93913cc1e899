"""``bpc``: the class whose base needs the least scaling wins, and a problem outside every base is new."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from attrs import asdict, define, evolve, field

from casebase.errors import unknown
from casebase.progress import notices
from casebase.schema.values import caseless
from casebase.settings import check_number, number, positive
from casebase.store.cache import Arrays, prefixed, within
from retrievers.queries import Evidence
from retrievers.strategies import pictures
from retrievers.strategies.bpc.bases import background_base, drawn_in, fence, grown, reach
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.strategies.embedding import Embedding, clusters, first_least, squared_distances
from retrievers.training import Names, Training

_PART_CHOICES = (1, 2, 4, 8, 16)
_HELD = 0.95  # the share of held-out cases that the default λ takes in


def _check_scale(_: Any, attribute: Any, scale: Any) -> None:
    if isinstance(scale, Mapping):
        for name, value in scale.items():
            check_number(f"scale.{name}".rstrip("."), value, 1e-9)
    elif scale is not None:
        check_number("scale", scale, 1e-9)


@define(slots=False, eq=False)
class BasePoints(Classifier):
    """Outline each class with a few base points. The class whose outline needs the least scaling, λ, wins.

    It abstains on a problem outside every scaled outline, which may be of a new class.

    Args:
        scale: λ, for all classes or as a table by class. By default it is found by validation, and at least 1.
        core: The λ that parts a class's core from its edge.
        parts: How many chained bases a class has. By default it is chosen by validation.
        start: How many cases enter a base untested (the paper's θ).
        max_points: The most points in a base.

    >>> model = BasePoints()
    >>> model.fit(Training.of([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]))
    >>> model.classify(np.array([[2.5], [30.0]]))
    Verdicts(labels=array([0, 1]), abstained=array([False,  True]))
    """

    scale: Any = field(default=None, validator=_check_scale)
    core: float = field(default=0.7, validator=positive)
    parts: int | None = field(default=None, validator=number(1, 1000, whole=True, optional=True))
    start: int = field(default=2, validator=number(1, 8, whole=True))
    max_points: int = field(default=48, validator=number(8, 1000, whole=True))
    live_settings = ("scale", "core")

    def fit(self, training: Training) -> None:
        training = training.canonical()
        parts, usual_scale = self._validated(training)
        self._outline(training, parts)
        self._usual_scale = np.array([usual_scale])
        known = [self._class_name(label) for label in np.unique(self._labels)]
        if isinstance(self.scale, Mapping):
            for name in self.scale:
                if caseless(str(name)) not in known:
                    notices.warning(f"retrievers.bpc.scale: {unknown('class', name, known)}")

    def _validated(self, training: Training) -> tuple[int, float]:
        """The number of parts that does best on held-out cases, and the λ that takes most of them in."""
        best_accuracy, best_parts, scale = -1.0, self.parts or 1, 1.0
        folds = training.folds()
        if not folds:
            return best_parts, scale
        choices = [self.parts] if self.parts else _PART_CHOICES
        for parts in choices:
            right, needed = np.concatenate([self._trial(parts, *fold) for fold in folds], axis=1)
            if right.mean() > best_accuracy + 0.003:
                best_accuracy, best_parts = right.mean(), parts
                finite = needed[np.isfinite(needed)]
                scale = max(1.0, np.quantile(finite, _HELD)) if len(finite) else 1.0
        return best_parts, scale

    def _trial(self, parts: int, known: Training, tested: Training) -> np.ndarray:
        """For each tested case: whether it is classified right, and the λ that takes it in."""
        trial = evolve(self, scale=1.0)
        trial._outline(known, parts)
        winners, needed = trial._nearest_parts(tested.values)
        return np.array([trial._labels[winners] == tested.labels, needed])

    def _outline(self, training: Training, parts: int) -> None:
        self._embedding = Embedding.fit(training)
        self._usual_scale = np.ones(1)
        self._bases, centroids, labels, sizes, fences = [], [], [], [], []
        for label in np.unique(training.labels):
            vectors = self._embedding.filled(training.values[training.labels == label])
            for rows in clusters(vectors, min(parts, len(vectors) // 8)):
                fences.append(fence(vectors[rows]))
                points = drawn_in(vectors[rows], fences[-1])
                self._bases.append(background_base(points, self.start, self.max_points))
                centroids.append(vectors[rows].mean(axis=0))
                labels.append(label)
                sizes.append(len(rows))
        self._centroids, self._labels, self._sizes = np.array(centroids), np.array(labels), np.array(sizes)
        self._fences = np.array(fences)

    def learn(self, training: Training) -> bool:
        cases = list(zip(self._embedding.filled(training.values), training.labels, strict=True))
        # Only a fit can tell a stray case from the first of a new part.
        if any(self._is_far_out(vector, label) for vector, label in cases):
            return False
        for vector, label in cases:
            if label not in self._labels:
                self._bases.append(np.zeros((0, len(vector))))
                self._centroids = np.vstack([self._centroids, vector])
                self._labels, self._sizes = np.append(self._labels, label), np.append(self._sizes, 0)
                self._fences = np.append(self._fences, np.inf)
            part = self._own_part(vector, label)
            self._bases[part] = grown(self._bases[part], vector[None], self.start, self.max_points)
            self._sizes[part] += 1
            self._centroids[part] += (vector - self._centroids[part]) / self._sizes[part]
        return True

    def _own_part(self, vector: np.ndarray, label: int) -> int:
        """The part of this class whose centroid is nearest."""
        own = np.flatnonzero(self._labels == label)
        return int(own[squared_distances(vector[None], self._centroids[own]).argmin()])

    def _is_far_out(self, vector: np.ndarray, label: int) -> bool:
        if label not in self._labels:
            return False
        part = self._own_part(vector, label)
        return bool(np.linalg.norm(vector - self._centroids[part]) > self._fences[part])

    def _class_name(self, label: int) -> str:
        return caseless(self.names.label(label)) if self.names else str(label)

    def _scales(self) -> np.ndarray:
        """Each part's λ."""
        if not isinstance(self.scale, Mapping):
            return np.full(len(self._labels), self.scale or self._usual_scale[0])
        given = {caseless(str(name)): scale for name, scale in self.scale.items()}
        return np.array([given.get(self._class_name(label), self._usual_scale[0]) for label in self._labels])

    def _reaches(self, values: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """In batches: the rows, their vectors, and [query, part] the g of `reach`."""
        for start in range(0, len(values), 512):
            rows = slice(start, start + 512)
            vectors = self._embedding(values[rows])
            yield rows, vectors, reach(vectors, self._centroids, self._bases)

    def _nearest_parts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query the part of least g / λ, and its g."""
        winners, needed, scales = np.zeros(len(values), np.int64), np.zeros(len(values)), self._scales()
        for rows, vectors, g in self._reaches(values):
            # Where no scaling reaches the query, the nearest centroid is the best guess.
            unreached = 1e9 * (1 + squared_distances(vectors, self._centroids))
            winners[rows] = first_least(np.minimum(g / scales, unreached))
            needed[rows] = g[np.arange(len(g)), winners[rows]]
        return winners, needed.round(9)  # so that a case on the very edge is inside in any batch

    def classify(self, values: np.ndarray) -> Verdicts:
        parts, needed = self._nearest_parts(values)
        return Verdicts(self._labels[parts], needed > self._scales()[parts])

    def overlaps(self, values: np.ndarray) -> np.ndarray:
        spans, scales = np.zeros((len(values), 2), np.int64), self._scales()
        for rows, _, g in self._reaches(values):
            holds = g.round(9) <= scales
            spans[rows, 0] = np.where(holds, self._labels, self._labels.max()).min(axis=1)
            spans[rows, 1] = np.where(holds, self._labels, -1).max(axis=1)
        return spans

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        scales, entries = self._scales(), []
        for part, g in zip(*(array.tolist() for array in self._nearest_parts(values)), strict=True):
            label, scale = names.label(int(self._labels[part])), float(scales[part])
            if g > scale:
                zone = "outside"
                text = f"The problem lies outside every class, and may be a new one. The nearest is {label}."
            else:
                zone = "core" if g <= self.core else "edge"
                text = (
                    f"The problem lies in the {zone} of {label}: "
                    f"its base holds it from λ = {g:.2f}, within {scale:.2f}."
                )
            entries.append(
                {
                    "text": text,
                    "class": label,
                    "zone": zone,
                    "needed": g if g < np.inf else None,
                    "scale": scale,
                }
            )
        return entries

    def explain(self, names: Names) -> list[Evidence]:
        embedding, scales, entries = self._embedding, self._scales(), []
        for part in np.argsort(-self._sizes, kind="stable"):
            points, region = embedding.lower(self._bases[part]), {}
            shares = embedding.lower(self._centroids[part])
            for column, name in enumerate(names.attributes):
                own = np.flatnonzero(embedding.columns == column)
                if np.isnan(embedding.codes[own[0]]):
                    low, high = (
                        names.value(column, round(end, 9))
                        for end in np.sort(points[:, own[0]])[[0, -1]].tolist()
                    )
                    region[name] = f"{low} to {high}"
                else:
                    region[name] = "mostly " + names.value(column, embedding.codes[own[shares[own].argmax()]])
            label, size = names.label(int(self._labels[part])), int(self._sizes[part])
            spans = ", ".join(f"{name} {span}" for name, span in region.items())
            text = f"{label} ({size:,} cases, {len(points)} base points, λ = {scales[part]:.2f}): {spans}"
            entries.append({"text": text, "class": label, "cases": size, "region": region})
        return entries

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        axes, colours = pictures.plane(
            figure, training, names, pair, f"λ-bases (dashed: the core, λ = {self.core})"
        )
        flat = evolve(self)
        flat.names = names
        pictures.refitted(flat, training, pair)
        x, y, points = pictures.mesh(axes)
        g, scales = reach(flat._embedding(points), flat._centroids, flat._bases).clip(0, 1e3), flat._scales()
        for label in np.unique(flat._labels).tolist():
            own, colour = flat._labels == label, colours[label]
            least, scale = g[:, own].min(axis=1).reshape(x.shape), scales[own][0]
            axes.clabel(axes.contour(x, y, least, [scale], colors=[colour], linewidths=1.2), fmt="λ = %.2f")
            axes.contour(x, y, least, [self.core], colors=[colour], linewidths=0.8, linestyles="dashed")
            corners = flat._embedding.lower(
                np.concatenate([flat._bases[part] for part in np.flatnonzero(own)])
            )
            axes.scatter(*corners.T, s=60, facecolors="none", edgecolors=colour)

    def state(self) -> Arrays:
        own = {
            "centroids": self._centroids,
            "labels": self._labels,
            "sizes": self._sizes,
            "fences": self._fences,
            "scale": self._usual_scale,
        }
        bases = {
            "points": np.concatenate(self._bases),
            "ends": np.cumsum([len(base) for base in self._bases]),
        }
        return own | bases | prefixed("embedding", asdict(self._embedding))

    def restore(self, state: Arrays) -> None:
        self._embedding = Embedding(**within("embedding", state))
        self._bases = np.split(state["points"], state["ends"][:-1])
        self._centroids, self._labels, self._sizes = state["centroids"], state["labels"], state["sizes"]
        self._usual_scale, self._fences = state["scale"], state["fences"]
