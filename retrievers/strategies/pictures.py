"""What the strategies' pictures share. The figure comes from the caller, so matplotlib is not imported."""

from typing import Any

import numpy as np
from attrs import evolve

from casebase.arrays import spread
from casebase.errors import InputError
from retrievers.strategies.classifier import Classifier
from retrievers.training import Names, Training

_DRAWN = 3000


def sample(training: Training, columns: tuple[int, ...]) -> Training:
    """Some of the cases that have all of these attributes, on those attributes alone."""
    chosen = list(columns)
    cases = training.take(spread(np.flatnonzero(~np.isnan(training.values[:, chosen]).any(axis=1)), _DRAWN))
    values = np.ascontiguousarray(cases.values[:, chosen])
    return evolve(cases, values=values, categorical=cases.categorical[chosen], weights=cases.weights[chosen])


def refitted[C: Classifier](classifier: C, training: Training, pair: tuple[int, ...]) -> C:
    """Fit on the plane. A slice or shadow of the full model would mislead, since its regions overlap there."""
    classifier.fit(sample(training, pair))
    return classifier


def palette(training: Training) -> dict[int, str]:
    """A matplotlib colour for each class that occurs. They repeat after ten."""
    return {label: f"C{place % 10}" for place, label in enumerate(np.unique(training.labels).tolist())}


def plane(
    figure: Any, training: Training, names: Names, pair: tuple[int, ...], title: str
) -> tuple[Any, dict[int, str]]:
    """Scatter the cases on two attributes. Returns the axes, and each class's colour."""
    cases = sample(training, pair)
    if len(pair) != 2 or not len(cases.ids):
        raise InputError("this picture needs cases with values for two numeric attributes")
    axes, colours = figure.add_subplot(), palette(training)
    for label in np.unique(cases.labels).tolist():
        axes.scatter(
            *cases.values[cases.labels == label].T,
            s=12,
            color=colours[label],
            label=names.label(label),
            zorder=3,
        )
    axes.set(xlabel=names.attributes[pair[0]], ylabel=names.attributes[pair[1]])
    axes.set_title(title + (",\nfitted on these two attributes" if len(names.attributes) > 2 else ""))
    if len(colours) <= 20:
        figure.legend(title=names.solution, loc="outside right upper", frameon=False)
    axes.margins(0.12)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    return axes, colours


def outline(axes: Any, points: np.ndarray, colour: str) -> None:
    """Draw the closed curve through ``points``, [point, x and y], and tint its inside."""
    axes.fill(*points.T, color=colour, alpha=0.1, linewidth=0)
    axes.plot(*points.T, color=colour, linewidth=0.7)


def mesh(axes: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid over the axes: its x, its y, and its points as rows."""
    x, y = np.meshgrid(*(np.linspace(low, high, 300) for low, high in (axes.get_xlim(), axes.get_ylim())))
    return x, y, np.column_stack([x.ravel(), y.ravel()])


def shade(axes: Any, classifier: Classifier, colours: dict[int, str]) -> None:
    """Tint the plane by verdict, and leave white where the classifier abstains."""
    x, y, points = mesh(axes)
    labels, abstained = classifier.classify(points)
    for label, colour in colours.items():
        region = ((labels == label) & ~abstained).reshape(x.shape)
        axes.contourf(x, y, region, levels=[0.5, 1.5], colors=[colour], alpha=0.15)
