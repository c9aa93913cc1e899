"""``sr``: the first rule that fits decides."""

from typing import Any

import numpy as np
from attrs import define, evolve, field

from casebase.errors import counted
from casebase.settings import number
from casebase.store.cache import Arrays
from retrievers.kernels.compiled import kernel
from retrievers.queries import Evidence
from retrievers.strategies import pictures
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.strategies.sr.induction import MAX_ORDER, Induction, Rules
from retrievers.training import Names, Training

_SIGNIFICANCES = (
    0.0,
    3.5,
)  # what a grown condition must gain: nothing, for exact rules, or more than noise gives
_VALIDATED = 4000  # with more cases than this, the demand is the higher one
_VALIDATED_WORK = 300_000  # cells times classes, over all folds: a table with many gets fewer folds
_LEAST_SHARE = 2 / 3  # of a rule's cases that must have its class, for the strategy to stand by it


@kernel
def _first_rules(
    rules: Rules, gaps: np.ndarray, values: np.ndarray, firsts: np.ndarray, doubts: np.ndarray
) -> None:
    """A rule on an attribute that no case lacks, but the query does, can be neither passed nor applied."""
    for row in range(len(values)):
        open_label = -1  # of such rules so far; -2 once they disagree
        for rule in range(len(rules.labels)):
            fits, unknown = True, False
            for place in range(MAX_ORDER):
                column = rules.columns[rule, place]
                if column < 0 or not fits:
                    break
                value, low = values[row, column], rules.lows[rule, place]
                if value != value:
                    unknown |= not gaps[column]
                    fits = low != low or not gaps[column]
                else:
                    fits = low <= value <= rules.highs[rule, place]
            if fits and not unknown:
                firsts[row], doubts[row] = rule, open_label != -1 and open_label != rules.labels[rule]
                break
            if fits:
                open_label = (
                    rules.labels[rule] if open_label == -1 or open_label == rules.labels[rule] else -2
                )


@define(slots=False, eq=False)
class SetRules(Classifier):
    """Learn an ordered list of rules, each from the cases that the earlier ones leave. The first that fits decides.

    It abstains when none fits, when over a third of that rule's cases are exceptions, or when an earlier rule for
    another class needs a value that the problem lacks.

    Args:
        min_support: Write only exact rules, each with this many cases; 1 is the paper's method. By default joins
            are grown a condition at a time, and may have exceptions if that does better in validation.
        max_order: How many factors may be joined, and so the most conditions in a rule.
        max_candidates: With ``min_support``, how many joins of one order a round may try.

    >>> model = SetRules()
    >>> model.fit(Training.of([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]))
    >>> model.classify(np.array([[2.5], [8.5]]))
    Verdicts(labels=array([0, 1]), abstained=array([False, False]))
    """

    min_support: int | None = field(default=None, validator=number(1, whole=True, optional=True))
    max_order: int = field(default=MAX_ORDER, validator=number(1, MAX_ORDER, whole=True))
    max_candidates: int = field(default=60, validator=number(1, 100_000, whole=True))

    def fit(self, training: Training) -> None:
        training = training.canonical()
        induction = Induction(training, self.max_order, self.max_candidates)
        if self.min_support:
            induction.run(self.min_support)
            self._keep(induction.rules(), training, induction.labels)
        else:
            induction.run_clear_factors()
            self._keep(induction.with_grown_joins(self._significance(training)), training, induction.labels)

    def _significance(self, training: Training) -> float:
        """The demand on a grown condition that does best on held-out cases. A tie goes to exact rules."""
        if len(training.ids) > _VALIDATED:
            return _SIGNIFICANCES[-1]
        trial, right = evolve(self), dict.fromkeys(_SIGNIFICANCES, 0)
        work = training.values.size * len(np.unique(training.labels))
        for known, tested in training.folds()[: max(_VALIDATED_WORK // work, 1)]:
            induction = Induction(known, self.max_order, self.max_candidates)
            induction.run_clear_factors()
            for significance in right:
                trial._keep(induction.with_grown_joins(significance), known, induction.labels)
                right[significance] += (trial.classify(tested.values).labels == tested.labels).sum()
        return max(right, key=lambda significance: right[significance])

    def _keep(self, rules: Rules, training: Training, left: np.ndarray) -> None:
        """``left`` has the classes of the cases that no exact round took. The commonest is the last guess."""
        self.rules = rules
        self._default = np.array([np.bincount(left if len(left) else training.labels).argmax()])
        self._gaps, self._categorical = np.isnan(training.values).any(axis=0), training.categorical
        self._greatest = np.fmax.reduce(training.values, axis=0)

    def _match(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query the first rule that fits, or -1, and whether an earlier one might have."""
        firsts, doubts = np.full(len(values), -1), np.ones(len(values), bool)
        _first_rules(self.rules, self._gaps, np.ascontiguousarray(values), firsts, doubts)
        # The closing rule has no condition, but it cannot speak for a category that no case had.
        tested = np.zeros(len(self._gaps) + 1, bool)
        tested[self.rules.columns] = True
        is_unseen = ((values < 0) | (values > self._greatest)) & self._categorical & tested[:-1]
        closing = np.flatnonzero(self.rules.columns[:, 0] < 0)
        if len(closing):
            firsts[(firsts == closing[0]) & is_unseen.any(axis=1)] = -1
        return firsts, doubts

    def classify(self, values: np.ndarray) -> Verdicts:
        rules, (firsts, doubts) = self.rules, self._match(values)
        is_weak = rules.supports - rules.exceptions < _LEAST_SHARE * rules.supports
        labels = np.append(rules.labels, self._default)[firsts]
        return Verdicts(labels, doubts | np.append(is_weak, True)[firsts])

    def _conditions(self, rule: int, names: Names) -> list[tuple[str, str, str]]:
        """Each as attribute, relation, value."""
        words = []
        for column, low, high in zip(*(part[rule].tolist() for part in self.rules[:3]), strict=True):
            if column < 0:
                break
            name = names.attributes[column]
            if low != low or self._categorical[column]:
                words.append((name, "is", names.value(column, low)))
            elif low == -np.inf and high == np.inf:
                words.append((name, "is", "given"))
            elif low == -np.inf:
                words.append((name, "≤", names.value(column, high)))
            elif high == np.inf:
                words.append((name, ">", names.value(column, low)))
            else:
                words.append(
                    (name, "is between", f"{names.value(column, low)} and {names.value(column, high)}")
                )
        return words

    def _entry(self, rules: list[int], names: Names) -> Evidence:
        """Rules of one round and class, as one."""
        options = [self._conditions(rule, names) for rule in rules]
        condition = " or ".join(" and ".join(map(" ".join, option)) for option in options)
        if len(options) > 1 and all(len(option) == 1 and option[0][1] == "is" for option in options):
            values = sorted((option[0][2] for option in options), key=lambda value: (len(value), value))
            condition = f"{options[0][0][0]} in {{{', '.join(values)}}}"
        label, cases = names.label(int(self.rules.labels[rules[0]])), int(self.rules.supports[rules].sum())
        number = int(self.rules.rounds[rules[0]]) + 1
        exceptions = int(self.rules.exceptions[rules].sum())
        if condition:
            opening = f"else if {condition} then" if number > 1 else f"if {condition} then"
        else:
            opening = "else" if number > 1 else "as a rule"
        behind = f"{cases - exceptions:,} of {counted(cases)}" if exceptions else counted(cases)
        return {
            "text": f"Round {number}: {opening} {names.solution} is {label} ({behind}).",
            "round": number,
            "if": condition,
            "class": label,
            "cases": cases,
            "exceptions": exceptions,
        }

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        entries = []
        for rule, doubt in zip(*(array.tolist() for array in self._match(values)), strict=True):
            entry = self._entry([rule], names) if rule >= 0 else {"text": "No rule fits."}
            if doubt and rule >= 0:
                entry["text"] += " An earlier rule needs a value that is not given."
            entries.append(entry)
        return entries

    def explain(self, names: Names) -> list[Evidence]:
        groups: dict[tuple[int, int], list[int]] = {}
        for rule, key in enumerate(zip(self.rules.rounds.tolist(), self.rules.labels.tolist(), strict=True)):
            groups.setdefault(key, []).append(rule)
        return [self._entry(rules, names) for rules in groups.values()]

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        axes, colours = pictures.plane(figure, training, names, pair, "Where the rules decide")
        pictures.shade(axes, pictures.refitted(evolve(self), training, pair), colours)

    def state(self) -> Arrays:
        return self.rules._asdict() | {
            "default": self._default,
            "gaps": self._gaps,
            "categorical": self._categorical,
            "greatest": self._greatest,
        }

    def restore(self, state: Arrays) -> None:
        self.rules = Rules(*(state[name] for name in Rules._fields))
        self._default, self._gaps, self._categorical = state["default"], state["gaps"], state["categorical"]
        self._greatest = state["greatest"]
