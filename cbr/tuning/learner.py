"""One run of tuning on the cases that a reasoner sees."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from attrs import evolve

from casebase.arrays import spread
from casebase.columns.matrix import Columns
from casebase.schema.model import Model
from casebase.strays import usual_values
from cbr.assembly import Assembly
from cbr.configuration import Configuration
from cbr.evaluation.holdout import solved_ids
from cbr.likeness import Likeness, is_free_text
from cbr.reuse.experience import Experience
from cbr.reuse.number_decider import NumberDecider
from cbr.tuning.marks import Settings, untuned, with_tuned
from cbr.tuning.metric import Metric, Pairs, learn_metric
from retrievers.features import Features
from retrievers.measures import Equal, Linear, Table
from retrievers.queries import Queries
from retrievers.similarity import Local
from retrievers.space import Space

_CELLS, _CASES, _ROUNDS, _MAX_TABLE = 2_500_000, 5000, 2, 60


class Learner:
    """Learns a model from the cases of one ``assembly``, leaving alone what the user has set."""

    def __init__(self, assembly: Assembly) -> None:
        self._base = untuned(assembly.cases.model)
        self._choices = assembly.choices
        columns = assembly.cases.columns()
        parts = Configuration(self._base, self._choices).similarity.parts
        self._free = np.array([not self._pinned(part, weight=True) for part in parts])
        self._scalable = np.array([part.measure == Linear() and not self._pinned(part) for part in parts])
        self._base = with_tuned(self._base, _ranges_without_strays(columns, compress(parts, self._scalable)))
        current = assembly.configuration.similarity.parts
        self._base = with_tuned(self._base, _weights_of_texts(compress(current, self._free)))
        configuration = Configuration(self._base, self._choices)
        self._plain = Space(columns, configuration.similarity)
        self._parts = parts = configuration.similarity.parts
        self._classes = Features(self._plain).classes
        self._target = self._classes.column
        self._numeric = not columns.coded[self._target]
        self._likeness = Likeness(columns, self._target) if is_free_text(columns, self._target) else None
        decider = Experience(self._plain, configuration.blend).deciders[0] if self._numeric else None
        self._adjuster = decider if isinstance(decider, NumberDecider) else None
        self._solved = solved_ids(columns)
        self._ids = spread(self._solved, self._plain.affordable(min(_CASES, _CELLS // (24 * len(parts)))))
        self._candidates = int(
            min(np.clip(_CELLS // (len(self._ids) * len(parts)), 24, 96), columns.count - 1)
        )
        tables = {place: self._value_differences(part) for place, part in enumerate(parts)}
        self._tables = {place: table for place, table in tables.items() if table}

    def model(self) -> Model:
        """The model with everything that was learned."""
        count = len(self._parts)
        weights = np.array([part.weight for part in self._parts])
        metric = Metric(
            np.log(np.maximum(weights, 1e-9)),
            np.array([0.5 * (place in self._tables) for place in range(count)]),
            3.0,
        )
        space = self._plain
        for _ in range(_ROUNDS):
            pairs = self._pairs(space)
            if not len(pairs.usable):  # no solved case has a value to compare
                return self._base
            metric = learn_metric(pairs, metric, self._free, self._scalable)
            settings = self._attribute_settings(metric)
            similarity = Configuration(with_tuned(self._base, settings), self._choices).similarity
            space = Space(space.columns, similarity)
        return with_tuned(self._base, settings)

    def _pinned(self, part: Local, weight: bool = False) -> bool:
        name, settings = part.attribute.name, part.attribute.settings.keys()
        if weight:
            return "weight" in settings or name in (self._choices.weights or ())
        return bool(settings - {"weight", "missing"}) or name in (self._choices.measures or ())

    def _value_differences(self, part: Local) -> dict[str, dict[str, float]]:
        """For each pair of values, how differently the solution is spread among their cases, from 0 to 1."""
        if (
            part.measure != Equal()
            or not part.attribute.kind.categorical
            or self._pinned(part)
            or self._likeness
        ):
            return {}
        columns = self._plain.columns
        ids = self._solved[~np.isnan(columns.values[self._solved, part.column])]
        codes, rows = np.unique(columns.values[ids, part.column], return_inverse=True)
        _, labels = np.unique(self._classes.of(ids), return_inverse=True)
        if not 2 < len(codes) <= _MAX_TABLE:
            return {}
        counts = np.zeros((len(codes), labels.max() + 1))
        np.add.at(counts, (rows, labels), 1)
        counts += 2 * counts.sum(axis=0) / counts.sum()  # a rare value is drawn toward the usual spread
        shares = counts / counts.sum(axis=1, keepdims=True)
        shares = shares.cumsum(axis=1) if self._numeric else shares
        gaps = np.array([np.abs(shares - row).sum(axis=1) for row in shares])
        gaps /= gaps.max() or 1
        names = [str(columns.value(part.column, code)) for code in codes]
        order = np.argsort(names)
        names, gaps = sorted(names), gaps[order][:, order]
        return {
            a: dict(zip(names[i + 1 :], gaps[i, i + 1 :].tolist(), strict=True))
            for i, a in enumerate(names[:-1])
        }

    def _table(self, place: int, share: float) -> dict[str, dict[str, float]]:
        return {
            a: {b: round(share * (1 - gap), 2) for b, gap in row.items()}
            for a, row in self._tables[place].items()
        }

    def _pairs(self, space: Space) -> Pairs:
        queries = Queries(space.columns.problems(self._ids), self._candidates, skipped=self._ids, local=True)
        hits = space.neighbours(self._ids, self._candidates)
        values = space.columns.values[hits.ids, self._target]
        usable = ~np.isnan(values)
        rows = usable.any(axis=1)

        def losses(under: Space) -> np.ndarray:
            local = under.score(queries, hits.ids).local
            assert local is not None
            return np.nan_to_num(1 - local[rows].transpose(2, 0, 1).astype(np.float32, order="C"))

        parts = [
            evolve(p, measure=Table(self._table(i, 1))) if i in self._tables else p
            for i, p in enumerate(self._parts)
        ]
        tabled = (
            losses(Space(space.columns, evolve(self._plain.similarity, parts=tuple(parts))))
            if self._tables
            else None
        )
        outcomes = values == queries.problems.values[:, self._target, None]
        if self._likeness:
            outcomes = self._likeness.between(queries.problems.values[:, self._target], values)
        if self._adjuster:
            outcomes = np.nan_to_num(self._adjuster.misses(queries, hits.ids))
        scale = (np.abs(outcomes[:, :5].mean(axis=1)).mean() or 1) if self._numeric else 1
        alternatives = {place: tabled[place] for place in self._tables} if tabled is not None else {}
        return Pairs(
            losses(self._plain),
            alternatives,
            usable[rows],
            (outcomes[rows] / scale).clip(-1e6, 1e6).astype(np.float32),
            self._numeric,
        )

    def _attribute_settings(self, metric: Metric) -> dict[tuple[str, ...], Any]:
        weights, ranges = np.exp(metric.log_weights), self._plain.ranges()
        weights /= weights.mean() if self._free.all() else 1
        settings: dict[tuple[str, ...], Any] = {}
        for place, part in enumerate(self._parts):
            path, shape = ("attributes", part.attribute.name), float(metric.shapes[place])
            if self._free[place]:
                settings[*path, "weight"] = _rounded(weights[place])
            if place in self._tables and shape > 0.05:
                settings |= {(*path, "measure"): "table", (*path, "table"): self._table(place, shape)}
            elif self._scalable[place] and shape > 0.05 and ranges[part.column]:
                assert isinstance(part.measure, Linear)
                span = part.measure.range or ranges[part.column] / part.attribute.kind.unit
                settings[*path, "range"] = _rounded(span / np.exp(shape), 3)
        return settings


def _ranges_without_strays(columns: Columns, parts: Iterable[Local]) -> Settings:
    """Learning starts from these, since it cannot shrink a range that strays have stretched far enough."""
    ranges: dict[tuple[str, ...], float] = {}
    for part in parts:
        cells = columns.values[columns.ids(), part.column]
        if part.attribute.numeric and (usual := usual_values(cells)) is not None:
            ranges["attributes", part.attribute.name, "range"] = usual.range_for(part.attribute)
    return ranges


def _weights_of_texts(parts: Iterable[Local]) -> Settings:
    """Learning starts from these too, since the neighbours of a buried text would show nothing of it."""
    return {("attributes", p.attribute.name, "weight"): p.weight for p in parts if p.attribute.type == "text"}


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")
