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
from retrievers.strategies.sr.induction import MAX_ORDER, ExactRules, Induction
from retrievers.training import Names, Training

_SWEEP_FROM = 4000  # cases


@kernel
def _first_rules(
    rules: ExactRules, gaps: np.ndarray, values: np.ndarray, firsts: np.ndarray, doubts: np.ndarray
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
    """Learn an ordered list of rules, each exact on the cases that the earlier ones leave. The first that fits decides.

    It abstains when none fits, or when an earlier rule for another class needs a value that the problem lacks.

    Args:
        min_support: The fewest cases behind a rule; 1 is the paper's method. By default the demand starts high
            and halves whenever no rule meets it, down to a floor chosen by validation.
        max_order: How many factors may be joined, and so the most conditions in a rule.
        max_candidates: How many joins of one order a round may try.

    >>> model = SetRules()
    >>> model.fit(Training.of([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]))
    >>> model.classify(np.array([[2.5], [8.5]]))
    Verdicts(labels=array([0, 1]), abstained=array([False, False]))
    """

    min_support: int | None = field(default=None, validator=number(1, whole=True, optional=True))
    max_order: int = field(default=MAX_ORDER, validator=number(1, MAX_ORDER, whole=True))
    max_candidates: int = field(default=60, validator=number(1, 100_000, whole=True))

    def fit(self, training: Training) -> None:
        if self.min_support:
            self._induce(training, [self.min_support])
        else:
            self._induce(training, _halving(len(training.ids), self._floor(training)))

    def _floor(self, training: Training) -> int:
        """The least support to accept: whichever of 8, 4, 2 and 1 does best on held-out cases."""
        if len(training.ids) > _SWEEP_FROM:
            return 4
        right = dict.fromkeys((8, 4, 2, 1), 0)  # a tie goes to the first
        for known, tested in training.folds(1500):
            trial = evolve(self)
            induction = Induction(known, self.max_order, self.max_candidates)
            for support in _halving(len(known.ids), 1):
                induction.run(support)
                if support in right:
                    trial._keep(induction, known)
                    right[support] += (trial.classify(tested.values).labels == tested.labels).sum()
        if not any(right.values()):
            return 1
        return max(right, key=lambda support: right[support])

    def _induce(self, training: Training, supports: list[int]) -> None:
        induction = Induction(training, self.max_order, self.max_candidates)
        sweeping = len(training.ids) > _SWEEP_FROM and not self.min_support
        for support in supports:
            if sweeping:
                induction.sweep(support)
            else:
                induction.run(support)
        self._keep(induction, training)

    def _keep(self, induction: Induction, training: Training) -> None:
        self.rules = induction.rules()
        left = induction.labels if len(induction.labels) else training.labels
        self._default = np.array([np.bincount(left).argmax()])
        self._gaps, self._categorical = np.isnan(training.values).any(axis=0), training.categorical

    def _match(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        firsts, doubts = np.full(len(values), -1), np.ones(len(values), bool)
        _first_rules(self.rules, self._gaps, np.ascontiguousarray(values), firsts, doubts)
        return firsts, doubts

    def classify(self, values: np.ndarray) -> Verdicts:
        firsts, doubts = self._match(values)
        return Verdicts(np.append(self.rules.labels, self._default)[firsts], doubts)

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
        opening = "else if" if number > 1 else "if"
        rule = f"{opening} {condition} then {names.solution} is {label}"
        text = f"Round {number}: {rule} ({counted(cases)})."
        return {"text": text, "round": number, "if": condition, "class": label, "cases": cases}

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
        }

    def restore(self, state: Arrays) -> None:
        self.rules = ExactRules(*(state[name] for name in ExactRules._fields))
        self._default, self._gaps, self._categorical = state["default"], state["gaps"], state["categorical"]


def _halving(cases: int, floor: int) -> list[int]:
    """Powers of two, from about a quarter of ``cases``, but at least 8, down to ``floor``."""
    return [1 << power for power in range(max((cases // 4).bit_length(), 4) - 1, floor.bit_length() - 2, -1)]
