"""Turn a source into cases for a model: settle open types and roles, and refuse unknown columns."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from casebase.errors import InputError, ModelError, shown, unknown
from casebase.files.options import ReadKeywords
from casebase.files.table import SourceTable
from casebase.pinning import with_pinned_ranges
from casebase.schema.attributes import Attribute, Schema
from casebase.schema.model import Model
from casebase.schema.toml import parse_toml
from casebase.weighting import with_text_weights

ColumnNames = str | Iterable[str] | None
ModelSource = Model | Mapping[str, Any] | str | os.PathLike[str]


def as_model(given: ModelSource) -> Model:
    """The model that a user means: ``given`` itself, the one that a mapping describes, or the one in a file."""
    if isinstance(given, Model):
        return given
    if isinstance(given, Mapping):
        return Model(given)
    if not isinstance(given, str | os.PathLike):
        raise ModelError(
            f"model: expected a Model, a mapping or the path of a model file, got {shown(given)}", "model"
        )
    # Unlike Path.exists, this takes a text that is too long for a file's name.
    if isinstance(given, str) and not os.path.exists(given) and _looks_like_toml(given):  # noqa: PTH110
        raise ModelError(
            "model: expected the path of a model file, not the text of one. Pass cbr.Model(text)", "model"
        )
    return Model.read(Path(given))


def _looks_like_toml(text: str) -> bool:
    try:
        return "\n" in text or bool(parse_toml(text, "the model"))
    except ModelError:
        return False


def _listed(names: ColumnNames) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def first_cases(
    source: Any, solution: ColumnNames, ignore: ColumnNames, model: ModelSource | None, options: ReadKeywords
) -> tuple[Model, SourceTable]:
    """The model of a new case base, and its cases. `CaseBase.create` describes the parameters."""
    start = Model() if model is None or (isinstance(model, str) and not model) else as_model(model)
    roles = dict.fromkeys(_listed(ignore), "ignored")
    for name in _listed(solution):
        if name in roles:
            raise InputError(f"{name} cannot be both the solution and ignored", name)
        roles[name] = "solution"
    wanted = {attribute.name: attribute for attribute in start.schema}
    for name, role in roles.items():
        attribute = start.schema[name] if name in start.schema else Attribute(name)
        wanted[attribute.name] = evolve(attribute, role=role)
    if source is None:
        for name, kind in options.get("types", {}).items():
            wanted[name] = evolve(wanted.get(name, Attribute(name)), type=kind)
        return start.with_attributes(wanted.values()), SourceTable((), 0)
    table = _read(source, Schema(wanted.values()), options)
    found = Schema(column.attribute for column in table.columns)
    for name in wanted:
        if name not in found and table.columns:
            raise InputError(unknown("column", name, found.names), name)
    typed = start.with_attributes(found if table.columns else wanted.values())
    return _suited(typed, table, found.names), table


def more_cases(source: Any, model: Model, options: ReadKeywords) -> tuple[Model, SourceTable]:
    """Further cases, with ``model`` as they leave it.

    They may bring new attributes only while it has no problem attribute.
    """
    schema = model.schema
    table = _read(source, schema, options)
    if schema.problem:
        for column in table.columns:
            schema.position(column.attribute.name)
    typed = model.with_attributes(column.attribute for column in table.columns)
    # An attribute that had a type may have stored values too, of which the table says nothing.
    settled = {attribute.name for attribute in schema if not attribute.is_open}
    new = [column.attribute.name for column in table.columns if column.attribute.name not in settled]
    return _suited(typed, table, new), table


def is_open(schema: Schema, names: Iterable[str]) -> bool:
    """Whether storing values for these attributes would tell the model something new."""
    return not schema.problem or any(schema[name].is_open for name in names)


def _suited(model: Model, table: SourceTable, new: list[str]) -> Model:
    """``model`` with the ranges and weights that the ``new`` columns of the ``table`` call for."""
    model = with_pinned_ranges(model, (column for column in table.columns if column.attribute.name in new))
    return with_text_weights(model, table, new)


def _read(source: Any, schema: Schema, options: ReadKeywords) -> SourceTable:
    from casebase.files.read import read_table
    from casebase.files.roles import with_roles

    return with_roles(read_table(source, schema, **options), schema, options.get("types", ()))
