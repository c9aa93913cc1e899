"""Tune a model, and judge the result on cases that the tuning never saw."""

import difflib
from typing import Any

from attrs import field, frozen

from casebase.base import CaseBase
from casebase.errors import InputError, StoreError
from casebase.keywords import checks_keywords
from casebase.progress import report_progress
from casebase.schema.model import Model
from cbr.assembly import Assembly
from cbr.evaluation.holdout import before_and_after, on_copy, solved_ids, trial_folds
from cbr.evaluation.report import Report
from cbr.reasoner import Reasoner, assembly_of
from cbr.tuning.learner import Learner

_LEAST_CASES = 20


@frozen
class Tuning:
    """The held-out scores ``before`` and ``after``.

    ``model`` is the tuned model, or the present one if tuning found no gain.
    """

    before: Report
    after: Report
    model: Model = field(repr=False)
    _original: Model = field(repr=False)
    _cases: CaseBase = field(repr=False)

    @property
    def improved(self) -> bool:
        """Whether there is a model worth applying."""
        return self.model != self._original

    @property
    def changes(self) -> list[str]:
        """The model file's changed lines, as a diff."""
        old, new = self._original.text.splitlines(), self.model.text.splitlines()
        return [
            line
            for line in difflib.unified_diff(old, new, lineterm="", n=2)
            if not line.startswith(("---", "+++", "@@"))
        ]

    def apply(self) -> bool:
        """Write the tuned model. False if there is none."""
        with self._cases.transaction():
            if self._cases.model != self._original:
                raise StoreError("the model was changed while it was being tuned; tune it again")
            self._cases.set_model(self.model)
        return self.improved

    def to_json(self) -> dict[str, Any]:
        """The result as plain JSON data."""
        return {
            "before": self.before.to_json(),
            "after": self.after.to_json(),
            "improved": self.improved,
            "model": self.model.text,
        }


@checks_keywords
def tune(subject: Reasoner | CaseBase, *, apply: bool = False) -> Tuning:
    """Learn weights, value-difference tables and ranges for the first solution attribute.

    ``subject`` is a reasoner or a case base. With ``apply``, a model that gains is written at once.
    """
    cases, assembly = assembly_of(subject).cases, on_copy(subject)
    original, columns = assembly.cases.model, assembly.cases.columns()
    solved_ids(columns, _LEAST_CASES)
    if not original.schema.problem:
        raise InputError("there is no problem attribute to tune")
    models: list[Model] = []
    runs = len(trial_folds(columns)) + 1

    def learn(trial: Assembly) -> None:
        report_progress("Tuning", len(models), runs)
        models.append(Learner(trial).model())
        trial.cases.set_model(models[-1])

    before, after = before_and_after(assembly, learn)
    model = original
    if after.main.merit > before.main.merit:
        if runs > 2:  # a small base cannot spare the held-out cases
            learn(assembly)
        model = models[-1]
    report_progress("Tuning", runs, runs)
    tuning = Tuning(before, after, model, original, cases)
    if apply:
        tuning.apply()
    return tuning
