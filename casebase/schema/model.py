"""The model file. This layer reads the attributes; the layers above check their own sections."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from attrs import field, fields_dict, frozen

from casebase.errors import InputError, ModelError, shown, unknown
from casebase.schema.attributes import Attribute
from casebase.schema.mappings import to_toml
from casebase.schema.schema import Schema
from casebase.schema.toml import MAX_LENGTH, parse_toml

SECTIONS = ("attributes", "retrieve", "retrievers", "reuse", "adaptation", "constraints", "retain")
# The keys of an attribute that are not its measure's, with their fields.
_OWN_KEYS = {
    "unit": "unit",
    "decimal": "decimal",
    "day_first": "day_first",
    "key": "is_key",
    "question": "question",
    "cost": "cost",
    "fixed": "is_fixed",
}
# The comments on a key that tuning wrote, and on those that a new base got. Every other key is the user's.
TUNED = "tuned"
WITHOUT_STRAYS = "leaves out stray values, which would flatten the rest; tune may replace it"
FOR_TEXT = "keeps the other attributes from burying this text; tune may replace it"
# The comment on a type that too few values have shown. It names the type, so that an edit makes that the user's.
GUESSED = "guessed as {} from few values; guessed again as cases arrive, until you delete this comment"
_HEADING = """\
# The model of a CoverCBR case base. Edits take effect at the next query.
# An attribute may have: type, role (problem, solution or ignored), weight, measure, missing.
"""


def _as_text(given: str | Mapping[str, Any]) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, Mapping):
        return f"{_HEADING}\n{to_toml(given)}" if given else _HEADING
    raise ModelError(
        f"model: expected TOML text or a mapping, got {shown(given)}. For a file, use Model.read", "model"
    )


@frozen
class Model:
    """The text of ``model.toml`` and what it says. It never changes; an edit gives another.

    Args:
        text: The TOML, or a mapping with the same structure. A mapping may also hold tuples, sets, NumPy values
            and whole numbers as keys.

    Attributes:
        schema: The attributes that it lists.

    >>> model = Model({"attributes": {"price": {"type": "number"}}, "retain": {"capacity": 10}})
    >>> model.schema.names, model.section("retain")
    (['price'], {'capacity': 10})
    >>> Model(model.text) == model
    True
    """

    text: str = field(default=_HEADING, converter=_as_text)
    schema: Schema = field(init=False, eq=False)
    _tables: dict[str, Any] = field(init=False, eq=False)

    def __attrs_post_init__(self) -> None:
        tables = parse_toml(self.text, "the model file")
        for name, table in tables.items():
            if name not in SECTIONS:
                raise ModelError(f"model file: {unknown('section', name, SECTIONS)}", name)
            _require_table(name, table)
        attributes = []
        for name, table in tables.get("attributes", {}).items():
            settings = dict(_require_table(f"attributes.{name}", table))
            own = {name: settings.pop(key) for key, name in _OWN_KEYS.items() if key in settings}
            kind, role = settings.pop("type", "auto"), settings.pop("role", _usual_role(table))
            attributes.append(Attribute(name, kind, role, settings, **own))
        object.__setattr__(self, "_tables", tables)
        object.__setattr__(self, "schema", Schema(attributes))

    @classmethod
    def read(cls, path: str | PathLike[str], known: Model | None = None) -> Model:
        """The model in the file at ``path``. If ``known`` has the same text, it is returned instead."""
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                text = file.read(MAX_LENGTH + 1)
            return known if known is not None and known.text == text else cls(text)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except UnicodeError:
            raise ModelError(f"{path} is not UTF-8 text; save it as UTF-8") from None

    @cached_property
    def guessed(self) -> frozenset[str]:
        """The attributes whose type is still a guess, and on which no setting of the user's relies."""
        if GUESSED.rpartition("}")[2] not in self.text:
            return frozenset()
        import tomlkit

        tables: Any = tomlkit.parse(self.text).get("attributes", {})
        return frozenset(
            attribute.name
            for attribute in self.schema
            if attribute.settings.keys() <= {"weight", "missing"}
            and _comment(tables[attribute.name], "type") == GUESSED.format(attribute.type)
        )

    def section(self, name: str) -> dict[str, Any]:
        """The keys of the top-level table with this ``name``, such as "retrieve". It is empty if there is none."""
        return dict(self._tables.get(name, {}))

    def edited(self, edit: Callable[[Any], None]) -> Model:
        """A model changed by ``edit``, which gets a tomlkit document. Comments and layout are kept.

        >>> model = Model({"retrieve": {"k": 5}})
        >>> model.edited(lambda document: document["retrieve"].update(k=3)).section("retrieve")
        {'k': 3}
        """
        import tomlkit

        document = tomlkit.parse(self.text)
        edit(document)
        return Model(tomlkit.dumps(document))

    def with_attributes(self, attributes: Iterable[Attribute], guessed: Collection[str] = ()) -> Model:
        """A model that has these ``attributes``: each is added, or changed to be so. Their settings are not copied.

        The types of those named in ``guessed`` are marked as a guess, and the types of the others are not.
        """
        schema = self.schema
        changed = [
            a
            for a in attributes
            if a.name not in schema or schema[a.name] != a or (a.name in guessed) != (a.name in self.guessed)
        ]

        def edit(document: Any) -> None:
            for attribute in changed:
                find = section_at if attribute.name in guessed else table_at
                table = find(document, "attributes", attribute.name)
                set_type(table, attribute.type, attribute.name in guessed)
                for key, name in _OWN_KEYS.items():
                    if (value := getattr(attribute, name)) == fields_dict(Attribute)[name].default:
                        table.pop(key, None)
                    elif table.get(key) != value:
                        table[key] = value
                if attribute.role != table.get("role", _usual_role(table)):
                    table["role"] = attribute.role

        return self.edited(edit) if changed else self


def set_type(table: Any, name: str, is_guess: bool = False) -> None:
    """Give the tomlkit ``table`` of an attribute the type with this ``name``, and say whether it ``is_guess``."""
    was_guess = _comment(table, "type").startswith(GUESSED.partition("{")[0])
    table["type"] = name
    if is_guess:
        table["type"].comment(GUESSED.format(name))
    elif was_guess:
        table["type"].trivia.comment = table["type"].trivia.comment_ws = ""


def _usual_role(table: Mapping[str, Any]) -> str:
    return "ignored" if table.get("key") else "problem"


def table_at(document: Any, *path: str) -> Any:
    """The table at a dotted path of a tomlkit document, made if it is not there."""
    import tomlkit

    for depth, key in enumerate(path, 1):
        if key not in document:
            inline = isinstance(document, tomlkit.items.InlineTable)
            document[key] = tomlkit.inline_table() if inline else tomlkit.table(depth < len(path))
        document = document[key]
    return document


def section_at(document: Any, *path: str) -> Any:
    """`table_at`, for a key with a comment.

    An inline table cannot hold comments, so it becomes a section; with its siblings, to keep their order.
    """
    import tomlkit

    parent = document
    for key in path:
        if isinstance(parent.get(key), tomlkit.items.InlineTable):
            for name in list(parent):
                item = parent.pop(name)
                if isinstance(item, tomlkit.items.InlineTable):
                    comment, item = item.trivia.comment, tomlkit.item(item.unwrap())
                    item.trivia.comment, item.trivia.comment_ws = comment, " " * bool(comment)
                parent[name] = item
        parent = parent.get(key, {})
    return table_at(document, *path)


def is_tuned(table: Any, key: str) -> bool:
    """Whether CoverCBR chose the value of this key of a tomlkit table, so that tuning may replace it."""
    return _comment(table, key) in (TUNED, WITHOUT_STRAYS, FOR_TEXT)


def _comment(table: Any, key: str) -> str:
    if key not in table:
        return ""
    item = table.item(key) if hasattr(table, "item") else table[key]
    return item.trivia.comment.lstrip("# ").strip() if hasattr(item, "trivia") else ""


def _require_table(where: str, table: Any) -> Mapping[str, Any]:
    if not isinstance(table, dict):
        raise ModelError(f"{where}: expected a table such as [{where}], got {shown(table)}", where)
    return table
