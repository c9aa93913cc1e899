"""Tell the user of a value in a problem that is not compared, since it was probably meant as a filter."""

from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from casebase.base import CaseBase
from casebase.progress import notices
from casebase.schema.attributes import Attribute
from casebase.schema.schema import Schema

# By a schema's identity and an attribute's name. An entry goes with its schema.
_told: WeakValueDictionary[tuple[int, str], Schema] = WeakValueDictionary()


def is_whole(schema: Schema, parsed: Mapping[str, Any]) -> bool:
    """Whether a ``parsed`` problem names every problem attribute, as a stored case or a row of a table does."""
    return all(map(parsed.__contains__, schema.problem_names))


def needless_solutions(schema: Schema, parsed: Mapping[str, Any]) -> list[Attribute]:
    """The solution attributes that a ``parsed`` problem gives a value, unless it is a whole case."""
    given = [attribute for attribute in schema.solution if parsed.get(attribute.name) is not None]
    return [] if given and is_whole(schema, parsed) else given


def advice(attribute: Attribute) -> str:
    """Why the value given for ``attribute`` does nothing, and what does."""
    name, role = attribute.name, "a solution" if attribute.role == "solution" else "an ignored attribute"
    return (
        f"{name} is {role}, so the value given for it is not compared. To choose cases by it, "
        f"use --where {name}=VALUE, or the option where in Python and over HTTP."
    )


def tell_once(schema: Schema, attributes: Iterable[Attribute]) -> None:
    """Give the `advice` on each of ``attributes`` as a notice, unless it has been given for this ``schema``."""
    for attribute in attributes:
        if (id(schema), attribute.name) not in _told:
            _told[id(schema), attribute.name] = schema
            notices.warning(advice(attribute))


def tell_of_typed(cases: CaseBase, values: Mapping[str, str], retaining: bool = False) -> None:
    """`tell_once`, for ``values`` that were typed at a command.

    There a whole problem is seldom a table's row, so only a stored case passes unremarked. An ignored attribute
    has a use only when ``retaining``, since it is stored with the case.
    """
    schema = cases.schema
    parsed = schema.parse(values) if schema.problem else {}
    roles = ("solution",) if retaining else ("solution", "ignored")
    given = [a for a in schema if a.role in roles and parsed.get(a.name) is not None]
    if given and not (is_whole(schema, parsed) and cases.ids(parsed)):
        tell_once(schema, given)
