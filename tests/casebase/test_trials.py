"""What the layers above use in place of the store: contents, verify, and trials on a fork."""

import numpy as np
import pytest

from casebase.base import CaseBase
from casebase.errors import InputError
from casebase.trials import hide, reveal

ROWS = [{"size": 1.5}, {"size": 2.5}, {"size": 3.5}]


@pytest.fixture
def stored(tmp_path):
    with CaseBase.create(tmp_path / "base", ROWS) as cases:
        yield cases


def test_contents_stay_as_they_were_when_taken(stored):
    before = stored.contents()
    with stored.transaction():
        stored.add({"size": 4.5})
        assert stored.contents().size == 4
    assert (before.size, stored.contents().size) == (3, 4)


def test_verify_reports_lesser_matters(stored):
    assert stored.verify() == stored.fork().verify() == []
    (stored.path / "journal.torn").write_text("half a record\n")
    (note,) = stored.verify()
    assert "journal.torn" in note


def test_hidden_cases_come_back_unchanged(stored):
    fork, ids = stored.fork(), np.array([1, 3])
    hide(fork, ids)
    assert (fork.ids(), fork.retired(), stored.ids()) == ([2], [], [1, 2, 3])
    assert fork.columns().problems(ids).values[:, 0].tolist() == [1.5, 3.5]
    reveal(fork, stored, ids)
    assert np.array_equal(fork.contents().fingerprints(), stored.contents().fingerprints())


def test_a_trial_refuses_a_base_with_a_folder(stored):
    with pytest.raises(InputError, match="fork"):
        hide(stored, np.array([1]))
    with pytest.raises(InputError, match="fork"):
        reveal(stored, stored.fork(), np.array([1]))
    assert stored.ids() == [1, 2, 3]
