"""Draw what a retriever has learned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from casebase.arrays import spread
from casebase.base import PathName
from casebase.durable import replacing
from casebase.errors import InputError, require, unknown
from casebase.keywords import checks_keywords
from cbr.reasoner import Reasoner
from retrievers.strategies.embedding import Embedding
from retrievers.training import Training

_FORMATS = (".png", ".svg", ".pdf")


@checks_keywords
def plot(reasoner: Reasoner, path: PathName | None = None, attributes: Sequence[str] = ()) -> Any:
    """A matplotlib figure of what a retriever has learned.

    Args:
        reasoner: Its retriever is the one drawn.
        path: A .png, .svg or .pdf file to save it in.
        attributes: The two numbers to draw it on. By default, the most telling.
    """
    figure = require("matplotlib.figure", "plot").Figure(figsize=(8, 5.5), layout="constrained")
    with (
        reasoner.workspace() as workspace,
        require("matplotlib", "plot").rc_context({"text.parse_math": False}),
    ):
        schema, fitted = workspace.schema, workspace.retriever.fitted()
        if fitted is None:
            name = workspace.retriever.name
            raise InputError(f"{name} has learned nothing to draw from these cases", "retriever")
        classifier, features = fitted
        training, names = features.training(), features.names
        numbers = {
            name: place for place, name in enumerate(names.attributes) if not training.categorical[place]
        }
        for name in attributes:
            if schema[name].name not in numbers:
                raise InputError(unknown("numeric attribute", name, numbers), name)
        chosen = [numbers[schema[name].name] for name in attributes]
        classifier.draw(
            figure, training, names, tuple(chosen or _most_telling(training, list(numbers.values())))
        )
        if path is not None:
            _save(figure, Path(path))
    return figure


def _most_telling(training: Training, columns: list[int]) -> list[int]:
    """The number that best parts the classes, and the one that adds most to it, judged by class centroids."""
    cases = training.take(spread(np.arange(len(training.ids)), 1000))
    classes, labels = np.unique(cases.labels, return_inverse=True)
    distances = {}
    for column in columns:
        values = Embedding.fit(one := Training.of(cases.values[:, [column]], labels)).filled(one.values)[:, 0]
        centroids = np.bincount(labels, values) / np.bincount(labels)
        distances[column] = (values[:, None] - centroids) ** 2
    chosen: list[int] = []
    total = np.zeros((len(labels), len(classes)))
    while distances and len(chosen) < 2:
        chosen.append(max(distances, key=lambda c: ((total + distances[c]).argmin(axis=1) == labels).sum()))
        total += distances.pop(chosen[-1])
    return chosen


def _save(figure: Any, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: {unknown('format', path.suffix, _FORMATS)}")
    try:
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
