"""Take cases out of a fork and put them back, so that evaluation can answer them from the others.

Unlike `CaseBase.remove` and `CaseBase.restore`, these check nothing and leave no mark in a case's history.

>>> cases = CaseBase.in_memory([{"fever": 39.5}, {"fever": 36.8}, {"fever": 38.1}])
>>> fork = cases.fork()
>>> hide(fork, np.array([1, 3]))
>>> reveal(fork, cases, np.array([3]))
>>> fork.ids(), cases.ids()
([2, 3], [1, 2, 3])
"""

import numpy as np

from casebase.base import CaseBase
from casebase.errors import InputError
from casebase.store.documents import NOWHERE


def trial_copy(cases: CaseBase) -> CaseBase:
    """A fork of ``cases`` in which every cell keeps its meaning, however many cases go."""
    fork = cases.fork()
    fork.store.keeps_codes = True
    with (
        fork.mirror() as mirror
    ):  # it gets no texts of its own, so what it embeds may be kept for the original
        mirror.columns.shelf = fork.store.shelf = cases.store.shelf_for(mirror.contents)
    return fork


def hide(fork: CaseBase, ids: np.ndarray) -> None:
    """Take the cases with these ``ids`` out of ``fork``. Their rows stay in its columns, to serve as queries."""
    _require_no_folder(fork)
    fork.store.put(dict.fromkeys(ids.tolist(), NOWHERE))


def reveal(fork: CaseBase, original: CaseBase, ids: np.ndarray) -> None:
    """Put the cases with these ``ids`` back into ``fork``, as ``original`` has them now."""
    _require_no_folder(fork)
    contents = original.contents()
    fork.store.put({case_id: contents.entry(case_id) for case_id in ids.tolist()})


def _require_no_folder(fork: CaseBase) -> None:
    if fork.path is not None:
        raise InputError(f"a trial would change the cases in {fork.path}; run it on a fork()", "fork")
