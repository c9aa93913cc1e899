import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from cbr import estimators
from tests.shared_data import PENGUINS

ALL = [getattr(estimators, f"{name}Classifier") for name in ("Cover", "Bpc", "Sr", "Cloud", "Piecewise")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ALL)
def test_it_passes_scikit_learns_checks(estimator):
    assert {result["status"] for result in check_estimator(estimator())} <= {"passed", "skipped"}


@pytest.mark.parametrize("estimator", ALL)
def test_it_takes_a_frame_with_words_and_gaps(estimator):
    frame = pd.read_csv(PENGUINS).sample(frac=1, random_state=0)
    assert cross_val_score(estimator(), frame.drop(columns="species"), frame["species"], cv=2).mean() > 0.9
