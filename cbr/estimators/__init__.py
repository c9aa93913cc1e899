"""The whole reasoner, and each strategy, as scikit-learn estimators."""

from cbr.estimators.reasoners import CbrClassifier, CbrEstimator, CbrRegressor
from cbr.estimators.strategies import (
    BpcClassifier,
    CloudClassifier,
    CoverClassifier,
    PiecewiseClassifier,
    SrClassifier,
    StrategyClassifier,
)

__all__ = [
    "BpcClassifier",
    "CbrClassifier",
    "CbrEstimator",
    "CbrRegressor",
    "CloudClassifier",
    "CoverClassifier",
    "PiecewiseClassifier",
    "SrClassifier",
    "StrategyClassifier",
]
