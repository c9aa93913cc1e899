"""Take the traces of purged cases out of the other cases' histories, the rejections and the model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from casebase.errors import InputError
from casebase.progress import notices
from casebase.rejection import stored_rejections
from casebase.schema.attributes import HISTORY_KEY, Attribute
from casebase.schema.model import Model, is_tuned
from casebase.store.contents import Contents
from casebase.store.documents import NOWHERE, Changes, Entry
from casebase.store.memory import Transaction

Document = dict[str, Any]


class _Held:
    """The values that some documents hold, in the form that equal values share."""

    def __init__(self, attributes: list[Attribute], documents: Any) -> None:
        self._attributes = {attribute.name: attribute for attribute in attributes}
        self._values: dict[str, set[Any]] = defaultdict(set)
        for document in documents if attributes else ():
            for name in self._attributes.keys() & document.keys():
                self._values[name].add(self._compared(name, document[name]))

    def has(self, name: str, value: Any) -> bool:
        return name in self._attributes and self._compared(name, value) in self._values[name]

    def _compared(self, name: str, value: Any) -> Any:
        attribute = self._attributes[name]
        with suppress(InputError):
            return attribute.compared(attribute.parse(value))
        return repr(value)


def erase_traces(transaction: Transaction, purged: Mapping[int, Document]) -> None:
    """Stage the erasure, for documents that the draft no longer has. What other cases also hold may stay."""
    draft = transaction.draft
    schema, corrected = draft.model.schema, _corrected(draft)
    rejections = stored_rejections(draft)
    named = {name for document in corrected.values() for name in document[HISTORY_KEY]["proposed"]}
    named |= {name for rejection in rejections for name in (*rejection.problem, *rejection.solution)}
    watched = [a for a in schema if a.name in named or _listed(a.settings)]
    kept = _Held(watched, (document for _, document in draft.documents()))
    erased = _Held(watched, purged.values())

    def was_only_theirs(name: str, value: Any) -> bool:
        return erased.has(name, value) and not kept.has(name, value)

    def harmless_part(answer: Mapping[str, Any], sources: Iterable[int]) -> Document:
        from_purged = not purged.keys().isdisjoint(sources)
        remaining = {}
        for name, value in answer.items():
            # A text that no case has any more may be an earlier wording of a purged one. A number is mostly a blend.
            suspect = from_purged or name not in schema.numbers or erased.has(name, value)
            if kept.has(name, value) or not suspect:
                remaining[name] = value
        return remaining

    # A rejection goes whole, since a part of it would say something else.
    tainted = [
        rejection.id
        for rejection in rejections
        if harmless_part(rejection.solution, rejection.sources) != rejection.solution
        or any(was_only_theirs(name, value) for name, value in rejection.problem.items())
    ]
    transaction.stage_notes(dict.fromkeys(tainted, NOWHERE))
    changes: Changes = {}
    for case_id, document in corrected.items():
        history = document[HISTORY_KEY]
        remaining = harmless_part(history["proposed"], history.get("sources", ()))
        if remaining != history["proposed"]:
            history["proposed"] = remaining
            changes[case_id] = Entry.of(draft.table_of(case_id), document)
    transaction.stage(changes)
    model = _without_tuned_values(draft.model, kept)
    transaction.stage_model(model)
    transaction.stage_erasure()
    for attribute in model.schema:
        name = attribute.name
        if any(was_only_theirs(name, value) for value in _listed(attribute.settings)):
            notices.warning(
                f"Your own settings for {name} in model.toml name a value that only the erased cases had."
            )


def _corrected(contents: Contents) -> dict[int, Document]:
    """The documents whose history has the answer that was first proposed."""
    found = {}
    for case_id in np.flatnonzero(contents.tables()).tolist():
        data = contents.entry(case_id).data
        if b'"proposed"' in data:
            document = orjson.loads(data)
            if document.get(HISTORY_KEY, {}).get("proposed"):
                found[case_id] = document
    return found


def _listed(settings: Mapping[str, Any]) -> list[Any]:
    """The values that an attribute's measure names."""
    found: list[Any] = []
    waiting = [settings[key] for key in ("table", "order", "tree") if key in settings]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Mapping):
            found += item.keys()
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item
        elif not isinstance(item, float):  # a score
            found.append(item)
    return found


def _without_tuned_values(model: Model, kept: _Held) -> Model:
    """Tuning lists a category's values in its table. Those that no case has any more are taken out."""
    tabled = [attribute.name for attribute in model.schema if "table" in attribute.settings]

    def edit(document: Any) -> None:
        for name in tabled:
            if is_tuned(document["attributes"][name], "table"):
                table = document["attributes"][name]["table"]
                for rows in [*table.values(), table]:
                    for value in [value for value in rows if not kept.has(name, value)]:
                        del rows[value]

    return model.edited(edit) if tabled else model
