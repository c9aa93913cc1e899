"""Read a sheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from casebase.errors import InputError, counted, require
from casebase.files import grid
from casebase.files.limits import MAX_EMPTY_CELLS, check_expansion
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.progress import notices

# The address in a cell's opening tag. A cell that closes at once holds a style, and no value.
_FILLED_CELL = re.compile(rb" r=[\"']([A-Z]{1,7}+)([0-9]{1,10}+)[^<>]*+(?<!/)>(?!</)")
_ERROR_CELL = re.compile(rb"<(?:\w+:)?c (?=[^<>]*\bt=[\"']e[\"'])[^<>]*?\br=[\"']([A-Z]{1,7}[0-9]{1,10})")
_NAMED_AS_NOTES = re.compile(
    r"(?i)notes?|read ?me|info|about|legend|instructions?|cover|(data )?dictionary|codebook"
)
_CELLS_NAMED = 5


class _Extent(NamedTuple):
    """The last column and row of a sheet that hold a value, the number of values, and the cells with errors."""

    last_column: str = "A"
    last_row: int = 0
    filled: int = 0
    errors: tuple[str, ...] = ()


def read_workbook(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the chosen sheet whole, or ``batch`` rows at a time."""
    calamine = require("python_calamine", "excel")
    _check_unpacked_size(path)

    @cache
    def extent(name: str) -> _Extent:
        return _checked_extent(path, name)

    @cache
    def sheet(name: str) -> Any:
        extent(name)
        return book.get_sheet_by_name(name, load_merged_cells=True)

    try:
        book = calamine.CalamineWorkbook.from_path(path)
        shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
        filled = [] if options.sheet else [name for name in shown if sheet(name).height]
        tables = [
            n for n in filled if min(sheet(n).height, sheet(n).width) > 1 and not _NAMED_AS_NOTES.fullmatch(n)
        ]
        name = options.choose("sheet", tables or filled or shown, book.sheet_names)
        rows = sheet(name).to_python(skip_empty_area=False)
        _fill_down(rows, sheet(name).merged_cell_ranges or ())
    except (calamine.CalamineError, ElementTree.ParseError) as error:
        raise InputError(f"cannot read the workbook: {error}") from None
    if len(filled) > 1:
        notices.warning(f"Took the sheet {name}, since the others look like notes. --sheet chooses another.")
    _tell_of_errors(extent(name).errors)
    lines = (
        (number, [cell if type(cell) is str else _cell_text(cell) for cell in row])
        for number, row in enumerate(rows, 1)
        if row.count("") < len(row)
    )
    return grid.to_raw(lines, options, ".", batch)


def _fill_down(rows: list[list[Any]], merged: Iterable[Any]) -> None:
    """A cell that is merged down one column holds for each of its rows. One that is merged across is a heading."""
    filled_to: dict[int, int] = {}  # by column, so that ranges which overlap cost no more
    for (top, left), (bottom, right) in sorted(merged):
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[max(top + 1, filled_to.get(left, 0)) : bottom + 1]:
                row[left] = rows[top][left]
            filled_to[left] = max(bottom + 1, filled_to.get(left, 0))


def _tell_of_errors(cells: tuple[str, ...]) -> None:
    if cells:
        named = ", ".join(cells[:_CELLS_NAMED]) + (", ..." if len(cells) > _CELLS_NAMED else "")
        notices.warning(
            f"Read no value from {counted(len(cells), 'cell')} with an error such as #DIV/0!: {named}."
        )


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        looks_like_thousands = text[-4:-3] == "." and "e" not in text
        return text + "0" if looks_like_thousands else text
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):  # calamine says what is wrong with any other file
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_expansion(path.stat().st_size, unpacked, "the workbook", "Save the sheet as CSV")


def _checked_extent(path: Path, name: str) -> _Extent:
    """calamine makes room for every cell up to the last row and column, and ends the process if it cannot."""
    with zipfile.ZipFile(path) as archive:
        member = _sheet_member(archive, name)
        if member is None:
            return _Extent()
        with archive.open(member) as xml:
            extent = _extent(xml)
    last_column, last_row, filled, _ = extent
    width = 0
    for letter in last_column:
        width = 26 * width + ord(letter) - ord("A") + 1
    if width * last_row - filled > MAX_EMPTY_CELLS:
        raise InputError(
            f"sheet {name} reaches to row {last_row} and column {last_column}, which leaves more empty cells "
            f"than the limit of {MAX_EMPTY_CELLS:,}. Delete the stray cells far from the table"
        )
    return extent


def _sheet_member(archive: zipfile.ZipFile, name: str) -> str | None:
    """The member that holds a sheet: the list of sheets gives a link's id, and the link gives the path."""

    def member(ending: str) -> str | None:
        return next(
            (path for path in archive.namelist() if f"/{path}".lower().endswith(ending.lower())), None
        )

    def elements(ending: str, tag: str) -> list[ElementTree.Element]:
        path = member(ending)
        return ElementTree.fromstring(archive.read(path)).findall(f".//{{*}}{tag}") if path else []

    for sheet in elements("/workbook.xml", "sheet"):
        if sheet.get("name") == name:
            ids = [value for key, value in sheet.items() if key.endswith("}id")]
            for link in elements("/workbook.xml.rels", "Relationship"):
                if link.get("Id") in ids:
                    return member("/" + link.get("Target", "").lstrip("./"))
    return None


def _extent(xml: IO[bytes]) -> _Extent:
    """The range that a sheet declares will not do: it may be absent, or count cells that only have a style."""
    errors: list[bytes] = []
    columns, last_row, filled = {b"A"}, 0, 0
    rest = b""
    while block := xml.read(1 << 18):
        # Cut after a closing tag's start, so that no cell's opening is split between two blocks.
        head, cut, rest = (rest[-1000:] + block).rpartition(b"</")
        addresses = _FILLED_CELL.findall(head + cut)
        columns |= {column for column, _ in addresses}
        last_row = max([last_row, *map(int, {row for _, row in addresses})])
        filled += len(addresses)
        if b'"e"' in head or b"'e'" in head:
            errors += _ERROR_CELL.findall(head)
    last_column = max(columns, key=lambda letters: (len(letters), letters)).decode()
    return _Extent(last_column, last_row, filled, tuple(cell.decode() for cell in errors))
