"""Add, rename, retype and drop attributes. Each is one atomic change."""

from typing import Any

from attrs import evolve

from casebase.base import CaseBase
from casebase.errors import InputError
from casebase.keys import require_unique_keys
from casebase.keywords import checks_keywords
from casebase.rewriting import rewrite
from casebase.schema.attributes import Attribute
from casebase.schema.model import set_type
from casebase.settings import as_tuple

_BY_ATTRIBUTE = ("attributes", "adaptation", "constraints")  # sections with a table for each attribute


@checks_keywords
def add_attribute(
    cases: CaseBase, name: str, type: str = "auto", role: str = "problem", default: Any = None
) -> None:
    """Add an attribute to the model, and to the stored cases.

    Args:
        cases: The case base to change.
        name: One that no attribute has.
        type: The name of its type. With "auto", the first value stored decides.
        role: "problem", "solution" or "ignored".
        default: The value that the stored cases get, which needs a type. Otherwise they have none.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "ward": 3}])
    >>> add_attribute(cases, "cough", "boolean", default="no")
    >>> cases[1]
    Case(1, {'fever': 39.5, 'ward': 3, 'cough': False})
    """
    with cases.transaction() as transaction:
        _require_free(cases, name)
        attribute = Attribute(name, type, role)
        if default is not None and type == "auto":
            raise InputError("a default needs a type", "type")
        value = attribute.parse(default)
        rewrite(
            transaction,
            cases.model.with_attributes([attribute]),
            name,
            name,
            lambda old: old if value is None else value,
        )


@checks_keywords
def rename_attribute(cases: CaseBase, name: str, new_name: str) -> None:
    """Give an attribute another name, in the model and in every case.

    Args:
        cases: The case base to change.
        name: The attribute's present name.
        new_name: One that no other attribute has.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "ward": 3}])
    >>> rename_attribute(cases, "fever", "temperature")
    >>> cases[1]
    Case(1, {'temperature': 39.5, 'ward': 3})
    """
    with cases.transaction() as transaction:
        old = cases.schema[name].name
        if new_name not in cases.schema or cases.schema[new_name].name != old:
            _require_free(cases, new_name)

        def edit(document: Any) -> None:
            for section in _BY_ATTRIBUTE:
                tables = document.get(section, {})
                if old in tables:  # take all out and put them back, to keep their order
                    for key, table in [(key, tables.pop(key)) for key in list(tables)]:
                        tables[new_name if key == old else key] = table
            for table in document.get("adaptation", {}).values():
                if old in as_tuple(table.get("by")):
                    table["by"] = [new_name if key == old else key for key in as_tuple(table["by"])]

        rewrite(transaction, cases.model.edited(edit), old, new_name, lambda value: value)


@checks_keywords
def retype_attribute(cases: CaseBase, name: str, type: str) -> None:
    """Give an attribute another type. Nothing changes if a stored value does not fit.

    Args:
        cases: The case base to change.
        name: The attribute's name.
        type: The name of the new type. If only one of the two types is numeric, the measure goes back to the
            default.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "ward": 3}])
    >>> retype_attribute(cases, "ward", "category")
    >>> cases[1]
    Case(1, {'fever': 39.5, 'ward': '3'})
    """
    with cases.transaction() as transaction:
        old = cases.schema[name]
        attribute = evolve(old, type=type, unit=old.unit if type == "number" else "")

        def edit(document: Any) -> None:
            table = document["attributes"][attribute.name]
            set_type(table, type)
            if not attribute.unit:
                table.pop("unit", None)
            if attribute.numeric != old.numeric:  # a measure is for numbers or for values
                for key in attribute.settings.keys() - {"weight", "missing"}:
                    del table[key]

        rewrite(transaction, cases.model.edited(edit), attribute.name, attribute.name, attribute.parse)
        if attribute.is_key:
            require_unique_keys(transaction.draft)


@checks_keywords
def drop_attribute(cases: CaseBase, name: str) -> None:
    """Delete the attribute ``name``, and its values, from every file of ``cases``. That cannot be undone.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "ward": 3}])
    >>> drop_attribute(cases, "ward")
    >>> cases[1]
    Case(1, {'fever': 39.5})
    """
    with cases.transaction() as transaction:
        old = cases.schema[name].name
        for solution, table in cases.model.section("adaptation").items():
            if solution != old and old in as_tuple(table.get("by", ())):
                raise InputError(f"adaptation.{solution}.by uses {old}; change that first", old)

        def edit(document: Any) -> None:
            for section in _BY_ATTRIBUTE:
                document.get(section, {}).pop(old, None)

        rewrite(transaction, cases.model.edited(edit), old, old, lambda _: None)
        transaction.stage_erasure()


def _require_free(cases: CaseBase, name: str) -> None:
    if name in cases.schema:
        raise InputError(f"there is already an attribute named {cases.schema[name].name!r}", name)
