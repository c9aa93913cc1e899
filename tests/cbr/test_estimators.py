import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import cbr
from cbr import estimators
from cbr.estimators import CbrClassifier, CbrRegressor
from tests.shared_data import PENGUINS

STRATEGIES = [
    getattr(estimators, f"{name}Classifier") for name in ("Cover", "Bpc", "Sr", "Cloud", "Piecewise")
]


@pytest.fixture
def frame():
    return pd.read_csv(PENGUINS).sample(frac=1, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [*STRATEGIES, CbrClassifier, CbrRegressor])
def test_it_passes_scikit_learns_checks(estimator):
    assert {result["status"] for result in check_estimator(estimator())} <= {"passed", "skipped"}


@pytest.mark.parametrize("estimator", [*STRATEGIES, CbrClassifier])
def test_it_takes_a_frame_with_words_and_gaps(estimator, frame):
    x, y = frame.drop(columns="species"), frame["species"]
    assert cross_val_score(estimator(), x, y, cv=2).mean() > 0.9
    model = estimator().fit(x[:200], y[:200])
    chances = model.predict_proba(x[200:])
    assert log_loss(y[200:], chances) < 0.2
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(x[200:])).all()


def test_it_answers_as_the_reasoner_does():
    frame = pl.read_csv(PENGUINS).drop_nulls("body_mass_g").sample(fraction=1, shuffle=True, seed=0)
    for estimator, name in ((CbrClassifier, "species"), (CbrRegressor, "body_mass_g")):
        proposals = cbr.Reasoner(cbr.CaseBase.in_memory(frame[50:], solution=name)).solve_many(frame[:50])
        model = estimator().fit(frame[50:].drop(name), frame[50:][name])
        assert model.predict(frame[:50].drop(name)).tolist() == [each.solution[name] for each in proposals]


def test_it_works_in_a_pipeline_and_a_grid_search(frame):
    frame = frame.dropna(subset="body_mass_g")
    pipeline = make_pipeline(FunctionTransformer(lambda x: x.drop(columns="year")), CbrRegressor())
    search = GridSearchCV(pipeline, {"cbrregressor__k": [1, None]}, cv=2, error_score="raise")
    search.fit(frame.drop(columns="body_mass_g"), frame["body_mass_g"])
    assert search.best_params_ == {"cbrregressor__k": None} and search.best_score_ > 0.8


def test_partial_fit_adds_cases_and_classes():
    model = CbrClassifier().partial_fit([[1.0], [2.0]], ["a", "A"])
    model.partial_fit([[9.0]], [""])
    assert model.predict([[1], [2], [9]]).tolist() == ["a", "A", ""] and len(model.reasoner_.cases) == 3
    assert CbrRegressor().partial_fit([[1.0]], [5]).partial_fit([[9.0]], [50]).predict([[9]]) == [50]


def test_a_row_like_no_case_gets_the_usual_answer():
    x = pd.DataFrame({"part": ["pump", "fan", "belt", "hose"], "new": ["yes", "no", "yes", "no"]})
    asked = pd.DataFrame({"part": ["zzz", None], "new": ["unsure", None]})
    chances = CbrClassifier().fit(x, [0, 1, 1, 1]).predict_proba(asked)
    assert np.allclose(chances, [[0.25, 0.75]] * 2)
    assert CbrRegressor().fit(x, [1, 2, 4, 90]).predict(asked).tolist() == [3, 3]


def test_each_column_stays_a_feature():
    x = np.array([["ann", "bo"], ["bo", "ann"], ["bo", "cy"], ["cy", "bo"]], object)
    assert CbrClassifier().fit(x, [0, 1, 0, 1]).predict(x).tolist() == [0, 1, 0, 1]
