"""Find cases in the `Contents` of one moment: by id, by key, or with a TinyDB query."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from casebase.admission import require_a_model
from casebase.case import Case
from casebase.columns.mirror import Mirror
from casebase.errors import InputError, UnknownCaseError, shown
from casebase.keys import holders, named
from casebase.store.contents import Contents
from casebase.store.documents import CASES, GONE, RETIRED
from casebase.store.memory import Store
from casebase.store.table import Database

_WHY_NOT = {GONE: "does not exist", CASES: "is not retired", RETIRED: "is retired; restore it first"}


def cases_of(contents: Contents, ids: int | Iterable[int], table: int = CASES) -> list[Case]:
    """The cases with these ``ids``, as they are in ``contents``. Each must be in ``table``."""
    schema = contents.model.schema
    return [Case.from_document(i, contents.data_of(i), schema) for i in existing(contents, ids, table)]


def case_with_key(mirror: Mirror, value: Any) -> Case:
    """The current case of ``mirror`` that has this ``value`` for the key."""
    key = mirror.columns.schema.key
    if key is None:
        raise InputError("the model has no key. Give an attribute key = true in model.toml", "key")
    (case_id,) = holders(mirror, [key.parse(value)])
    if case_id is None:
        raise UnknownCaseError(f"no current case has {named(key, value)}")
    return cases_of(mirror.contents, case_id)[0]


def retired_cases(contents: Contents) -> list[Case]:
    """Every retired case, in order of id."""
    return cases_of(contents, contents.ids(RETIRED).tolist(), RETIRED)


def documents_of(contents: Contents, ids: list[int]) -> list[tuple[int, bytes]]:
    """Each id with its JSON. All are read at once, so that nothing done to the file later can end a long pass."""
    require_a_model(contents)
    return [(case_id, contents.data_of(case_id)) for case_id in ids]


def table_of(contents: Contents, case_id: Any) -> int:
    """`Contents.table_of`, for whatever a user gives as an id."""
    return contents.table_of(int(case_id)) if is_whole(case_id) else GONE


def existing(contents: Contents, ids: int | Iterable[int], *tables: int) -> list[int]:
    """One id or several, as a list that has each once. An id that is in none of ``tables`` is an error."""
    listed = as_list(ids)
    for case_id in listed:
        table = table_of(contents, case_id)
        if table not in tables:
            name = shown(int(case_id) if is_whole(case_id) else case_id)
            raise UnknownCaseError(f"case {name} {_WHY_NOT[table]}")
    return list(dict.fromkeys(map(int, listed)))


def search(contents: Contents, query: Any) -> list[Case]:
    """The cases that pass a TinyDB ``query``, which sees dates and sets as such, not as their JSON."""
    schema = contents.model.schema

    def typed(document: Mapping[str, Any]) -> bool:
        rich = {a.name: a.parse(document[a.name]) for a in schema if not a.kind.stored and a.name in document}
        return query({**document, **rich})

    test: Any = typed if schema.has_rich_values else query
    found = Database(Store(contents)).table("cases").search(test)
    return [Case.from_document(document.doc_id, document, schema) for document in found]


def as_list(ids: int | Iterable[int]) -> list[Any]:
    """What a user gives as one id or several, unchecked."""
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]


def is_whole(given: Any) -> bool:
    """Whether what is ``given`` is a whole number. True is not."""
    return isinstance(given, Integral) and not isinstance(given, bool)
