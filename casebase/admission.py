"""Checks on what enters a case base that a value alone cannot settle: does it fit the cases already there?"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import orjson

from casebase.case import Case
from casebase.errors import InputError, ModelError
from casebase.schema.attributes import HISTORY_KEY
from casebase.schema.model import Model
from casebase.store.contents import Contents
from casebase.store.documents import CASES

_SAMPLE = 16  # of the oldest cases, and of the newest
_WITNESSES = 5


def _current(contents: Contents, ids: Iterable[int]) -> Iterator[int]:
    return (case_id for case_id in ids if contents.table_of(case_id) == CASES)


def hidden_columns(contents: Contents, documents: Iterable[dict[str, Any]] | None = None) -> list[str]:
    """The names under which cases have values that the model does not show. By default all cases are read."""
    if documents is None:
        documents = (document for _, document in contents.documents())
    names = dict.fromkeys(name for document in documents for name in document)
    shown = {HISTORY_KEY, *contents.model.schema.names}
    return [name for name in names if name not in shown]


def hidden_message(hidden: list[str]) -> str:
    """What to tell a user about `hidden_columns`."""
    return (
        f"the cases have values for {', '.join(hidden[:20])}, which model.toml does not list. If the file is "
        "being saved, try again. If it is an older copy, bring it up to date. "
        'To leave an attribute out, list it with role = "ignored"'
    )


def _sample(contents: Contents) -> list[dict[str, Any]]:
    every = range(1, contents.highest_id + 1)
    oldest = islice(_current(contents, every), _SAMPLE)
    newest = islice(_current(contents, reversed(every)), _SAMPLE)
    return [orjson.loads(contents.entry(case_id).data) for case_id in (*oldest, *newest)]


def require_a_model(contents: Contents) -> None:
    """Refuse to go on where there are cases, and the model knows nothing of their problems."""
    if contents.size and not contents.model.schema.problem:
        require_a_fitting_model(contents)


def require_a_fitting_model(contents: Contents) -> None:
    """Refuse to add to cases under a model that is empty, or that is from before a rename."""
    sample, schema = _sample(contents), contents.model.schema
    hidden = hidden_columns(contents, sample)
    if hidden:
        unused = [a for a in schema if not a.is_open and not any(a.name in each for each in sample)]
        if unused or not schema.problem:
            raise ModelError(hidden_message(hidden), hidden[0])


def require_values_to_fit(contents: Contents, model: Model) -> None:
    """Refuse a model under which a stored case could not be read."""
    old = contents.model.schema
    changed = [a for a in model.schema if a.name not in old or old[a.name].type != a.type]
    if changed:
        cases = [Case.from_document(i, document, model.schema) for i, document in contents.documents()]
        for attribute in changed:
            if attribute.kind.uniform:
                require_one_length(attribute.name, [case[attribute.name] for case in cases])


def require_one_length(
    name: str, vectors: Iterable[Sequence[float] | None], usual: int | None = None
) -> None:
    """Refuse vectors that differ in length from each other, or from the ``usual`` one."""
    for vector in vectors:
        if vector is not None:
            usual = usual or len(vector)
            if len(vector) != usual:
                raise InputError(
                    f"{name}: expected a vector of {usual} numbers like the others, got {len(vector)}", name
                )


def admit_lengths(
    contents: Contents, name: str, vectors: Sequence[Sequence[float] | None], replaced: Collection[int] = ()
) -> None:
    """Refuse vectors that could not be compared with those of the current cases, the ``replaced`` ones apart."""
    if all(vector is None for vector in vectors):
        return
    attribute, key = contents.model.schema[name], orjson.dumps(name)
    lengths: list[int] = []
    for case_id in _current(contents, range(contents.highest_id, 0, -1)):
        data = contents.entry(case_id).data
        if key in data and case_id not in replaced:
            held = attribute.parse(orjson.loads(data).get(name))
            if held:
                lengths.append(len(held))
        # Several have a say, since an edit by hand may have left an odd one.
        if len(lengths) == _WITNESSES:
            break
    usual = Counter(reversed(lengths)).most_common(1)[0][0] if lengths else None  # a tie goes to the oldest
    require_one_length(name, vectors, usual)
