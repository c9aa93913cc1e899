"""Learn rules, with support and confidence, from the table of each case's concepts."""

from typing import NamedTuple

import numpy as np

_STARTS = 6  # rules grow from each of this many most telling attributes, so that a partial query finds some
_SAMPLE = 4000


class Rules(NamedTuple):
    """A row for each rule: its conditions, its class, how many cases fit it, and the share of them in that class."""

    conditions: np.ndarray  # [rule, place] items, each a concept of an attribute; -1 where unused
    labels: np.ndarray
    supports: np.ndarray
    confidences: np.ndarray


def learn_rules(items: np.ndarray, labels: np.ndarray, max_conditions: int, min_support: int) -> Rules:
    """Grow rules. One that is not yet certain is extended by the attribute that best sorts its cases.

    Args:
        items: [case, attribute] its concept, numbered across attributes, or -1.
        labels: Each case's class.
        max_conditions: The longest rule.
        min_support: The fewest cases behind a rule.
    """
    classes, labels = np.unique(labels, return_inverse=True)
    found: dict[frozenset[int], tuple[list[int], int, int, float]] = {}

    def grow(rows: np.ndarray, conditions: list[int], column: int, confidence: float, longest: int) -> None:
        rows = rows[np.argsort(items[rows, column], kind="stable")]
        for own in np.split(rows, np.flatnonzero(np.diff(items[rows, column])) + 1):
            longer = [*conditions, int(items[own[0], column])]
            if longer[-1] < 0 or len(own) < min_support or frozenset(longer) in found:
                continue
            counts = np.bincount(labels[own])
            label, share = int(counts.argmax()), counts.max() / len(own)
            if share > confidence or share > 0.5:
                found[frozenset(longer)] = longer, label, len(own), share
            if share < 1 and len(longer) < longest and len(own) >= 2 * min_support:
                purities = _purities(items, labels, own)
                if purities.max() > -np.inf:
                    grow(own, longer, int(purities.argmax()), share, longest)

    everyone = np.arange(len(labels))
    ranked = np.argsort(-_purities(items, labels, everyone), kind="stable")
    for place, column in enumerate(ranked.tolist()):
        grow(everyone, [], column, 0.0, max_conditions if place < _STARTS else 1)
    rules = list(found.values())
    padded = [rule[0] + [-1] * (max_conditions - len(rule[0])) for rule in rules]
    conditions = np.array(padded, np.int64).reshape(-1, max_conditions)
    chosen = np.array([label for _, label, _, _ in rules], int)
    supports = np.array([support for _, _, support, _ in rules], int)
    shares = np.array([share for _, _, _, share in rules], float)
    return Rules(conditions, classes[chosen], supports, shares)


def _purities(items: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each attribute, how often two of these cases with the same concept have the same class."""
    rows = rows[:: len(rows) // _SAMPLE + 1]
    own, classes = items[rows], int(labels[rows].max()) + 1
    size = int(own.max()) + 2
    counts = np.bincount(
        ((own + 1) * classes + labels[rows, None]).ravel(), minlength=size * classes
    ).reshape(size, classes)
    totals = counts.sum(axis=1)
    agreement = (counts * (counts - 1)).sum(axis=1) / np.maximum(totals * (totals - 1), 1)
    agreement[0] = 0
    return np.where((own != own[0]).any(axis=0), agreement[own + 1].sum(axis=0), -np.inf)
