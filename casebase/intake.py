"""Turn a source into cases for a model: settle open types and roles, and refuse unknown columns."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from casebase.errors import InputError, ModelError, shown, unknown
from casebase.files.options import ReadKeywords, ReadOptions
from casebase.files.table import Column, SourceTable
from casebase.guessing import ENOUGH_VALUES, Held, read_guessing_again
from casebase.pinning import with_pinned_ranges
from casebase.progress import notices
from casebase.schema.attributes import Attribute
from casebase.schema.model import Model
from casebase.schema.schema import Schema
from casebase.schema.toml import parse_toml
from casebase.weighting import with_text_weights

ColumnNames = str | Iterable[str] | None
ModelSource = Model | Mapping[str, Any] | str | os.PathLike[str]


class Recipe(NamedTuple):
    """What a new case base is made from. `CaseBase.create` describes the fields."""

    source: Any
    solution: ColumnNames
    ignore: ColumnNames
    key: str | None
    model: ModelSource | None
    options: ReadKeywords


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


def first_cases(recipe: Recipe) -> tuple[Model, SourceTable]:
    """The model of a new case base, and its cases, by this ``recipe``."""
    from casebase.files.read import read_table
    from casebase.files.roles import with_roles

    source, model, options = recipe.source, recipe.model, recipe.options
    start = Model() if model is None or (isinstance(model, str) and not model) else as_model(model)
    wanted = _with_given_roles(start.schema, recipe)
    if source is None:
        for name, kind in options.get("types", {}).items():
            wanted[name] = evolve(wanted.get(name, Attribute(name)), type=kind)
        return start.with_attributes(wanted.values()), SourceTable((), 0)
    schema = Schema(wanted.values())
    table = with_roles(read_table(source, schema, **options), schema, options.get("types", ()))
    if not table.columns:
        return start.with_attributes(wanted.values()), table
    found = Schema(column.attribute for column in table.columns)
    for name, attribute in wanted.items():
        is_ignored_group = attribute.role == "ignored" and found.nested_in(name)
        if name not in found and not is_ignored_group:
            raise InputError(unknown("column", name, found.names), name)
    return _suited(_with_types(start, table.columns), table, found.names), table


def more_cases(
    source: Any, model: Model, options: ReadKeywords, held: Held, new_columns: bool = False
) -> tuple[Model, SourceTable]:
    """Further cases, with ``model`` as they leave it.

    Args:
        source: The cases.
        model: The model so far.
        options: How to read them.
        held: The stored values of the attributes whose type is to be guessed again.
        new_columns: Whether they may bring new attributes. They always may while there is no problem attribute.
    """
    from casebase.files.read import read_as
    from casebase.files.roles import with_roles

    schema = model.schema
    guessed_again: list[Column] = []
    if isinstance(source, SourceTable):
        table = source
    else:
        read = partial(read_guessing_again, held=held)
        ((table, guessed_again),) = read_as(source, read, schema, ReadOptions(**options))
    if schema.problem and not new_columns:
        require_known(schema, (column.attribute.name for column in table.columns))
    table = with_roles(table, schema, options.get("types", ()))
    # An attribute that had a type may have stored values too, of which the table says nothing.
    settled = {attribute.name for attribute in schema if not attribute.is_open}
    new = [column for column in table.columns if column.attribute.name not in settled]
    if schema.problem and (added := [c.attribute.name for c in new if c.attribute.name not in schema]):
        notices.warning(f"New among the attributes: {', '.join(added)}.")
    retyped = [
        column for column in guessed_again if column.attribute.type != schema[column.attribute.name].type
    ]
    for column in retyped:
        name, kind = column.attribute.name, column.attribute.type
        notices.warning(
            f"With more of its values in view, {name} now has the type {kind}, not {schema[name].type}."
        )
    model = _with_types(
        _with_types(model, guessed_again, told=False, may_be_words=True), new, may_be_words=True
    )
    model = _suited(model, table, [column.attribute.name for column in new])
    return with_text_weights(model, table, [column.attribute.name for column in retyped]), table


def require_known(schema: Schema, names: Iterable[str]) -> None:
    """Refuse ``names`` that ``schema`` lacks, and say how to take one in."""
    for name in names:
        if name not in schema:
            message = unknown("attribute", name, schema.names)
            raise InputError(
                f"{message}. To add it as a new one, pass --new-columns (new_columns=True)", name
            )


def is_open(schema: Schema, names: Iterable[str]) -> bool:
    """Whether storing values for these attributes would tell the model something new."""
    return not schema.problem or any(schema[name].is_open for name in names)


def _with_given_roles(schema: Schema, recipe: Recipe) -> dict[str, Attribute]:
    roles = dict.fromkeys([*_listed(recipe.ignore), *_listed(recipe.key)], "ignored")
    for name in _listed(recipe.solution):
        if name in roles:
            raise InputError(
                f"{name} cannot be both the solution and {'the key' if name == recipe.key else 'ignored'}",
                name,
            )
        roles[name] = "solution"
    wanted = {attribute.name: attribute for attribute in schema}
    for name, role in roles.items():
        attribute = schema[name] if name in schema else Attribute(name)
        wanted[attribute.name] = evolve(attribute, role=role, is_key=attribute.is_key or name == recipe.key)
    return wanted


def _with_types(
    model: Model, columns: Iterable[Column], told: bool = True, may_be_words: bool = False
) -> Model:
    """``model`` with the attributes of these ``columns``. If they are to be ``told``, their remarks are notices."""
    attributes, guessed = [], set()
    for column in columns:
        attributes.append(column.attribute)
        # A single whole number may be the first of some names, as 911 is of Golf and Polo.
        is_lone_number = may_be_words and _is_one_whole_number(column)
        if (column.is_guess or is_lone_number) and len(column.values) < ENOUGH_VALUES:
            guessed.add(column.attribute.name)
        if told and column.remark:
            notices.warning(column.remark)
    return model.with_attributes(attributes, guessed)


def _is_one_whole_number(column: Column) -> bool:
    attribute = column.attribute
    is_plain = attribute.is_number and not attribute.unit and attribute.role != "solution"
    values = column.tolist(slice(ENOUGH_VALUES)) if is_plain else []
    return len(set(values)) == 1 and type(values[0]) is int


def _suited(model: Model, table: SourceTable, new: list[str]) -> Model:
    """``model`` with the ranges and weights that the ``new`` columns of the ``table`` call for."""
    model = with_pinned_ranges(model, (column for column in table.columns if column.attribute.name in new))
    return with_text_weights(model, table, new)
