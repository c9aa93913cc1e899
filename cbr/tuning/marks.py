"""Tuned keys carry a comment in the model file. Every other key is the user's, and is left alone."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from casebase.schema.model import TUNED, Model, is_tuned, table_at

Settings = Mapping[tuple[str, ...], Any]  # by dotted path


def untuned(model: Model) -> Model:
    """The model without what an earlier tuning wrote."""

    def strip(table: Any) -> None:
        for key in list(table):
            item = table[key]
            if is_tuned(table, key):
                del table[key]
            elif isinstance(item, Mapping) and len(item):
                strip(item)
                if not len(item):
                    del table[key]

    return model.edited(strip)


def _section(document: Any, path: list[str]) -> Any:
    """An inline table cannot hold comments, so it becomes a section; with its siblings, to keep their order."""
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


def with_tuned(model: Model, settings: Settings) -> Model:
    """``model`` with these ``settings``, each marked as tuned."""

    def edit(document: Any) -> None:
        for (*path, key), value in settings.items():
            table = _section(document, path)
            item: Any = tomlkit.table() if isinstance(value, Mapping) else tomlkit.item(value)
            for name, row in value.items() if isinstance(value, Mapping) else ():
                item[name] = tomlkit.inline_table()
                item[name].update(row)
            item.comment(TUNED)
            table[key] = item

    return model.edited(edit)
