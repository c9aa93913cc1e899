"""All that the default reuse learns from one case base. Each part is learned when it is first needed."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import asdict
from attrs.filters import exclude

from casebase.store.cache import Arrays, Cache, prefixed, within
from cbr.likeness import is_free_text
from cbr.reuse.adaptation import Adapter
from cbr.reuse.ballots import Teller
from cbr.reuse.class_decider import ClassDecider, class_facts
from cbr.reuse.constraints import Limits, solution_column
from cbr.reuse.dials import Dials
from cbr.reuse.memory import Memory
from cbr.reuse.models import fitted_models
from cbr.reuse.novelty import Lookout, usual_distances
from cbr.reuse.number_decider import NumberDecider
from cbr.reuse.plausible import number_facts
from cbr.reuse.question import Taught
from cbr.reuse.settings import ReuseSettings
from cbr.reuse.standing import Standing
from cbr.reuse.survey import WHOLE, Sample, Survey, fold_of, surveyed
from cbr.reuse.text_decider import TextDecider
from cbr.reuse.trend.model import Trend
from cbr.reuse.trial import Trial
from cbr.reuse.voters import VOTERS
from retrievers.space import Space

_TRIED_KS = np.array([1, 2, 3, 5, 8, 12, 20, VOTERS, 64])  # any other k goes by the lesson of the nearest


class Lesson(NamedTuple):
    """What a trial showed, for one kind of problem and one number of voters.

    Attributes:
        farthest: Beyond this distance, a problem is novel.
        parts: For each solution attribute, what its decider was taught.
    """

    farthest: float
    parts: list[Taught]


class Experience:
    """What these ``settings`` learn from the cases of a ``space``. Making one checks them against the attributes.

    It starts from the ``cache``. With a fold as ``without``, it learns nothing from that fold's cases.

    Attributes:
        limits: The constraints.
        standing: What each case counts for.
        teller: Makes ballots.
        lookout: Finds strange values.
    """

    def __init__(
        self, space: Space, settings: ReuseSettings, cache: Cache | None = None, without: int | None = None
    ) -> None:
        self.space, self.settings, self._without = space, settings, without
        self._columns, self._cache, schema = space.columns, cache, space.columns.schema
        self._adaptation = {
            solution_column(schema, "adaptation", name, numeric=True): method
            for name, method in settings.adaptation.items()
        }
        self.limits, self.standing = Limits(space.columns, settings.constraints), Standing(space, settings)
        self.teller, self.lookout = Teller(space, self.standing, settings.learns), Lookout(space)
        self._lessons: dict[tuple[int, int], Lesson] = {}
        self._sampled: tuple[int, Sample] | None = None
        self._apart: dict[int, Experience] = {}

    def without(self, fold: int) -> Experience:
        """The same, with nothing learned from the cases of this ``fold``."""
        if fold not in self._apart:
            self._apart[fold] = Experience(self.space, self.settings, None, fold)
        return self._apart[fold]

    @cached_property
    def memory(self) -> Memory:
        """Where the learned arrays are kept."""
        # Rules, checks and the level apply after all that is learned.
        settings = asdict(self.settings, recurse=False, filter=exclude("rules", "checks", "level"))
        attributes = [(attribute.name, attribute.type, attribute.role) for attribute in self._columns.schema]
        stamp = [
            repr(self.space.similarity),
            [each.stamp for each in self.space.scorers()],
            attributes,
            repr(settings),
        ]
        return Memory(self._columns, self._cache, stamp)

    @cached_property
    def survey(self) -> Survey:
        """What the cases' problems are like."""
        arrays = self.memory.recall(
            "survey",
            lambda: surveyed(self._columns, self._sample.ids, self.teller.compared, self.standing.clock),
        )
        return Survey._make(arrays[name] for name in Survey._fields)

    @property
    def voters(self) -> int | None:
        """How many cases vote unless a k is given. None for a plain method, which goes by the usual k."""
        return VOTERS if self.settings.learns else None

    @cached_property
    def deciders(self) -> list[ClassDecider | NumberDecider]:
        """One for each solution attribute."""
        return [self._decider(column) for column in self._columns.schema.solution_positions]

    def lesson(self, kind: int, k: int) -> Lesson:
        """For problems of this ``kind`` with ``k`` voters. A ``k`` of 0 learns only what is novel."""
        lesson = self._lessons.get((kind, k))
        if lesson is None:
            tried = k and int(_TRIED_KS[np.abs(np.log(_TRIED_KS / k)).argmin()])
            arrays = self.memory.recall(f"lesson{kind}-{tried}", lambda: self._learned(kind, tried))
            self.memory.save()
            parts = [within(str(decider.column), arrays) for decider in (self.deciders if k else ())]
            usual, farthest = arrays["distances"].tolist()
            taught = [Taught(usual, Dials.from_array(part["dials"]), part) for part in parts]
            lesson = self._lessons[kind, k] = Lesson(farthest, taught)
        return lesson

    @property
    def _sample(self) -> Sample:
        """Of the cases as they are now, which may have changed since the last lesson."""
        revision = self._columns.feed.revision
        if self._sampled is None or self._sampled[0] != revision:
            usable = self.limits.usable(self.space)
            self._sampled = revision, Sample(self._columns, self.teller.compared, usable, self._without)
        return self._sampled[1]

    def _learned(self, kind: int, k: int) -> Arrays:
        trial, hits = Trial(self.space, self._sample, self.survey, self.teller, self.limits).run(kind, k or 1)
        learned = {"distances": usual_distances(hits, kind == WHOLE)}
        for decider in self.deciders if k else ():
            learned |= prefixed(str(decider.column), decider.learn(trial, learned["distances"][0]))
        return learned

    def _decider(self, column: int) -> ClassDecider | NumberDecider:
        arrays = self.memory.recall(f"solution{column}", lambda: self._facts(column))
        fitted = within("trend", arrays)
        trend = Trend(fitted) if fitted else None
        if self._columns.coded[column]:
            decider = TextDecider if "free text" in arrays else ClassDecider
            return decider(self.space, column, self.settings, trend, arrays)
        method = self._adaptation.get(column)
        adapter: Adapter | None = method and method.fit(self._teaching_space(), column)
        return NumberDecider(self.space, column, self.settings, trend, arrays, adapter)

    def _teaching_space(self) -> Space:
        ids = self._columns.ids()
        return self.space if self._without is None else self.space.subset(ids[fold_of(ids) != self._without])

    def _facts(self, column: int) -> Arrays:
        columns = self._columns
        points = columns.values[self._sample.ids]
        if columns.coded[column]:
            facts = class_facts(points[:, column])
        else:
            facts = number_facts(points[:, column], columns.schema.attributes[column])
        if not self.settings.learns or column in self._adaptation:
            return facts
        if is_free_text(columns, column):
            return facts | {"free text": np.ones(1)}
        return facts | fitted_models(self.space, column, self._sample.ids, self.survey, self.standing.clock)
