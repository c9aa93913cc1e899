"""Draw what a retriever has learned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from casebase.base import PathName
from casebase.durable import replacing
from casebase.errors import InputError, require, unknown
from cbr.reasoner import Reasoner
from retrievers.classifier import Training

_FORMATS = (".png", ".svg", ".pdf")


def plot(reasoner: Reasoner, path: PathName | None = None, attributes: Sequence[str] = ()) -> Any:
    """A matplotlib figure, also saved if there is a path. By default it shows the two most telling numbers."""
    figure = require("matplotlib.figure", "plot").Figure(figsize=(8, 5.5), layout="constrained")
    with reasoner.cases.store.lock, require("matplotlib", "plot").rc_context({"text.parse_math": False}):
        solver = reasoner.solver()
        space, classifier = solver.space, getattr(solver.engine.retriever, "fitted", lambda: None)()
        if classifier is None:
            raise InputError(
                f"{reasoner.retriever_name} has learned nothing to draw from these cases", "retriever"
            )
        training, names = space.training(space.columns.ids()), space.names
        numbers = {
            name: place for place, name in enumerate(names.attributes) if not training.categorical[place]
        }
        for name in attributes:
            if space.columns.schema[name].name not in numbers:
                raise InputError(unknown("numeric attribute", name, numbers), name)
        chosen = [numbers[space.columns.schema[name].name] for name in attributes]
        classifier.draw(
            figure, training, names, tuple(chosen or _most_telling(training, list(numbers.values())))
        )
        if path is not None:
            _save(figure, Path(path))
    return figure


def _most_telling(training: Training, columns: list[int]) -> list[int]:
    """The number that best parts the classes, and the one that adds most to it."""
    values = training.values[:, columns]
    values = np.nan_to_num(values - np.nanmean(values, axis=0)) if len(columns) else values
    counts = np.maximum(np.bincount(training.labels), 1)
    means = np.array([np.bincount(training.labels, column) / counts for column in values.T]).reshape(
        len(columns), len(counts)
    )
    between = (means**2 @ counts) / np.maximum((values**2).sum(axis=0), 1e-300)
    if len(columns) < 2:
        return columns
    first = int(between.argmax())
    overlap = (values.T @ values[:, first]) ** 2 / np.maximum(
        (values**2).sum(axis=0) * (values[:, first] ** 2).sum(), 1e-300
    )
    gain = between * (1 - overlap)
    gain[first] = -1
    return [columns[first], columns[int(gain.argmax())]]


def _save(figure: Any, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: {unknown('format', path.suffix, _FORMATS)}")
    try:
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
