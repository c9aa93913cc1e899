"""The 4R cycle: retrieve, reuse, revise, retain."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Unpack

from casebase.base import CaseBase
from casebase.columns.conditions import Where
from casebase.errors import InputError, shown
from casebase.keywords import checks_keywords
from casebase.store.cache import Cache
from casebase.undoing import Retention
from cbr.assembly import Assembly
from cbr.batches import Partitioned
from cbr.configuration import Choices, step
from cbr.dialogue.asking import next_turn
from cbr.dialogue.choosing import SURE
from cbr.dialogue.contrast import Contrast, contrast
from cbr.dialogue.question import Members, Question, Said
from cbr.keeping import directed
from cbr.matches import Batch, Match, Matches, Problem
from cbr.options import BatchKeywords, Options, RetrieveKeywords, Weights
from cbr.proposal import Proposal, Revision
from cbr.retain import Retainer, retain
from cbr.reuse.protocol import Reused, Reuser
from cbr.revise import Accept, Reviser, Verdict, as_revision, revision
from cbr.tables import Proposals
from cbr.workspace import Workspace
from retrievers.protocol import Retriever
from retrievers.queries import Evidence
from retrievers.strategies.classifier import Classifier


class Reasoner:
    """Answers problems from a case base, and sees every change to it at the next query.

    Whatever is given here goes before ``model.toml``. It can be pickled, with its case base, for worker processes.

    Args:
        cases: The case base.
        retriever: A name such as ``"cover"`` or ``"sr"``, a `Retriever`, or a `Classifier`.
        reuse: A `Reuser`, a function like its method, or the name of one of `Blend`'s methods.
        revise: A `Reviser`, or a function like its method. By default a proposal is accepted.
        retain: A `Retainer`, a function like its method, or the name of a policy.
        parameters: The keys of a retriever that is given by name.
        measures: By attribute, a measure, its name, or a function ``(query, case)``.
        weights: By attribute, its weight.
        retrieve: The keys of ``[retrieve]``: ``k``, ``aggregation``, ``min_similarity``, ``diversity``,
            ``rerank`` and ``pool``.

    >>> rows = [{"fever": 39.5, "illness": "flu"}, {"fever": 36.8, "illness": "none"}]
    >>> reasoner = Reasoner(CaseBase.in_memory(rows, solution="illness"))
    >>> proposal = reasoner.solve({"fever": 39})
    >>> proposal.solution
    {'illness': 'flu'}
    >>> reasoner.retain(reasoner.revise(proposal, {"illness": "cold"}))
    3
    """

    @checks_keywords
    def __init__(
        self,
        cases: CaseBase,
        retriever: str | Retriever | Classifier | None = None,
        *,
        reuse: str | Reuser | Callable[[Problem, list[Match]], Reused] | None = None,
        revise: Reviser | Callable[[Proposal], Verdict] | None = None,
        retain: str | Retainer[Reasoner] | Callable[[Revision, Reasoner], int | None] | None = None,
        parameters: Mapping[str, Any] | None = None,
        measures: Mapping[str, Any] | None = None,
        weights: Weights = None,
        **retrieve: Unpack[RetrieveKeywords],
    ) -> None:
        if not isinstance(cases, CaseBase):
            raise InputError(
                f"expected a CaseBase, got {shown(cases)}; see CaseBase.open and in_memory", "cases"
            )
        choices = Choices(
            retriever=retriever,
            parameters=parameters,
            reuse=reuse,
            retain=retain,
            measures=measures,
            weights=weights,
            retrieve=retrieve,
        )
        self.cases, self.assembly = cases, Assembly(cases, choices)
        self._revise = step(Accept() if revise is None else revise, "revise")

    def __repr__(self) -> str:
        return f"Reasoner({self.cases!r}, {self.assembly.configuration.retriever_name!r})"

    def __getstate__(self) -> dict[str, Any]:
        learned = Cache()
        if not self.cases.path:  # a folder has its own cache
            with self.workspace() as workspace:
                self.assembly.save(workspace, learned)
        return self.__dict__ | {"assembly": (self.assembly.choices, learned)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cases, (choices, learned) = state["cases"], state["assembly"]
        if not cases.path:
            with cases.mirror() as mirror:
                mirror.cache.take_from(learned)
        self.__dict__ |= state | {"assembly": Assembly(cases, choices)}

    @checks_keywords
    def retrieve(
        self,
        problem: Problem,
        k: int | None = None,
        *,
        weights: Weights = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> Matches:
        """The most similar cases, best first. Ties go to the lowest id.

        Args:
            problem: Values by attribute name. Cases are compared on just those.
            k: How many cases. This and the rest default to the model's settings.
            weights: By attribute, its weight for this query.
            where: Filters, such as ``{"island": "Dream"}`` or ``"year>=2008"``.
            min_similarity: The least that a match may score.
            diversity: From 0 to 1, how much to prefer matches that differ from each other.

        >>> reasoner = Reasoner(CaseBase.in_memory([{"size": 0.0}, {"size": 7.5}, {"size": 10.0}]))
        >>> reasoner.retrieve({"size": 8}, k=2)
        [Match(id=2, similarity=0.95), Match(id=3, similarity=0.8)]
        """
        return self.assembly.retrieve([problem], Options(k, weights, where, min_similarity, diversity))[0]

    @checks_keywords
    def reuse(self, problem: Problem, matches: Sequence[Match]) -> Proposal:
        """Propose a solution to ``problem`` from its ``matches``.

        Given the list that `retrieve` returned, this equals `solve`. Given any other, it uses only those cases.

        >>> rows = [{"fever": 39.5, "illness": "flu"}, {"fever": 36.8, "illness": "none"}]
        >>> reasoner, problem = Reasoner(CaseBase.in_memory(rows, solution="illness")), {"fever": 39}
        >>> matches = reasoner.retrieve(problem)
        >>> reasoner.reuse(problem, matches) == reasoner.solve(problem)
        True
        >>> reasoner.reuse(problem, matches[1:]).solution
        {'illness': 'none'}
        """
        return self.assembly.reuse(problem, matches)

    @checks_keywords
    def solve(
        self,
        problem: Problem,
        k: int | None = None,
        *,
        weights: Weights = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> Proposal:
        """Retrieve and reuse. It never writes.

        ``problem``, ``k``, ``weights``, ``where``, ``min_similarity`` and ``diversity`` are as for `retrieve`.
        With a ``k``, only that many cases vote.
        """
        return self.assembly.solve([problem], Options(k, weights, where, min_similarity, diversity))[0]

    @checks_keywords
    def revise(
        self, proposal: Proposal, solution: Problem | None = None, *, reject: bool = False
    ) -> Revision:
        """Correct ``proposal`` to ``solution``, or ``reject`` it. With neither, the reviser decides."""
        if not isinstance(proposal, Proposal):
            raise InputError(f"expected a proposal from solve or reuse, got {shown(proposal)}", "proposal")
        verdict: Verdict = solution
        if reject:
            verdict = False
        elif solution is None:
            verdict = self._revise(proposal)
        return revision(self.cases.model, proposal, verdict)

    @checks_keywords
    def retain(
        self,
        confirmed: Revision | Problem,
        *,
        replace: bool | None = None,
        weight: float | None = None,
        new_columns: bool = False,
    ) -> int | None:
        """Store a case, count one more confirmation of it, or record a rejection. `CaseBase.undo` takes it back.

        Returns the case's id, or None if it was rejected or the policy lets it go.

        Args:
            confirmed: A revised proposal, or a case with its solution.
            replace: True retires every identical case with another solution, and False none. By default a
                correction retires the case that gave the answer, if that is the only identical one, was itself
                retained, and was confirmed just once.
            weight: The case's weight, from 0 to 1,000,000. By default 1, or what a stored case has.
            new_columns: Whether names that the model lacks become attributes. Otherwise they are refused.

        >>> reasoner = Reasoner(CaseBase.in_memory([{"rooms": 2, "price": 200}], solution="price"))
        >>> reasoner.retain({"rooms": 3, "price": 3_000_000})
        2
        >>> reasoner.retain(reasoner.revise(reasoner.solve({"rooms": 3}), {"price": 300})), reasoner.cases.ids()
        (3, [1, 3])
        """
        if isinstance(confirmed, Proposal):
            raise InputError("only a confirmed answer is retained; pass the proposal through revise first")
        # Any slow catching up happens before other writers are locked out.
        with self.workspace() as workspace:
            policy = self.assembly.configured(workspace.model).retain
        with self.cases.transaction() as transaction:
            before = transaction.draft
            revised = as_revision(self.cases, confirmed, new_columns)
            settled = transaction.draft
            case_id = retain(directed(revised, replace, weight), self, policy)
            if transaction.draft is settled:  # a case that is let go teaches the model nothing
                transaction.draft = before
            return case_id

    @checks_keywords
    def questions(
        self,
        problem: Problem,
        n: int = 3,
        *,
        members: Members | None = None,
        sure: float = SURE,
        k: int | None = None,
        weights: Weights = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> list[Question]:
        """What to find out next, best first. The list is empty once the answer is sure enough, or nothing would help.

        ``k``, ``weights``, ``where``, ``min_similarity`` and ``diversity`` are as for `solve`.

        Args:
            problem: What is known, which may be nothing. None stands for "I don't know", and is not asked again.
            n: The most questions to give.
            members: For each set, the members that were asked about and are not in the problem: False for no, and
                None for "I don't know".
            sure: The confidence at which to stop. Above the default, it also asks what helps only a little.

        >>> rows = [{"fever": fever, "ward": "A", "flu": fever > 38} for fever in (36, 37, 39, 40)]
        >>> Reasoner(CaseBase.in_memory(rows, solution="flu")).questions({})[0].attribute
        'fever'
        """
        options = Options(k, weights, where, min_similarity, diversity)
        return next_turn(
            self.assembly, Said(problem, {} if members is None else members), n, options, sure
        ).questions

    @checks_keywords
    def contrast(
        self,
        problem: Problem,
        solution: Any = None,
        *,
        k: int | None = None,
        weights: Weights = None,
        where: Where = None,
        min_similarity: float | None = None,
        diversity: float | None = None,
    ) -> Contrast | None:
        """The nearest case with another solution, and the fewest changes toward it after which `solve` gives that.

        It is None if there is none, or if `solve` gives the wanted solution as it is. ``problem``, ``k``,
        ``weights``, ``where``, ``min_similarity`` and ``diversity`` are as for `solve`.

        Args:
            solution: The wanted class, number or range, or a mapping of those by name. By default, any other.

        >>> rows = [{"fever": 39.5, "illness": "flu"}, {"fever": 36.8, "illness": "none"}]
        >>> Reasoner(CaseBase.in_memory(rows, solution="illness")).contrast({"fever": 39}).changes
        {'fever': 36.8}
        """
        options = Options(k, weights, where, min_similarity, diversity)
        found = contrast(self.assembly, problem, solution, options)
        return found if isinstance(found, Contrast) else None

    @checks_keywords
    def retrieve_many(self, problems: Any, k: int | None = None, **options: Unpack[BatchKeywords]) -> Batch:
        """The matches of many problems, as arrays.

        Args:
            problems: A path, a pandas or polars frame, or dicts. A column that is no attribute is passed over,
                unless its name is nearly that of one which is lacking.
            k: How many cases for each.
            options: Those of `retrieve`; ``read``, a dict of the options for reading a file; and ``client``, a
                Dask client to do the work on.

        >>> reasoner = Reasoner(CaseBase.in_memory([{"size": 0.5}, {"size": 7.5}]))
        >>> reasoner.retrieve_many([{"size": 7}, {"size": 1}], k=1).ids.tolist()
        [[2], [1]]
        """
        return Partitioned(self.assembly, problems, k, **options).batch()

    @checks_keywords
    def solve_many(self, problems: Any, k: int | None = None, **options: Unpack[BatchKeywords]) -> Proposals:
        """A proposal for each of ``problems``, in a list that has ``to_frame``.

        ``k`` and ``options`` are as for `retrieve_many`.
        """
        return Partitioned(self.assembly, problems, k, **options).all_proposals()

    @checks_keywords
    def iter_retrieve(
        self, problems: Any, k: int | None = None, **options: Unpack[BatchKeywords]
    ) -> Iterator[Matches]:
        """The matches of each of ``problems`` as they are found, so that a file may be larger than memory.

        ``k`` and ``options`` are as for `retrieve_many`.
        """
        return Partitioned(self.assembly, problems, k, **options).matches()

    @checks_keywords
    def iter_solve(
        self, problems: Any, k: int | None = None, **options: Unpack[BatchKeywords]
    ) -> Iterator[Proposal]:
        """As `iter_retrieve`, with a proposal for each of ``problems``, and the same ``k`` and ``options``."""
        return Partitioned(self.assembly, problems, k, **options).proposals()

    def workspace(self) -> AbstractContextManager[Workspace]:
        """A block in which the cases and their index stay as they are, for a step that must look at them."""
        return self.assembly.workspace()

    def warm_up(self) -> None:
        """Load or build the index, learn, and compile the kernels now, so that the first query does not wait."""
        self.assembly.warm_up()

    def explain(self) -> list[Evidence]:
        """What the retriever has learned: its covers, regions, rules or boundaries."""
        with self.workspace() as workspace:
            return workspace.retriever.explain()


def retain_and_report(
    reasoner: Reasoner, confirmed: Revision | Problem, **choices: Any
) -> tuple[int | None, Retention | None]:
    """`Reasoner.retain`, with all that this very call did: None if it changed nothing."""
    reasoner.assembly.prepare()  # before other writers are locked out
    with reasoner.cases.transaction() as transaction:
        before = transaction.draft
        case_id = reasoner.retain(confirmed, **choices)
        return case_id, None if transaction.draft is before else reasoner.cases.last_retain()


def assembly_of(subject: Reasoner | CaseBase) -> Assembly:
    """The parts behind a reasoner, or those that a case base's own model makes. ``subject`` is either."""
    return (subject if isinstance(subject, Reasoner) else Reasoner(subject)).assembly
