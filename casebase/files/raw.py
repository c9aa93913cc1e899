"""A source before its types are known: named columns of cells."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from attrs import frozen

from casebase.errors import InputError, shown
from casebase.files.cells import Cells
from casebase.files.limits import MAX_EMPTY_CELLS
from casebase.schema.attributes import HISTORY_KEY
from casebase.schema.records import MAX_NESTING, as_group, as_mapping
from casebase.schema.schema import MAX_ATTRIBUTES
from casebase.schema.values import caseless, is_missing

_SPARSEST = 500  # cells for each value given; only a sparser table is held to the limit on empty cells
_PLAIN = frozenset({str, int, float, bool, list, type(None)})


def _row_number(row: int) -> str:
    return f"row {row + 1}"


@frozen(eq=False)
class Raw:
    """Columns of equal length. ``locate`` words the place of a row for a message."""

    names: list[str]
    columns: list[Cells]
    rows: int
    locate: Callable[[int], str] = _row_number
    # The decimal mark to assume where nothing in the table shows it; None asks the user.
    usual_decimal: str | None = "."
    labelled: frozenset[str] = frozenset()  # the columns that the source itself says are categories
    may_join: bool = True  # whether numbered columns may turn out to be one set

    def refuse(self, row: int, name: str, message: str) -> NoReturn:
        """Raise an error about the cell in this ``row`` of the column ``name``."""
        raise InputError(f"{self.locate(row)}, column {name}: {message}", name)


def from_records(records: Iterable[Any], locate: Callable[[int], str] = _row_number) -> Raw:
    """Mappings or the like, one for each row. What is nested gives dotted names."""
    columns: dict[str, list[Any]] = {}
    spellings: dict[str, str] = {}
    rows = given = 0

    def take(record: Mapping[Any, Any], prefix: str, depth: int) -> None:
        nonlocal given
        given += len(record)
        for key, value in record.items():
            name = f"{prefix}{key}"
            if name == HISTORY_KEY:
                continue
            if type(value) not in _PLAIN and (group := as_group(value)) is not None:
                if depth == MAX_NESTING:
                    raise InputError(f"{locate(rows)}: nested more than {MAX_NESTING} levels deep", name)
                take(group, name + ".", depth + 1)
                continue
            cells = columns.get(name)
            if cells is None:
                cells = columns.setdefault(spellings.setdefault(caseless(name), name), [])
                if len(columns) > MAX_ATTRIBUTES:
                    raise InputError(f"{locate(rows)}: more than {MAX_ATTRIBUTES:,} columns")
            if len(cells) > rows:
                raise InputError(f"{locate(rows)}: {name} is given twice", name)
            if len(cells) < rows:
                cells += [None] * (rows - len(cells))
            cells.append(value)

    for record in records:
        fields = as_mapping(record)
        if fields is None:
            raise InputError(f"{locate(rows)}: expected names with values, got {shown(record)}")
        take(fields, "", 1)
        size = (rows + 1) * len(columns)
        if size - given > MAX_EMPTY_CELLS and size > _SPARSEST * given:
            raise InputError(
                f"{locate(rows)}: the rows so far leave out nearly all of their {len(columns):,} columns; "
                f"the limit is {MAX_EMPTY_CELLS:,} empty cells"
            )
        rows += 1
    for cells in columns.values():
        cells += [None] * (rows - len(cells))
    groups = {name[:end] for name in columns for end, mark in enumerate(name) if mark == "."}
    for name in groups & columns.keys():
        if all(map(is_missing, columns[name])):  # a null where other rows have an object
            del columns[name]
    return Raw(list(columns), list(columns.values()), rows, locate)
