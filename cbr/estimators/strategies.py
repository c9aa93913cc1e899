"""The strategies as scikit-learn classifiers. Each takes its strategy's parameters, and ``categorical``."""

import inspect
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cbr.estimators.chances import led_by
from cbr.estimators.reasoners import CbrClassifier
from retrievers.strategies.bpc.classifier import BasePoints
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.strategies.cloud.classifier import CloudRules
from retrievers.strategies.piecewise.classifier import Piecewise
from retrievers.strategies.route import CoverRoute
from retrievers.strategies.sr.classifier import SetRules
from retrievers.training import Names, Training


class _Judge:
    """The cases of a fit, and a reasoner on them. That is made only when it is first asked."""

    def __init__(self, numbers: np.ndarray, labels: np.ndarray, coded: list[int]) -> None:
        self._numbers, self._labels = numbers, labels
        self._types = {
            f"x{place}": "code" if place in coded else "number" for place in range(numbers.shape[1])
        }

    @cached_property
    def classifier(self) -> CbrClassifier:
        return CbrClassifier(types=self._types).fit(self._numbers, self._labels)


class StrategyClassifier(ClassifierMixin, BaseEstimator):
    """What the five classifiers share. Each one's docstring lists its parameters.

    Attributes:
        strategy: The class of the strategy that it fits.
        classes_: The classes that `fit` saw, sorted.
        model_: The fitted strategy. It knows a class by its position in ``classes_``.

    >>> model = CoverClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[1.5], [30]]).tolist(), model.abstains([[1.5], [30]]).tolist()
    (['low', 'high'], [False, True])
    """

    strategy: type[Classifier]

    def fit(self, X: Any, y: Any) -> StrategyClassifier:
        """Fit the strategy, and return this classifier.

        Args:
            X: An array or a frame, [case, attribute]. NaN is a missing value.
            y: Each case's class.
        """
        types = X.dtypes if hasattr(X, "iloc") else ()
        words = [place for place, dtype in enumerate(types) if getattr(dtype, "kind", "O") not in "iufb"]
        listed = () if self.categorical is None else self.categorical
        self._coded = sorted({*words, *listed})
        X, y = validate_data(self, X, y, dtype=None if self._coded else float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if self._coded:
            self._encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(
                X[:, self._coded]
            )
        self.model_ = self._new_model()
        numbers = self._numbers(X)
        self.model_.fit(Training.of(numbers, labels, np.isin(range(X.shape[1]), self._coded)))
        self._judge = _Judge(numbers, labels, self._coded)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The strategy's best guess at the class of each row of ``X``, also where it `abstains`."""
        labels = self._verdicts(X).labels
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[row of ``X``, class] the chances, as the most similar cases tell them. A strategy has none of its own.

        The class of `predict` comes first. Where the cases favour others, it is level with those.
        """
        numbers = self._checked(X)
        answers = self.model_.classify(numbers).labels % len(self.classes_)
        return led_by(self._judge.classifier.predict_proba(numbers), answers)

    def abstains(self, X: Any) -> np.ndarray:
        """For each row of ``X``, whether the strategy declines to stand by what `predict` gives."""
        return self._verdicts(X).abstained

    def _verdicts(self, X: Any) -> Verdicts:
        numbers = self._checked(X)
        return self.model_.classify(numbers)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(
            self, X, reset=False, dtype=None if self._coded else float, ensure_all_finite="allow-nan"
        )
        return self._numbers(X)

    def _numbers(self, X: np.ndarray) -> np.ndarray:
        if self._coded:
            X = X.astype(object)
            X[:, self._coded] = self._encoder.transform(X[:, self._coded])
        return np.array(X, float, order="C")

    def _new_model(self) -> Classifier:
        model = self.strategy(
            **{key: value for key, value in self.get_params().items() if key != "categorical"}
        )
        columns = [f"x{place}" for place in range(self.n_features_in_)]
        model.names = Names(
            columns, "y", lambda _, value: str(value), lambda label: str(self.classes_[label])
        )
        return model

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "model_" in state:
            state["model_"] = self.model_.state()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            self.model_ = self._new_model()
            self.model_.restore({name: np.array(array) for name, array in state["model_"].items()})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _docstring(strategy: Any) -> str:
    """The strategy's own up to its example, where its ``Args`` section ends, and then ``categorical``."""
    description = (inspect.getdoc(strategy) or "").partition(">>>")[0].rstrip()
    return (
        f"{description}\n"
        "    categorical: The positions of columns that hold codes. A frame's non-numeric columns need no listing.\n"
        "\nThis is the strategy as a scikit-learn classifier. `StrategyClassifier` has an example.\n"
    )


def _adapter(name: str, strategy: Any) -> Any:
    """scikit-learn wants each parameter in the constructor, stored unchecked."""
    defaults = {field.name: field.default for field in attrs.fields(strategy)} | {"categorical": None}
    fields = {key: attrs.field(default=default) for key, default in defaults.items()}
    body = {"strategy": strategy, "__doc__": _docstring(strategy), "__module__": __name__}
    return attrs.make_class(name, fields, (StrategyClassifier,), body, eq=False, repr=False)


CoverClassifier = _adapter("CoverClassifier", CoverRoute)
BpcClassifier = _adapter("BpcClassifier", BasePoints)
SrClassifier = _adapter("SrClassifier", SetRules)
CloudClassifier = _adapter("CloudClassifier", CloudRules)
PiecewiseClassifier = _adapter("PiecewiseClassifier", Piecewise)
