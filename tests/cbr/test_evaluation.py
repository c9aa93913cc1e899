import numpy as np
import pytest
from sklearn import datasets, metrics, model_selection, neighbors, preprocessing

import cbr
from tests.shared_data import PENGUINS


def noise(count):
    random = np.random.default_rng(0)
    return [{"a": a, "b": b, "y": "pq"[int(c < 0.5)]} for a, b, c in random.random((count, 3)).tolist()]


def test_leave_one_out_equals_scikit_learns():
    x, y = datasets.load_breast_cancer(return_X_y=True)
    x, y = preprocessing.minmax_scale(x[:200, :6]), y[:200]
    model = neighbors.KNeighborsClassifier(5, metric="manhattan", weights=lambda distances: 1 - distances / 6)
    expected = model_selection.cross_val_predict(model, x, y, cv=model_selection.LeaveOneOut())
    rows = [dict(zip("abcdefy", [*row, label], strict=True)) for row, label in zip(x, y, strict=True)]
    scores = cbr.evaluate(cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"), reuse="vote")).main
    assert scores.accuracy == metrics.accuracy_score(y, expected)
    assert [[scores.confusion[a][b] for b in "01"] for a in "01"] == metrics.confusion_matrix(
        y, expected
    ).tolist()
    ours = [[scores.classes[label][key] for label in "01"] for key in ("precision", "recall", "f1", "cases")]
    assert np.allclose(ours, metrics.precision_recall_fscore_support(y, expected, average=None))


def test_errors_of_a_number_and_an_unseen_class_in_a_test_file():
    cases = cbr.CaseBase.in_memory([{"x": 1.5, "y": 10.5, "c": "a"}], solution=["y", "c"])
    report = cbr.evaluate(cases, test=[{"x": 1.5, "y": 13.5, "c": "new"}, {"x": 1.5, "y": 6.5, "c": "a"}])
    assert (report.mae, report.main.rmse) == pytest.approx((3.5, 12.5**0.5))
    assert report.scores["c"].confusion == {"a": {"a": 1}, "new": {"a": 1}}


@pytest.mark.parametrize(
    ("retriever", "method"),
    [("cover", "loo"), ("cover", "replay"), ("cover", "kfold"), ("cover-route", None), ("sr", None)],
)
def test_random_labels_cannot_be_predicted(retriever, method):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(noise(400), solution="y"), retriever, k=1)
    assert cbr.evaluate(reasoner, method).accuracy < 0.58


@pytest.mark.parametrize("adaptation", [{}, {"body_mass_g": cbr.Differences()}])
def test_a_left_out_cases_solution_does_not_reach_its_own_answer(adaptation):
    def own_answer(mass):
        cases = cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g")
        cases.update(7, {"body_mass_g": mass})
        reasoner, own = (
            cbr.Reasoner(cases, reuse=cbr.Blend(adaptation=adaptation)),
            np.array([7]),
        )
        answers = reasoner.assembly.answers(cases.columns().problems(own), own)
        return answers.values[0, 0], answers.confidence[0], answers.intervals[0, 0].tolist()

    assert own_answer(3000) == own_answer(90_000)


def test_a_strategy_is_not_left_one_out(penguins):
    with pytest.raises(cbr.InputError, match="use kfold"):
        cbr.evaluate(cbr.Reasoner(penguins, "sr"), "loo")


def test_a_replay_answers_each_case_from_those_before_it():
    rows = [{"x": x, "y": y} for x, y in [(0.5, "a"), (1, "a"), (9, "b"), (8, "b")]]
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"), measures={"x": cbr.Linear(20)}, k=1)
    report = cbr.evaluate(reasoner, "replay")
    assert [point["accuracy"] for point in report.curve] == [0, 1, 0, 1] and report.unanswered == 1


def test_evaluating_and_comparing_never_write(stored):
    def files():
        return {path: path.read_bytes() for path in stored.iterdir() if path.is_file()}

    before, cases = files(), cbr.CaseBase.open(stored)
    reports = cbr.compare(cases, folds=2, sample=100)
    assert {report.retriever for report in reports} >= {
        "cover",
        "cover-route",
        "bpc",
        "sr",
        "cloud",
        "piecewise",
    }
    assert all(report.tested == 100 and report.accuracy > 0.9 for report in reports)
    cases.close()
    assert files() == before
