"""Why not another answer: the nearest case that has it, and the fewest changes toward that case which would give it."""

from typing import Any

import numpy as np
from attrs import frozen

from casebase.case import Case, to_json
from casebase.columns.matrix import Problems
from casebase.display import html_table
from casebase.lookup import cases_of
from cbr.assembly import Assembly
from cbr.dialogue.fewest import fewest
from cbr.dialogue.goals import Goal, any_other, toward, wanted_goal
from cbr.matches import Problem
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import parsed_problem, request_for, request_for_rows
from cbr.workspace import Workspace

_CANDIDATES = 6, 100  # the nearest cases that are tried, at first and then


@frozen(kw_only=True, repr=False)
class Contrast:
    """What would have to be otherwise for another answer.

    Attributes:
        problem: What was asked.
        case: The nearest case with the other solution whose values lead to it.
        similarity: That case's, to the problem.
        changes: By attribute, the case's value that the problem would need, or None for no value. Not one can be
            left out.
        proposal: What `Reasoner.solve` gives after them.
    """

    problem: Problem
    case: Case
    similarity: float
    changes: dict[str, Any]
    proposal: Proposal

    def to_json(self) -> dict[str, Any]:
        """The contrast as plain JSON data."""
        return {
            "id": self.case.id,
            "case": self.case.to_json(),
            "similarity": self.similarity,
            "changes": to_json(self.changes),
            "solution": to_json(self.proposal.solution or {}),
            "confidence": self.proposal.confidence,
        }

    def __repr__(self) -> str:
        return f"Contrast({self.proposal.solution} with {self.changes}, as in case {self.case.id})"

    def _repr_html_(self) -> str:
        rows = ([name, self.problem.get(name), value] for name, value in self.changes.items())
        return html_table(
            ["attribute", "is", "would be"], rows, f"{self.proposal.solution}, as in case {self.case.id}"
        )


def contrast(assembly: Assembly, problem: Problem, solution: Any, options: Options) -> Contrast | str:
    """`Reasoner.contrast`, for an ``assembly``. Where there is none, it gives the reason in words."""
    with assembly.workspace() as workspace:
        parsed = parsed_problem(workspace.schema, problem)
        if not workspace.schema.problem:
            return "There are no cases."
        return _Search(assembly, workspace, parsed, options.lasting()).run(solution)


def contrast_json(found: Contrast | str) -> dict[str, Any]:
    """What `contrast` has ``found``, as the command line and the server give it."""
    if isinstance(found, str):
        return {"contrast": None, "reason": found}
    return {"contrast": found.to_json(), "reason": None}


class _Search:
    """Tries changes to one ``parsed`` problem, as rows of cells."""

    def __init__(self, assembly: Assembly, workspace: Workspace, parsed: Problem, options: Options) -> None:
        schema = workspace.schema
        self._assembly, self._workspace, self._parsed, self._options = assembly, workspace, parsed, options
        self._solution = schema.position(schema.main_solution.name)
        self._query = request_for(workspace, [parsed], options).queries
        self._row = self._query.problems.values[0]
        self._may_change = np.zeros(len(self._row), bool)
        self._may_change[[schema.position(a.name) for a in schema.problem if not a.is_fixed]] = True

    def run(self, solution: Any) -> Contrast | str:
        workspace, answer = self._workspace, self._answers(self._row[None])
        if solution is None:
            goal = any_other(workspace, self._solution, answer[0, self._solution])
        else:
            goal = wanted_goal(workspace, solution)
        if _meets(goal, answer)[0]:
            return "That is the answer already."
        for k in _CANDIDATES:
            filters = (*self._query.conditions, *goal)
            query = self._query._replace(k=k, conditions=filters, min_similarity=0, local=True)
            hits = workspace.space.search(query)
            ids = hits.ids[0][hits.ids[0] > 0]
            if not len(ids):
                return "No case has such a solution."
            theirs = workspace.columns.values[ids]
            goals = [
                goal if solution is not None else toward(workspace, goal, row[self._solution])
                for row in theirs
            ]
            if found := self._first_that_leads_there(theirs, goals):
                place, changed = found
                made = self._fewest(theirs[place], changed, goals[place])
                return self._contrast(int(ids[place]), float(hits.similarities[0, place]), made)
            if len(ids) < k:
                break
        return "No change toward the cases with such a solution gives it."

    def _first_that_leads_there(self, theirs: np.ndarray, goals: list[Goal]) -> tuple[int, np.ndarray] | None:
        """The first of some cases whose values reach its goal, and the columns that change for it.

        Changing what the problem gives, toward any of them, comes before adding values or taking them away.
        """
        they_lack, we_lack = np.isnan(theirs), np.isnan(self._row)
        differing = self._may_change & (theirs != self._row) & ~(they_lack & we_lack)
        of_the_given = differing & ~they_lack & ~we_lack
        choices = [
            (place, changed[place]) for changed in (of_the_given, differing) for place in range(len(theirs))
        ]
        choices = [(place, changed) for place, changed in choices if changed.any()]
        if not choices:
            return None
        answers = self._answers(
            np.array([np.where(changed, theirs[place], self._row) for place, changed in choices])
        )
        for (place, changed), answer in zip(choices, answers, strict=True):
            if _meets(goals[place], answer[None])[0]:
                return place, np.flatnonzero(changed)
        return None

    def _fewest(self, theirs: np.ndarray, columns: np.ndarray, goal: Goal) -> np.ndarray:
        def reaches(choices: np.ndarray) -> np.ndarray:
            rows = np.tile(self._row, (len(choices), 1))
            rows[:, columns] = np.where(choices, theirs[columns], rows[:, columns])
            return _meets(goal, self._answers(rows))

        return columns[fewest(reaches, len(columns))]

    def _answers(self, rows: np.ndarray) -> np.ndarray:
        """The ``rows`` of problems, with their answers in the solutions' columns."""
        encoded = Problems(rows, self._query.problems.unseen)
        answers = self._assembly.answered(request_for_rows(self._workspace, encoded, None, self._options))
        solved = rows.copy()
        solved[:, self._workspace.schema.solution_positions] = answers.values
        return solved

    def _contrast(self, case_id: int, similarity: float, columns: np.ndarray) -> Contrast:
        workspace = self._workspace
        (case,) = cases_of(workspace.contents, case_id)
        changes = {name: case[name] for name in (workspace.schema.names[column] for column in columns)}
        (proposal,) = self._assembly.solved(
            request_for(workspace, [{**self._parsed, **changes}], self._options)
        )
        return Contrast(
            problem=self._parsed, case=case, similarity=similarity, changes=changes, proposal=proposal
        )


def _meets(goal: Goal, solved: np.ndarray) -> np.ndarray:
    return np.all([condition.holds(solved[:, condition.column]) for condition in goal], axis=0)
