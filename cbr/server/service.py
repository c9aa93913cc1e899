"""What the API's calls do, with no HTTP in it but the status of a refusal."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from fastapi import HTTPException

from casebase.errors import InputError, StoreError
from cbr.assembly import Assembly
from cbr.batches import Partitioned
from cbr.dialogue.asking import next_turn
from cbr.dialogue.choosing import SURE
from cbr.dialogue.contrast import contrast, contrast_json
from cbr.dialogue.question import Said
from cbr.evaluation.methods import compare, evaluated
from cbr.maintenance.pages import record
from cbr.maintenance.plan import TASKS, Plan, maintain
from cbr.matches import matches_json
from cbr.options import Options
from cbr.proposal import Proposal, Revision, parsed_solution
from cbr.reasoner import Reasoner, retain_and_report
from cbr.server.bodies import MAX_BATCH_MATCHES, Json
from cbr.uncompared import advice, needless_solutions
from retrievers.registry import retriever_names

_SUGGESTIONS = 200


class Service:
    """One method for each call. It takes the fields of the body, and returns the JSON of the answer."""

    def __init__(self, reasoner: Reasoner, read_only: bool) -> None:
        self.reasoner, self.cases, self._read_only = reasoner, reasoner.cases, read_only
        self._others: dict[str, Assembly] = {}
        self._busy = threading.Lock()
        self._plan: tuple[str, Plan] | None = None
        self._applying = threading.Lock()
        self._applied: tuple[str, int | None] | None = None  # the last plan applied, and its batch

    def require_writable(self) -> None:
        """Refuse a change to a read-only server."""
        if self._read_only:
            raise HTTPException(403, "this server is read-only")

    def _using(self, name: str | None) -> Assembly:
        own = self.reasoner.assembly
        if name is None or name == own.choices.retriever:
            return own
        if name not in self._others:
            self._others[name] = own.using(name)
        return self._others[name]

    def retrieve(self, problems: list[Json], retriever: str | None = None, **options: Any) -> list[Json]:
        """The matches of each problem."""
        found = self._using(retriever).retrieve(problems, Options(**options))
        return self._with_notices(problems, list(map(matches_json, found)))

    def solve(self, problems: list[Json], retriever: str | None = None, **options: Any) -> list[Json]:
        """The proposal for each problem."""
        proposals = self._using(retriever).solve(problems, Options(**options))
        return self._with_notices(problems, [proposal.to_json() for proposal in proposals])

    def questions(
        self,
        problem: Json | None = None,
        members: Json | None = None,
        n: int = 3,
        sure: float = SURE,
        retriever: str | None = None,
        **options: Any,
    ) -> Json:
        """The next questions, and the proposal so far."""
        turn = next_turn(
            self._using(retriever), Said(problem or {}, members or {}), n, Options(**options), sure
        )
        questions = [question.to_json() for question in turn.questions]
        return {"questions": questions, "proposal": turn.proposal and turn.proposal.to_json()}

    def contrast(
        self, problem: Json, solution: Any = None, retriever: str | None = None, **options: Any
    ) -> Json:
        """What would have to change for another answer."""
        return contrast_json(contrast(self._using(retriever), problem, solution, Options(**options)))

    def _with_notices(self, problems: list[Json], answers: list[Json]) -> list[Json]:
        """A client does not see the log, so a notice about its problem goes into its answer."""
        schema = self.cases.schema
        for problem, answer in zip(problems, answers, strict=True):
            if schema.problem and (needless := needless_solutions(schema, schema.parse(problem))):
                answer["notices"] = list(map(advice, needless))
        return answers

    def batch(self, solving: bool, problems: list[Any], retriever: str | None = None, **options: Any) -> Json:
        """Solve, or just retrieve for, one client's many problems."""
        assembly = self._using(retriever)
        if len(problems) * options.get("k", assembly.configuration.settings.usual_k) > MAX_BATCH_MATCHES:
            raise InputError(f"problems × k is above the limit of {MAX_BATCH_MATCHES:,}", "problems")
        source = Partitioned(assembly, problems, strict=True, **options)
        if solving:
            return {"results": [proposal.to_json() for proposal in source.proposals()]}
        return {"results": list(map(matches_json, source.matches()))}

    def revise(
        self,
        problem: Json,
        solution: Json | None = None,
        reject: bool = False,
        proposed: Json | None = None,
        replace: bool | None = None,
        weight: float | None = None,
        retriever: str | None = None,
        **options: Any,
    ) -> Json:
        """Solve a problem, pass the verdict on the proposal, and retain it.

        ``proposed`` is the answer that the client saw. The cases may have changed since, and give another.
        """
        self.require_writable()
        (proposal,) = self._using(retriever).solve([problem], Options(**options))
        revised = self.reasoner.revise(proposal, solution, reject=reject)
        if proposed is not None and not self._still_gives(proposal, proposed):
            if solution is None:
                raise HTTPException(409, "the answer is no longer the one that was proposed; solve again")
            replace = bool(replace)  # the client has not seen the case that it would replace by default
        return {"verdict": revised.verdict, **self.retain(revised, replace=replace, weight=weight)}

    def _still_gives(self, proposal: Proposal, proposed: Json) -> bool:
        if not proposed or not proposal.solution:
            return not proposed and not proposal.solution
        with self.reasoner.workspace() as workspace:
            return workspace.tolerance.agree(proposal.solution, parsed_solution(workspace.schema, proposed))

    def retain(self, values: Json | Revision, **choices: Any) -> Json:
        """Offer a solved case to the retention policy, or record a verdict."""
        self.require_writable()
        case_id, retention = retain_and_report(self.reasoner, values, **choices)
        return {"id": case_id, "retention": retention and retention.to_json()}

    def retain_all(self, requests: list[Json], before_the_disk: Callable[[], None]) -> list[Json | Exception]:
        """`retain` with the fields of each of the ``requests``. A mistake in one is its result, and stops no other.

        ``before_the_disk`` is called when only writing them is left.
        """
        self.require_writable()
        self.reasoner.assembly.prepare()  # before other writers are locked out
        results: list[Json | Exception] = []
        with self.cases.transaction() as transaction:
            for fields in requests:
                try:
                    results.append(self.retain(**fields))
                except Exception as error:
                    results.append(error)
                transaction.end_change()
            before_the_disk()
        return results

    def undo(self, change: int | None = None) -> Json:
        """Take back the latest retain."""
        self.require_writable()
        return self.cases.undo(change).to_json()

    def rejections(self, limit: int, offset: int) -> Json:
        """A page of the rejections."""
        found = self.cases.rejections()
        shown = [each.to_json() for each in found[offset : offset + limit]]
        return {"total": len(found), "offset": offset, "rejections": shown}

    def erase_rejection(self, rejection_id: int) -> Json:
        """Erase a rejection from every file."""
        self.require_writable()
        return {"erased": self.cases.erase_rejections(rejection_id)}

    def edit(self, case_id: int, values: Json, **history: Any) -> Json:
        """Change some of a case's values, or its weight."""
        self.require_writable()
        with self.cases.transaction():
            self.cases.update(case_id, values, **history)
            return record(self.cases[case_id])

    def remove(self, case_id: int) -> Json:
        """Retire a case, and name the batch that brings it back."""
        self.require_writable()
        with self.cases.transaction():
            removed = self.cases.remove(case_id)
            return {"removed": removed, "batch": self.cases.retired(removed)[0].history.batch}

    def restore(self, ids: list[int] | None = None, batch: int | None = None) -> Json:
        """Restore these cases, a batch, or else the latest batch. What is back already is passed over.

        The answer names the batch that the cases came from, if that is one batch.
        """
        self.require_writable()
        with self.cases.transaction():
            if ids is not None:
                ids = [case_id for case_id in dict.fromkeys(ids) if case_id not in self.cases]
            batch_of = {case.id: case.history.batch for case in self.cases.retired(ids)}
            if batch is not None and batch not in batch_of.values():
                return {"restored": [], "batch": batch}
            restored = self.cases.restore(ids, batch=batch)
        batches = {batch_of[case_id] for case_id in restored}
        return {"restored": restored, "batch": batches.pop() if len(batches) == 1 else None}

    def model(self) -> Json:
        """What the workbench builds its forms from."""
        with self.cases.mirror() as mirror:
            columns, configuration = mirror.columns, self.reasoner.assembly.configuration
            weights = {part.column: part.weight for part in configuration.similarity.parts}
            attributes = []
            for column, attribute in enumerate(columns.schema):
                entry: Json = {
                    "name": attribute.name,
                    "type": attribute.type,
                    "role": attribute.role,
                    "hint": attribute.kind.hint,
                    "weight": weights.get(column),
                }
                if attribute.unit:
                    entry |= {"unit": attribute.unit, "hint": attribute.unit}
                if attribute.is_key:
                    entry["key"] = True
                if attribute.kind.categorical:
                    codes = np.flatnonzero(columns.counts(column))[:_SUGGESTIONS]
                    entry["values"] = [columns.value(column, code) for code in codes]
                attributes.append(entry)
            return {
                "name": self.cases.path.name if self.cases.path else "data file",
                "cases": columns.count,
                "attributes": attributes,
                "k": configuration.settings.usual_k,
                "retriever": configuration.retriever_name,
                "retrievers": retriever_names(),
                "tasks": {task: list(methods) for task, methods in TASKS.items()},
                "read_only": self._read_only,
                "text": configuration.model.text,
            }

    @contextmanager
    def long_work(self) -> Iterator[None]:
        """Long work copies the cases, so only one runs at a time."""
        if not self._busy.acquire(blocking=False):
            raise HTTPException(
                429, "another check, evaluation or maintenance run is under way; try again after it"
            )
        try:
            yield
        finally:
            self._busy.release()

    def evaluate(self, retriever: str | None = None, **options: Any) -> Json:
        """Score one strategy, or with ``compare`` all of them."""
        all_strategies = options.pop("compare", False)
        with self.long_work():
            if all_strategies:
                reports = compare(self.reasoner, **options)
            else:
                reports = [evaluated(self._using(retriever).on(self.cases.fork()), **options)]
        return {"reports": [report.to_json() for report in reports]}

    def preview(self, **options: Any) -> Json:
        """Plan maintenance. Only the latest plan is kept."""
        with self.long_work():
            self._plan = name, plan = secrets.token_hex(8), maintain(self.reasoner, **options)
        return plan.to_json() | {"plan": name}

    def apply(self, plan: str) -> Json:
        """Apply the latest preview, once only, so that a late retry cannot cancel an undo."""
        self.require_writable()
        with self._applying:
            if self._applied and self._applied[0] == plan:
                made = f", as batch {self._applied[1]}" if self._applied[1] else ""
                raise HTTPException(409, f"this plan was applied already{made}; preview again")
            latest = self._plan  # another preview may replace it at any moment
            if latest is None or latest[0] != plan:
                raise HTTPException(409, "this is not the latest preview; preview again")
            result = self._retire(latest[1])
            if not result["removed"]:
                result["batch"] = None  # the number will go to the next change
            self._applied = plan, result["batch"]
        return result

    def _retire(self, plan: Plan) -> Json:
        try:
            with self.cases.transaction() as transaction:
                return {"removed": plan.apply(), "batch": transaction.draft.sequence + 1}
        except StoreError as error:
            raise HTTPException(409, str(error)) from None
