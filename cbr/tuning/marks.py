"""Tuned keys carry a comment in the model file. Every other key is the user's, and is left alone."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from casebase.schema.model import TUNED, Model, is_tuned, section_at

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


def with_tuned(model: Model, settings: Settings) -> Model:
    """``model`` with these ``settings``, each marked as tuned."""

    def edit(document: Any) -> None:
        for (*path, key), value in settings.items():
            table = section_at(document, *path)
            item: Any = tomlkit.table() if isinstance(value, Mapping) else tomlkit.item(value)
            for name, row in value.items() if isinstance(value, Mapping) else ():
                item[name] = tomlkit.inline_table()
                item[name].update(row)
            item.comment(TUNED)
            table[key] = item

    return model.edited(edit)
