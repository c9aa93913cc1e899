"""``cover-route``: the covering network as a strategy, with its reasons in words and its picture."""

from typing import Any

import numpy as np
from attrs import define, evolve, field

from casebase.errors import counted
from casebase.settings import number
from retrievers.network.covering import POINT
from retrievers.network.network import CoveringNetwork
from retrievers.queries import Evidence
from retrievers.strategies import pictures
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.training import Names, Training


@define(slots=False, eq=False)
class CoverRoute(CoveringNetwork, Classifier):
    """Classify a problem by the cover that holds it. A cover is a ball around cases of one class.

    When no cover holds a problem it abstains, and its guess is the class of the nearby covers.

    Args:
        rivals: Which cases of other classes bound a cover: ``"all"``, or those still ``"uncovered"``.
        probes: Where a vector leads the similarity, `NearestCovers` takes its place, and reads this many covers.

    >>> model = CoverRoute()
    >>> model.fit(Training.of([[1], [2], [8], [9]], [0, 0, 1, 1]))
    >>> model.classify(np.array([[1.5], [30.0]]))
    Verdicts(labels=array([0, 1]), abstained=array([False,  True]))
    """

    probes: int = field(default=64, validator=number(1, whole=True))
    routes_unsure = True

    def fit(self, training: Training) -> None:
        # The build breaks ties by id. So it runs on ids that owe nothing to row order, and then takes the real ones.
        training, places = training.canonical(), np.arange(1, len(training.ids) + 1)
        super().fit(evolve(training, ids=places))
        owners = self.owners[places]
        self.place(training)
        self.owners = np.zeros(len(self._cases.values), np.int64)
        self.owners[training.ids] = owners

    def classify(self, values: np.ndarray) -> Verdicts:
        covers, fires = self.route(values)
        return Verdicts(np.where(covers > 0, self.covers.labels[covers], -1), ~fires)

    def describe(self, cover: int, size: int, names: Names, opening: str) -> Evidence:
        """Put one cover into words.

        Args:
            cover: Its number.
            size: How many cases to count for it.
            names: The user's words for the classes.
            opening: The words before "12 cases, all ...".
        """
        label = names.label(self.covers.labels.item(cover))
        return {
            "text": f"{opening} {counted(size)}, all {label}.",
            "cover": cover,
            "class": label,
            "cases": size,
        }

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        covers, fires = self.route(values)
        partial = np.isnan(values).any(axis=1)
        entries = []
        for cover, fired, is_partial in zip(covers.tolist(), fires.tolist(), partial.tolist(), strict=True):
            if not fired:
                where = "No cover holds the problem. It is near"
            elif is_partial:
                where = "As far as it is given, the problem lies in"
            else:
                where = "The problem lies in"
            opening = f"{where} cover {cover}, which holds"
            entries.append(self.describe(cover, self.covers.sizes.item(cover), names, opening))
        return entries

    def explain(self, names: Names) -> list[Evidence]:
        covers = self.covers.in_order()
        covers = covers[np.argsort(-self.covers.sizes[covers], kind="stable")]
        entries = []
        for cover, point in zip(
            covers.tolist(), self.lift.lower(self.covers.centres.values[covers]).tolist(), strict=True
        ):
            centre = {
                name: names.value(column, point[column]) for column, name in enumerate(names.attributes)
            }
            entry = self.describe(cover, self.covers.sizes.item(cover), names, "")
            around = ", ".join(f"{name} {value}" for name, value in centre.items())
            radius = float(np.sqrt(self.covers.squared_radii[cover]))
            text = f"Cover {cover}: {entry['class']} ({counted(entry['cases'])}) within {radius:.3g} ranges of {around}"
            entries.append(entry | {"text": text, "centre": centre, "radius": radius})
        return entries

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        axes, colours = pictures.plane(figure, training, names, pair, "Covers")
        flat = pictures.refitted(CoverRoute(self.rivals), training, pair)
        covers = np.argsort(-flat.covers.sizes, kind="stable")[: min(flat.covers.count, 400)]
        turn = np.linspace(0, 2 * np.pi, 90)
        for cover, centre in zip(covers, flat.lift.lower(flat.covers.centres.values[covers]), strict=True):
            reach = np.sqrt(flat.covers.squared_radii[cover]) / flat.lift.scale
            outline = centre + reach * np.column_stack([np.cos(turn), np.sin(turn)])
            for _ in range(3):  # a cap is a little narrower than the circle of its radius
                found = flat.lift.squared_distances(flat.lift(outline), flat.covers.centres.values[cover])
                outline = centre + (outline - centre) * np.sqrt(
                    flat.covers.squared_radii[cover] / (found[:, None] + POINT)
                )
            pictures.outline(axes, outline, colours[flat.covers.labels[cover]])
