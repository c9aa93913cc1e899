"""A batch's matches, each made only when it is asked for, from the cases as they were when it was solved."""

import numpy as np

from cbr.matches import Match, as_matches
from cbr.retrieve import Retrieved
from retrievers.queries import Hits


class LateMatches:
    """The matches that were ``retrieved``, by row."""

    def __init__(self, retrieved: Retrieved) -> None:
        workspace = retrieved.workspace
        self._hits = retrieved.with_local()
        self._contents, self._origin = workspace.contents, workspace.origin
        self._further, self._places = self._hits, dict[int, int]()

    def show_the_answers_class(self, retrieved: Retrieved, witnesses: np.ndarray) -> None:
        """Where no case that was ``retrieved`` has the class of the row's one of the ``witnesses``, add that one."""
        workspace, schema = retrieved.workspace, retrieved.workspace.schema
        if retrieved.handpicked or not schema.solution or schema.main_solution.numeric:
            return
        classes = workspace.columns.values[:, schema.solution_positions[0]]
        is_lacking = (classes[self._hits.ids] != classes[witnesses, None]).all(axis=1)
        rows = (is_lacking & (witnesses > 0)).nonzero()[0]
        if len(rows):
            queries = retrieved.request.queries.take(rows)._replace(local=True)
            self._further = workspace.space.score(queries, witnesses[rows, None])
            self._places = {row: place for place, row in enumerate(rows.tolist())}

    def all(self) -> list[list[Match]]:
        """Those of every row."""
        return [self._with_the_witness(row, found) for row, found in enumerate(self._made(self._hits))]

    def __getitem__(self, row: int) -> list[Match]:
        return self._with_the_witness(row, self._made(self._hits.take(np.s_[row : row + 1]))[0])

    def _with_the_witness(self, row: int, found: list[Match]) -> list[Match]:
        place = self._places.get(row)
        return found if place is None else found + self._made(self._further.take([place]))[0]

    def _made(self, hits: Hits) -> list[list[Match]]:
        return as_matches(hits, self._contents, self._origin)
