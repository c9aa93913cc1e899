"""The whole reasoner as a scikit-learn classifier and regressor."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from attrs import evolve
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from casebase.base import CaseBase
from casebase.errors import InputError
from casebase.files.cells import factorize
from casebase.files.frames import from_frame, is_a_frame, widened
from casebase.files.raw import Raw
from casebase.intake import ModelSource, as_model
from casebase.schema.values import caseless
from cbr.estimators.chances import completed, led_by
from cbr.proposal import Proposal
from cbr.reasoner import Reasoner

_FEW = 20


class CbrEstimator(BaseEstimator):
    """What `CbrClassifier` and `CbrRegressor` share.

    They take a pandas or polars frame with any mix of types and with missing values, or an array, whose columns
    are named ``x0``, ``x1`` and so on.

    Args:
        k: How many cases vote. By default 32.
        retriever: As for `Reasoner`.
        reuse: As for `Reasoner`.
        weights: By column, its weight.
        measures: By column, its measure.
        types: By column, its type. By default it is inferred, as from a file.
        model: A model to start from, as for `CaseBase.create`.

    Attributes:
        reasoner_: The fitted `Reasoner`, which gives the reasons for an answer.
        solution_: The name of its solution attribute.
    """

    _solution_type: str

    def __init__(
        self,
        k: int | None = None,
        *,
        retriever: Any = None,
        reuse: Any = None,
        weights: Mapping[str, float] | None = None,
        measures: Mapping[str, Any] | None = None,
        types: Mapping[str, str] | None = None,
        model: ModelSource | None = None,
    ) -> None:
        self.k, self.retriever, self.reuse = k, retriever, reuse
        self.weights, self.measures, self.types, self.model = weights, measures, types, model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, reset: bool) -> Raw:
        if is_a_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if 0 in X.shape:
                raise InputError(f"expected a frame with rows and columns, got the shape {X.shape}")
            if hasattr(self, "feature_names_in_") and all(isinstance(name, str) for name in X.columns):
                return from_frame(X)
            raw = from_frame(X)
        else:
            array = validate_data(self, _kept_mixed(X), reset=reset, dtype=None, ensure_all_finite=False)
            cells = [widened(column) if array.dtype.kind in "iuf" else column.tolist() for column in array.T]
            raw = Raw([""] * len(cells), cells, len(array))
        # With no names on one side or the other, columns go by their position.
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(len(raw.names))])
        return evolve(
            raw, names=list(names), labelled=frozenset(names[raw.names.index(n)] for n in raw.labelled)
        )

    def _targets(self, y: Any, rows: int) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        if len(y) != rows:
            raise InputError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}")
        return np.asarray(y)

    def _store(self, problems: Raw, solutions: Any, is_first: bool) -> None:
        if is_first:
            self.solution_ = "target"
            while self.solution_ in map(caseless, problems.names):
                self.solution_ += "_"
        rows = evolve(
            problems, names=[*problems.names, self.solution_], columns=[*problems.columns, solutions]
        )
        rows = evolve(rows, may_join=False)  # each column stays a feature
        if not is_first:
            self.reasoner_.cases.add_many(rows, append=True)
            return
        start = as_model(self.model or {})
        types = {name: "category" for name in _few_labels(problems) if name not in start.schema}
        types |= {**(self.types or {}), self.solution_: self._solution_type}
        cases = CaseBase.in_memory(rows, solution=self.solution_, model=start, types=types)
        voters: dict[str, Any] = {} if self.k is None else {"k": self.k}
        self.reasoner_: Reasoner = Reasoner(
            cases, self.retriever, reuse=self.reuse, weights=self.weights, measures=self.measures, **voters
        )

    def _proposals(self, X: Any) -> list[Proposal]:
        check_is_fitted(self, "reasoner_")
        return list(self.reasoner_.iter_solve(self._columns(X, reset=False)))

    def _answer(self, proposal: Proposal) -> Any:
        return (proposal.solution or {}).get(self.solution_)


def _few_labels(problems: Raw) -> Iterator[str]:
    """The columns of a few short texts. As numbers or booleans, they would refuse another word in another fold."""
    for name, cells in zip(problems.names, problems.columns, strict=True):
        if not isinstance(cells, np.ndarray):
            levels = [level for level in factorize(cells).levels if level is not None]
            if 0 < len(levels) <= _FEW and all(
                isinstance(level, str) and level.isalnum() and level.isascii() for level in levels
            ):
                yield name


def _kept_mixed(X: Any) -> Any:
    """NumPy would turn all of a list's numbers, and its NaN, into text beside one word."""
    is_mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
    return np.array(X, object) if is_mixed else X


class CbrClassifier(ClassifierMixin, CbrEstimator):
    """Predicts a class as `Reasoner.solve` does. `CbrEstimator` has the parameters.

    Attributes:
        classes_: The classes, sorted.

    >>> model = CbrClassifier().fit([[1, "wet"], [2, "wet"], [8, "dry"], [9, None]], ["low", "low", "high", "high"])
    >>> model.predict([[1.5, None]]).tolist()
    ['low']
    """

    _solution_type = "category"

    def fit(self, X: Any, y: Any) -> Self:
        """Make a case base of the problems ``X`` with their classes ``y``, and return this classifier."""
        return self._learn(X, y, None, is_first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add the problems ``X`` with their classes ``y``. Those may be new, or be listed early in ``classes``."""
        return self._learn(X, y, classes, is_first=not hasattr(self, "reasoner_"))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of ``X``. For one that is like no case, it is the commonest."""
        places = self._places(self._proposals(X))
        return self.classes_[places]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[row of ``X``, class] the calibrated chances. For a row that is like no case, the classes' shares."""
        proposals = self._proposals(X)
        named = np.full((len(proposals), len(self.classes_)), np.nan)
        for row, proposal in enumerate(proposals):
            for solution, chance in proposal.alternatives:
                named[row, self._place_of[caseless(solution[self.solution_])]] = (
                    1 if chance is None else chance
                )
        if unanswered := [row for row, proposal in enumerate(proposals) if self._answer(proposal) is None]:
            named[unanswered] = self._shares()
        return led_by(completed(named), self._places(proposals))

    def _learn(self, X: Any, y: Any, classes: Any, is_first: bool) -> Self:
        problems = self._columns(X, reset=is_first)
        y = self._targets(y, problems.rows)
        check_classification_targets(y)
        known = unique_labels(
            y, *([] if classes is None else [classes]), *([] if is_first else [self.classes_])
        )
        names = _with_names({} if is_first else self._names, known.tolist())
        self._store(problems, [names[label] for label in y.tolist()], is_first)
        self._names: dict[Any, str] = names
        self.classes_: np.ndarray = known
        self._place_of = {caseless(names[label]): place for place, label in enumerate(known.tolist())}
        return self

    def _places(self, proposals: list[Proposal]) -> np.ndarray:
        answers = list(map(self._answer, proposals))
        usual = int(self._shares().argmax()) if None in answers else 0
        return np.array([usual if answer is None else self._place_of[caseless(answer)] for answer in answers])

    def _shares(self) -> np.ndarray:
        shares = np.zeros(len(self.classes_))
        with self.reasoner_.cases.mirror() as mirror:
            position = mirror.columns.schema.position(self.solution_)
            for key, count in zip(
                mirror.columns.vocabularies[position].keys, mirror.columns.counts(position), strict=True
            ):
                shares[self._place_of[key]] = count
        return shares / shares.sum()


def _with_names(names: Mapping[Any, str], labels: list[Any]) -> dict[Any, str]:
    """``names`` with one for each new label. Categories ignore letter case and cannot be blank, unlike labels."""
    named, taken = dict(names), {"", *map(caseless, names.values())}
    for label in labels:
        if label not in named:
            name = str(label)
            while caseless(name) in taken:
                name += "'"
            named[label] = name
            taken.add(caseless(name))
    return named


class CbrRegressor(RegressorMixin, CbrEstimator):
    """Predicts a number as `Reasoner.solve` does, rounded as the cases' are. `CbrEstimator` has the parameters.

    >>> CbrRegressor().fit([[1], [2], [3]], [10, 20, 30]).predict([[2]]).tolist()
    [20.0]
    """

    _solution_type = "number"

    def fit(self, X: Any, y: Any) -> Self:
        """Make a case base of the problems ``X`` with their numbers ``y``, and return this regressor."""
        return self._learn(X, y, is_first=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add the problems ``X`` with their numbers ``y``."""
        return self._learn(X, y, is_first=not hasattr(self, "reasoner_"))

    def predict(self, X: Any) -> np.ndarray:
        """The number for each row of ``X``. For one that is like no case, it is the median of all."""
        answers = np.array(list(map(self._answer, self._proposals(X))), float)
        if np.isnan(answers).any():
            with self.reasoner_.cases.mirror() as mirror:
                columns = mirror.columns
                stored = columns.values[columns.ids(), columns.schema.position(self.solution_)]
            answers[np.isnan(answers)] = np.nanmedian(stored)
        return answers

    def _learn(self, X: Any, y: Any, is_first: bool) -> Self:
        problems = self._columns(X, reset=is_first)
        self._store(problems, widened(self._targets(y, problems.rows)).astype(float), is_first)
        return self
