"""What the API's calls do, with no HTTP in it but the status of a refusal."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException

from casebase.errors import InputError, StoreError
from cbr.evaluation.methods import compare, evaluate
from cbr.maintenance.browse import record
from cbr.maintenance.plan import TASKS, Plan, maintain
from cbr.matches import matches_json
from cbr.reasoner import Reasoner
from cbr.server.bodies import MAX_BATCH_MATCHES
from retrievers.registry import retriever_names

Json = dict[str, Any]
_SUGGESTIONS = 200


class Service:
    def __init__(self, reasoner: Reasoner, read_only: bool) -> None:
        self.reasoner, self.cases, self._read_only = reasoner, reasoner.cases, read_only
        self._others: dict[str, Reasoner] = {}
        self._busy = threading.Lock()
        self._plan: tuple[str, Plan] | None = None

    def require_writable(self) -> None:
        if self._read_only:
            raise HTTPException(403, "this server is read-only")

    def _using(self, name: str | None) -> Reasoner:
        if name is not None and name not in self._others:
            same = name == self.reasoner.choices.retriever
            self._others[name] = (
                self.reasoner if same else self.reasoner.on(self.cases, retriever=name, parameters=None)
            )
        return self.reasoner if name is None else self._others[name]

    def retrieve(self, problems: list[Json], retriever: str | None = None, **options: Any) -> list[Json]:
        return [
            matches_json(matches) for matches in self._using(retriever).retrieve_each(problems, **options)
        ]

    def solve(self, problems: list[Json], retriever: str | None = None, **options: Any) -> list[Json]:
        return [proposal.to_json() for proposal in self._using(retriever).solve_each(problems, **options)]

    def batch(self, solving: bool, problems: list[Any], retriever: str | None = None, **options: Any) -> Json:
        reasoner = self._using(retriever)
        if len(problems) * options.get("k", reasoner.configuration.settings.k) > MAX_BATCH_MATCHES:
            raise InputError(f"problems × k is above the limit of {MAX_BATCH_MATCHES:,}", "problems")
        if solving:
            return {"results": [proposal.to_json() for proposal in reasoner.iter_solve(problems, **options)]}
        return {"results": list(map(matches_json, reasoner.iter_retrieve(problems, **options)))}

    def revise(
        self,
        problem: Json,
        solution: Json | None = None,
        reject: bool = False,
        retriever: str | None = None,
        **options: Any,
    ) -> Json:
        self.require_writable()
        reasoner = self._using(retriever)
        revised = reasoner.revise(reasoner.solve(problem, **options), solution, reject=reject)
        return {"verdict": revised.verdict, "id": self.reasoner.retain(revised)}

    def retain(self, values: Json) -> Json:
        self.require_writable()
        return {"id": self.reasoner.retain(values)}

    def edit(self, case_id: int, values: Json) -> Json:
        self.require_writable()
        with self.cases.transaction():
            self.cases.update(case_id, values)
            return record(self.cases[case_id])

    def remove(self, case_id: int) -> Json:
        self.require_writable()
        return {"removed": self.cases.remove(case_id)}

    def restore(self, ids: list[int] | None = None, batch: int | None = None) -> Json:
        self.require_writable()
        return {"restored": self.cases.restore(ids, batch=batch)}

    def model(self) -> Json:
        with self.cases.mirror() as mirror:
            columns, configuration = mirror.columns, self.reasoner.configuration
            weights = {part.column: part.weight for part in configuration.similarity.parts}
            attributes = []
            for column, attribute in enumerate(columns.schema):
                entry: Json = {
                    "name": attribute.name,
                    "type": attribute.type,
                    "role": attribute.role,
                    "weight": weights.get(column),
                }
                if attribute.type in ("category", "code", "boolean"):
                    codes = range(min(len(columns.vocabularies[column]), _SUGGESTIONS))
                    entry["values"] = [columns.value(column, code) for code in codes]
                attributes.append(entry)
            return {
                "name": self.cases.path.name if self.cases.path else "data file",
                "cases": columns.count,
                "attributes": attributes,
                "k": configuration.settings.k,
                "retriever": self.reasoner.retriever_name,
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
        all_strategies = options.pop("compare", False)
        with self.long_work():
            reports = (
                compare(self.reasoner, **options)
                if all_strategies
                else [evaluate(self._using(retriever), **options)]
            )
        return {"reports": [report.to_json() for report in reports]}

    def preview(self, **options: Any) -> Json:
        with self.long_work():
            self._plan = name, plan = secrets.token_hex(8), maintain(self.reasoner, **options)
        return plan.to_json() | {"plan": name}

    def apply(self, plan: str) -> Json:
        self.require_writable()
        if self._plan is None or self._plan[0] != plan:
            raise HTTPException(409, "this is not the latest preview; preview again")
        try:
            with self.cases.transaction() as transaction:
                return {"removed": self._plan[1].apply(), "batch": transaction.draft.sequence + 1}
        except StoreError as error:
            raise HTTPException(409, str(error)) from None
