"""Measures for categories. A value that a measure does not list is similar only to itself."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from casebase.errors import ModelError, shown, unknown
from casebase.keywords import checks_keywords
from casebase.schema.types.base import LABELS
from casebase.schema.values import caseless
from casebase.settings import check_number, one_of
from retrievers.measures.base import Measure, Scorer, ValueMeasure


@checks_keywords
@frozen
class Equal(Measure):
    """1 for equal values, else 0."""


class _Listed(ValueMeasure):
    """A measure over the values that it lists."""

    families = (LABELS,)
    _places: dict[str, int]

    def row(self, place: int) -> np.ndarray:
        """The similarity of the listed value at ``place``, as the query, to every listed value."""
        raise NotImplementedError

    def knows(self, key: str) -> bool:
        return key in self._places

    def scorer(self) -> Scorer:
        return _ListedScorer(self)

    def _place(self, value: Any) -> int:
        return self._places.setdefault(caseless(str(value)), len(self._places))


class _ListedScorer(Scorer):
    def __init__(self, measure: _Listed) -> None:
        self._measure = measure
        self._places = np.zeros(0, np.int64)

    def extend(self, values: list[Any]) -> None:
        places = [self._measure._places.get(value, -1) for value in values]
        self._places = np.append(self._places, places).astype(np.int64)

    def scores(self, queries: list[Any]) -> np.ndarray:
        scores = np.zeros((len(queries), len(self._places)))
        for row, query in zip(scores, queries, strict=True):
            if self._measure.knows(query):
                row[:] = np.append(self._measure.row(self._measure._places[query]), 0)[self._places]
        return scores


@checks_keywords
@frozen
class Ordered(_Listed):
    """Linear in the steps between two values.

    Args:
        order: Two or more different values, from first to last.
        cyclic: Whether the last is next to the first.

    >>> Ordered(["low", "medium", "high"]).row(0).tolist()
    [1.0, 0.5, 0.0]
    """

    order: Sequence[Any]
    cyclic: bool = field(default=False, validator=one_of(True, False))
    _places: dict[str, int] = field(init=False, repr=False, eq=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        listed = isinstance(self.order, list | tuple) and len(self.order) > 1
        if not listed or [self._place(value) for value in self.order] != list(range(len(self.order))):
            raise ModelError(
                f"order: expected two or more different values, got {shown(self.order)}", "order"
            )

    def row(self, place: int) -> np.ndarray:
        size = len(self.order)
        steps = np.abs(np.arange(size) - place)
        if self.cyclic:
            return 1 - np.minimum(steps, size - steps) / (size // 2)
        return 1 - steps / (size - 1)


@checks_keywords
@frozen
class Table(_Listed):
    """Similarities that you give pair by pair. Equal values score 1 without an entry.

    Args:
        table: ``table[query][case]`` is the similarity, from 0 to 1.
        symmetric: Whether a pair given only one way round also holds the other way.
        default: The score of two listed values whose pair is left out.

    >>> import cbr
    >>> cases = cbr.CaseBase.in_memory([{"colour": "red"}, {"colour": "pink"}, {"colour": "blue"}])
    >>> reasoner = cbr.Reasoner(cases, measures={"colour": Table({"red": {"pink": 0.8}})})
    >>> [match.similarity for match in reasoner.retrieve({"colour": "red"})]
    [1.0, 0.8, 0.0]
    """

    table: Mapping[Any, Mapping[Any, float]]
    symmetric: bool = field(default=True, validator=one_of(True, False))
    default: float = 0.0
    _places: dict[str, int] = field(init=False, repr=False, eq=False, factory=dict)
    _pairs: dict[int, dict[int, float]] = field(init=False, repr=False, eq=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        check_number("default", self.default, 0, 1)
        if not isinstance(self.table, Mapping) or not all(
            isinstance(r, Mapping) for r in self.table.values()
        ):
            raise ModelError("table: expected rows such as red = { orange = 0.8 }", "table")
        for query, row in self.table.items():
            place = self._place(query)
            for case, score in row.items():
                check_number(f"table.{query}.{case}", score, 0, 1)
                self._pairs.setdefault(place, {})[self._place(case)] = score
                if self.symmetric:
                    self._pairs.setdefault(self._place(case), {}).setdefault(place, score)

    def row(self, place: int) -> np.ndarray:
        row, pairs = np.full(len(self._places), float(self.default)), self._pairs.get(place, {})
        row[list(pairs)] = list(pairs.values())
        return row


@checks_keywords
@frozen
class Taxonomy(_Listed):
    """Similarity by the deepest node that two values share.

    Args:
        tree: Each parent's children, as a list or a further tree. Several top nodes count as children of one
            unnamed root.
        method: ``wu-palmer`` is 2 depth(shared) / (depth(a) + depth(b)), where the root has depth 0.
            ``path`` is 1 - steps between the two / twice the tree's depth.
            ``node-weights`` is the shared node's weight, or else its nearest ancestor's, or 0.
        weights: For ``node-weights``, similarities by node.

    >>> import cbr
    >>> cases = cbr.CaseBase.in_memory([{"make": "audi"}, {"make": "bmw"}, {"make": "renault"}])
    >>> makes = Taxonomy({"german": ["audi", "bmw"], "french": ["renault"]})
    >>> [match.similarity for match in cbr.Reasoner(cases, measures={"make": makes}).retrieve({"make": "audi"})]
    [1.0, 0.5, 0.0]
    """

    tree: Mapping[Any, Any]
    method: str = field(default="wu-palmer", validator=one_of("wu-palmer", "path", "node-weights"))
    weights: Mapping[Any, float] = field(factory=dict)
    _places: dict[str, int] = field(init=False, repr=False, eq=False, factory=dict)
    _arrays: list[np.ndarray] = field(init=False, repr=False, eq=False, factory=list)

    def __attrs_post_init__(self) -> None:
        parents: dict[int, int] = {}
        self._read(self.tree, None, parents)
        paths = []
        for node, name in enumerate(self._places):
            path = [node]
            while path[-1] in parents:
                path.append(parents[path[-1]])
                if len(path) > 100:
                    raise ModelError(f"tree: {name!r} is its own ancestor, or over 100 levels deep", "tree")
            paths.append(path[::-1])
        if len({path[0] for path in paths}) > 1:
            paths = [[len(paths), *path] for path in paths]
        ancestors = np.full((len(paths), max(map(len, paths))), -1)
        for row, path in zip(ancestors, paths, strict=True):
            row[: len(path)] = path
        self._arrays.extend([ancestors, (ancestors >= 0).sum(axis=1) - 1, self._node_weights()])

    def _read(self, children: Any, parent: int | None, parents: dict[int, int]) -> None:
        if parent is None and not (isinstance(children, Mapping) and children):
            raise ModelError('tree: expected entries such as german = ["audi", "bmw"]', "tree")
        if isinstance(children, list | tuple):
            for child in children:
                self._read(child, parent, parents)
            return
        entries: Any = children.items() if isinstance(children, Mapping) else [(children, [])]
        for name, below in entries:
            node = self._place(name)
            if parent is not None and parents.setdefault(node, parent) != parent:
                raise ModelError(f"tree: {name!r} has two parents", "tree")
            self._read(below, node, parents)

    def _node_weights(self) -> np.ndarray:
        weights = np.full(len(self._places) + 1, np.nan)
        if not isinstance(self.weights, Mapping) or bool(self.weights) != (self.method == "node-weights"):
            raise ModelError('weights: expected a table of nodes, with method = "node-weights"', "weights")
        for name, weight in self.weights.items():
            if not self.knows(caseless(str(name))):
                raise ModelError(f"weights: {unknown('node', name, self._places)}", "weights")
            check_number(f"weights.{name}", weight, 0, 1)
            weights[self._place(name)] = weight
        return weights

    def row(self, place: int) -> np.ndarray:
        ancestors, depths, weights = self._arrays
        path = ancestors[place, : depths[place] + 1]
        shared = (ancestors[:, : len(path)] == path).sum(axis=1) - 1
        if self.method == "wu-palmer":
            return 2 * shared / np.maximum(depths + depths[place], 1)
        if self.method == "path":
            return 1 - (depths + depths[place] - 2 * shared) / max(2 * depths.max(), 1)
        inherited = [0.0]
        for weight in weights[path]:
            inherited.append(inherited[-1] if np.isnan(weight) else weight)
        return np.array(inherited[1:])[shared]
