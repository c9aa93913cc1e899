"""``cloud``: the strongest rule in words decides."""

from typing import Any

import numpy as np
from attrs import define, field

from casebase.errors import InputError
from casebase.settings import number, positive
from casebase.store.cache import Arrays
from retrievers.kernels.compiled import kernel
from retrievers.queries import Evidence
from retrievers.strategies.classifier import Classifier, Verdicts
from retrievers.strategies.cloud.clouds import Cloud, elastic_decision, soft_and
from retrievers.strategies.cloud.concepts import MAX_CONCEPTS, certainties, concept_names, concepts_of
from retrievers.strategies.cloud.rules import Rules, learn_rules
from retrievers.training import Names, Training

_MAX_VALUES = 200  # of one category that rules may name
_WEAKEST = 0.05  # below this soft-and, a rule does not apply
_SHARPNESS = 4  # how much more a rule's confidence counts than how well it fits


@kernel
def _strongest(conditions: np.ndarray, merits: np.ndarray, fits: np.ndarray, winners: np.ndarray) -> None:
    """Rules come in order of merit. ``fits`` is each item's own factor of the soft and, which is a product."""
    for row in range(len(fits)):
        best = 0.0
        for rule in range(len(merits)):
            if merits[rule] <= best:
                break
            fit = 1.0
            for place in range(conditions.shape[1]):
                fit *= fits[row, conditions[rule, place]]
            if fit >= _WEAKEST and fit * merits[rule] > best:
                best, winners[row] = fit * merits[rule], rule


@define(slots=False, eq=False)
class CloudRules(Classifier):
    """Learn rules in words, such as "if mass is high then species is Gentoo". The strongest that applies decides.

    Args:
        concepts: How many concepts, such as "low" and "high", a numeric attribute is promoted to; from 2 to 7.
        width: The entropy of the soft and. A wider one forgives a weak condition more.
        max_conditions: The most conditions in a rule.
        min_support: The fewest cases behind a rule. By default it grows with the number of cases.
        min_confidence: It abstains when the rule's confidence is below this, or no rule applies.
        seed: Answer with clouds sampled from this seed, instead of their expected curves.

    >>> model = CloudRules(concepts=2)
    >>> model.fit(Training.of([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]))
    >>> model.classify(np.array([[2.5], [8.5]]))
    Verdicts(labels=array([0, 1]), abstained=array([False, False]))
    """

    concepts: int = field(default=5, validator=number(2, MAX_CONCEPTS, whole=True))
    width: float = field(default=0.5, validator=positive)
    max_conditions: int = field(default=4, validator=number(1, 8, whole=True))
    min_support: int | None = field(default=None, validator=number(1, whole=True, optional=True))
    min_confidence: float = field(default=0.5, validator=number(0, 1))
    seed: int | None = field(default=None, validator=number(0, whole=True, optional=True))
    live_settings = ("width", "min_confidence", "seed")

    def fit(self, training: Training) -> None:
        training = training.canonical()
        rows = []  # an item is (attribute, Ex, En, He); for a category, Ex is the code and En is NaN
        for column, values in enumerate(training.values.T):
            known = values[~np.isnan(values)]
            if training.categorical[column]:
                codes, counts = np.unique(known, return_counts=True)
                rows += [
                    (column, code, np.nan, 0.0)
                    for code in codes[np.argsort(-counts, kind="stable")[:_MAX_VALUES]]
                ]
            elif len(known):
                rows += [(column, *concept) for concept in concepts_of(known, self.concepts)]
        self._items = np.array(rows, float).reshape(-1, 4)
        table = np.full(training.values.shape, -1)
        for column, first in zip(*np.unique(self._items[:, 0].astype(int), return_index=True), strict=True):
            graded = self._graded(column, training.values[:, column], None)
            table[:, column] = np.where(graded.max(axis=1) >= 0, first + graded.argmax(axis=1), -1)
        support = self.min_support or min(max(2, len(table) // 4000), max(len(table) // 4, 1))
        rules = learn_rules(table, training.labels, self.max_conditions, support)
        # Laplace's estimate, so that a rule of two cases does not outrank one of two hundred.
        merits = ((rules.confidences * rules.supports + 1) / (rules.supports + 3)) ** _SHARPNESS
        order = np.argsort(-merits, kind="stable")
        self.rules, self._merits = Rules(*(part[order] for part in rules)), merits[order]
        self._default = np.array([np.bincount(training.labels).argmax()])
        self._outcomes = _outcomes(training)

    def _clouds(self, column: int) -> list[Cloud]:
        return [Cloud(*item) for item in self._items[self._items[:, 0] == column, 1:].tolist()]

    def _graded(self, column: int, values: np.ndarray, random: Any) -> np.ndarray:
        """Each value's certainty in each of the attribute's concepts; -inf where a concept cannot apply."""
        clouds = self._clouds(column)
        if np.isnan(clouds[0].en):
            return np.where(values[:, None] == [cloud.ex for cloud in clouds], 1, -np.inf)
        return np.where(np.isnan(values)[:, None], -np.inf, certainties(clouds, values, random))

    def _decide(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, Verdicts]:
        """The strongest rules, their soft-and strengths, and the verdicts."""
        winners, strengths = np.full(len(values), -1), np.zeros(len(values))
        size = 2048 if self.seed is None else 1  # a query's draws must not depend on its place in a batch
        for start in range(0, len(values), size):
            part = slice(start, start + size)
            random = None if self.seed is None else np.random.default_rng(self.seed)
            graded = [
                self._graded(column, values[part, column], random)
                for column in np.unique(self._items[:, 0]).astype(int)
            ]
            fits = soft_and(np.hstack([*graded, np.ones((len(values[part]), 1))])[..., None], self.width)
            _strongest(self.rules.conditions, self._merits, fits, winners[part])
            if len(self._merits):
                factors = np.take_along_axis(fits, self.rules.conditions[winners[part]], axis=1)
                strengths[part] = factors.prod(axis=1)
        labels = np.append(self.rules.labels, self._default)[winners]
        if len(self._outcomes):
            self._decide_elastically(labels, np.flatnonzero(winners >= 0), strengths)
        abstained = np.append(self.rules.confidences, -1)[winners] < self.min_confidence
        return winners, strengths, Verdicts(labels, abstained)

    def _decide_elastically(self, labels: np.ndarray, rows: np.ndarray, strengths: np.ndarray) -> None:
        """For an ordered solution, move the ``labels`` of these ``rows`` to a neighbour where their rule is weak."""
        outcomes = [Cloud(*outcome) for outcome in self._outcomes[:, 1:].tolist()]
        lefts, rights = [None, *outcomes[:-1]], [*outcomes[1:], None]
        for row in rows:
            place = int(np.searchsorted(self._outcomes[:, 0], labels[row]))
            random = None if self.seed is None else np.random.default_rng(self.seed)
            step = elastic_decision(strengths[row], lefts[place], outcomes[place], rights[place], random)
            labels[row] = self._outcomes[place + step, 0]

    def classify(self, values: np.ndarray) -> Verdicts:
        return self._decide(values)[2]

    def _words(self, item: int, names: Names) -> str:
        column, ex, en, _ = self._items[item].tolist()
        own, value = np.flatnonzero(self._items[:, 0] == column), names.value(int(column), ex)
        return value if en != en else f"{concept_names(len(own))[item - own[0]]} (about {value})"

    def _entry(self, rule: int, names: Names) -> Evidence:
        items = [item for item in self.rules.conditions[rule].tolist() if item >= 0]
        conditions = {names.attributes[int(self._items[item, 0])]: self._words(item, names) for item in items}
        label, cases = names.label(int(self.rules.labels[rule])), int(self.rules.supports[rule])
        confidence = float(self.rules.confidences[rule])
        words = " and ".join(f"{name} is {concept}" for name, concept in conditions.items())
        text = f"If {words} then {names.solution} is {label} ({confidence:.0%} of {cases:,} cases)."
        return {"text": text, "if": conditions, "class": label, "cases": cases, "confidence": confidence}

    def evidence(self, values: np.ndarray, names: Names) -> list[Evidence]:
        winners, strengths, verdicts = self._decide(values)
        entries: list[Evidence] = []
        for rule, strength, label in zip(
            winners.tolist(), strengths.tolist(), verdicts.labels.tolist(), strict=True
        ):
            if rule < 0:
                entries.append({"text": "No rule applies."})
                continue
            entry = self._entry(rule, names) | {"soft_and": strength}
            entry["text"] += f" It applies with certainty {strength:.2f}"
            if label != int(self.rules.labels[rule]):
                entry["text"] += f", too weakly: the elastic decision gives {names.label(label)}"
            entry["text"] += "."
            entries.append(entry)
        return entries

    def explain(self, names: Names) -> list[Evidence]:
        return [self._entry(rule, names) for rule in range(len(self._merits))]

    def draw(self, figure: Any, training: Training, names: Names, pair: tuple[int, ...]) -> None:
        if not pair or not all(map(self._clouds, pair)):
            raise InputError("this picture needs numeric attributes that have values")
        random = np.random.default_rng(0)
        figure.suptitle("Concepts, as clouds with their drops")
        for axes, column in zip(figure.subplots(len(pair), squeeze=False)[:, 0], pair, strict=True):
            clouds = self._clouds(column)
            for cloud, name in zip(clouds, concept_names(len(clouds)), strict=True):
                axes.scatter(*cloud.forward(400, random), s=4, alpha=0.6, label=name)
            axes.set(xlabel=names.attributes[column], ylabel="certainty")
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, markerscale=3)

    def state(self) -> Arrays:
        own = {
            "items": self._items,
            "merits": self._merits,
            "default": self._default,
            "outcomes": self._outcomes,
        }
        return self.rules._asdict() | own

    def restore(self, state: Arrays) -> None:
        self.rules = Rules(*(state[name] for name in Rules._fields))
        self._items, self._merits = state["items"], state["merits"]
        self._default, self._outcomes = state["default"], state["outcomes"]


def _outcomes(training: Training) -> np.ndarray:
    """For an ordered solution, a row of (class, Ex, En, He) for each class in order."""
    if not training.ordered:
        return np.zeros((0, 4))
    rows = []
    for place, label in enumerate(np.unique(training.labels)):
        own = training.labels == label
        # Without numbers, a class is one step from the next, and the commoner one is a little wider.
        plain = Cloud(place, 0.3 + 0.05 * own.mean())
        rows.append((label, *(plain if training.targets is None else Cloud.backward(training.targets[own]))))
    return np.array(rows, float).reshape(-1, 4)
