"""Give a new attribute the range of its usual values, where strays would stretch the default one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from casebase.errors import counted
from casebase.files.table import Column
from casebase.progress import notices
from casebase.schema.attributes import Attribute
from casebase.schema.model import WITHOUT_STRAYS, Model, section_at
from casebase.strays import usual_values


def with_pinned_ranges(model: Model, columns: Iterable[Column]) -> Model:
    """``model`` with a range for each of these first ``columns`` that has strays. Each gets a notice."""
    ranges = {}
    for column in columns:
        attribute = model.schema[column.attribute.name]
        if not _takes_its_range_from_the_cases(attribute):
            continue
        numbers = _numbers(column)
        usual = usual_values(numbers)
        if usual is not None:
            ranges[attribute.name] = usual.range_for(attribute)
            low, high = map(attribute.kind.from_number, usual)
            notices.warning(
                f"{attribute.name} has {counted(int(usual.excludes(numbers).sum()), 'stray value')}, far from the "
                f"usual {low} to {high}. The model gets range = {ranges[attribute.name]}, so that the usual "
                "values stay apart. cbr check names the cases."
            )

    def edit(document: Any) -> None:
        import tomlkit

        for name, width in ranges.items():
            # The comment quotes no case, since a purge would have to erase that.
            section_at(document, "attributes", name)["range"] = tomlkit.item(width).comment(WITHOUT_STRAYS)

    return model.edited(edit) if ranges else model


def _takes_its_range_from_the_cases(attribute: Attribute) -> bool:
    is_linear = attribute.numeric and attribute.kind.measure == "linear"
    return is_linear and attribute.role == "problem" and attribute.settings.keys() <= {"weight", "missing"}


def _numbers(column: Column) -> np.ndarray:
    if column.levels is None:
        return column.values
    to_number = column.attribute.kind.to_number
    return np.array([np.nan if level is None else to_number(level) for level in column.levels])[column.values]
