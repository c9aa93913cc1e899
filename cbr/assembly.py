"""A case base under one program's choices: the parts behind a reasoner, kept up to date."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from attrs import evolve

from casebase.base import CaseBase
from casebase.columns.matrix import Problems
from casebase.columns.mirror import Mirror
from casebase.schema.model import Model
from casebase.store.cache import Cache
from cbr.configuration import Choices, Configuration
from cbr.matches import Match, Matches, Problem
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import Request, parsed_problem, request_for, request_for_rows
from cbr.retrieve import as_retrieved, retrieve
from cbr.reuse.answers import Answers
from cbr.reuse.survey import KINDS
from cbr.reuse.terms import terms_of
from cbr.workspace import Workspace
from retrievers.cover import Cover


class Assembly:
    """Lends out the workspace for these ``cases`` and ``choices``, and runs retrieve and reuse in it.

    `Reasoner` is its public face. Evaluation, tuning, maintenance and the server work with it directly.
    ``is_trial`` says that its answers will be scored, and not read.
    """

    def __init__(self, cases: CaseBase, choices: Choices, is_trial: bool = False) -> None:
        self.cases, self.choices, self._is_trial = cases, choices, is_trial
        self._configuration = Configuration(cases.model, choices)

    def on(self, cases: CaseBase) -> Assembly:
        """The same choices for a trial on other ``cases``."""
        return Assembly(cases, self.choices, is_trial=True)

    def using(self, retriever: str) -> Assembly:
        """The same cases and choices, but with the ``retriever`` of this name as the model sets it up."""
        return Assembly(
            self.cases, evolve(self.choices, retriever=retriever, parameters=None), self._is_trial
        )

    @property
    def configuration(self) -> Configuration:
        """The steps under the current model."""
        return self.configured(self.cases.model)

    def workspace(self) -> AbstractContextManager[Workspace]:
        """A block with the workspace, up to date. It sees no further change until the block ends."""
        return self.cases.reading(self._workspace_on)

    def reenter(self) -> AbstractContextManager[Workspace]:
        """`workspace`, or the one that this thread is in. That is where a reuser's matches come from."""
        return self.cases.reading(self._workspace_on, stay=True)

    def prepare(self) -> None:
        """Load or build the index now, and leave it in the cache."""
        with self.workspace() as workspace:
            workspace.space.prepare()

    def learn(self) -> None:
        """`prepare`, and learn now all that reuse would learn at the first problems. It is cached too."""
        self.prepare()
        with self.workspace() as workspace:
            if workspace.schema.solution and workspace.schema.problem and workspace.columns.count:
                blend = self.configured(workspace.model).blend
                request = request_for_rows(workspace, workspace.columns.problems(np.zeros(0, np.int64)), None)
                experience = blend.experience_in(workspace)
                for kind in KINDS:
                    experience.lesson(kind, terms_of(request, experience.voters).k)

    def warm_up(self) -> None:
        """`learn`, and solve one case, which compiles the kernels."""
        self.learn()
        with self.workspace() as workspace:
            columns = workspace.columns
            self.solved(request_for_rows(workspace, columns.problems(columns.ids()[:1]), None))

    def save(self, workspace: Workspace, cache: Cache) -> None:
        """Put all that has been built and learned in a ``workspace`` in a ``cache``, for another process."""
        workspace.save(cache)
        self.configured(workspace.model).blend.experience_in(workspace).memory.copy_to(cache)

    def retrieve(self, problems: Sequence[Problem], options: Options) -> list[Matches]:
        """The matches of a few ``problems`` that share their ``options``."""
        with self.workspace() as workspace:
            request = _request(workspace, problems, options)
            return retrieve(request).remembered(request.problems())

    def reuse(self, problem: Problem, matches: Sequence[Match]) -> Proposal:
        """The proposal for one ``problem`` from ``matches`` that were retrieved before."""
        with self.workspace() as workspace:
            reuser = self.configured(workspace.model).reuser
            return reuser.reuse_many(as_retrieved(workspace, problem, matches))[0]

    def solve(self, problems: Sequence[Problem], options: Options) -> list[Proposal]:
        """The proposals for a few ``problems`` that share their ``options``."""
        with self.workspace() as workspace:
            return self.solved(_request(workspace, problems, options))

    def solved(self, request: Request) -> list[Proposal]:
        """Retrieve and reuse, for a ``request`` whose workspace is still lent out."""
        reuser = self.configured(request.workspace.model).reuser
        return reuser.reuse_many(retrieve(request, reuser.wider(request)))

    def answers(self, encoded: Problems, skipped: np.ndarray | None = None) -> Answers:
        """`solve` on arrays, for ``encoded`` problems. ``skipped`` has a case for each to leave out."""
        with self.workspace() as workspace:
            return self.answered(request_for_rows(workspace, encoded, skipped))

    def answered(self, request: Request) -> Answers:
        """`solved`, as arrays, for a ``request`` whose workspace is still lent out."""
        reuser = self.configured(request.workspace.model).reuser
        return reuser.answers(retrieve(request, reuser.wider(request)))

    def configured(self, model: Model) -> Configuration:
        """The steps under a ``model`` of these cases."""
        configuration = self._configuration
        if configuration.model is not model:
            configuration = self._configuration = Configuration(model, self.choices)
        return configuration

    def _workspace_on(self, mirror: Mirror) -> Workspace:
        model, kept = mirror.contents.model, mirror.derived_for(self)
        workspace = kept.value
        if workspace is not None and workspace.model is model and not workspace.behind:
            return workspace
        steps = self.configured(model)

        def caught_up(workspace: Workspace | None) -> Workspace:
            if workspace is None or workspace.model is not model:
                retriever, tolerance = steps.new_retriever(), steps.blend.tolerance
                if self._is_trial and type(retriever) is Cover:
                    retriever.waits = True
                workspace = Workspace(mirror, steps.settings, steps.similarity, retriever, tolerance, self)
            workspace.catch_up()
            return workspace

        return kept.update(caught_up)


def _request(workspace: Workspace, problems: Sequence[Problem], options: Options) -> Request:
    parsed = [parsed_problem(workspace.schema, problem) for problem in problems]
    return request_for(workspace, parsed, options.lasting())
