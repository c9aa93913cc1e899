"""One small reader for each file format."""

import csv
import gzip
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from casebase.errors import InputError, require, unknown
from casebase.files import grid
from casebase.files.options import ReadOptions
from casebase.files.raw import MAX_NESTING, Raw, from_frame, from_records
from casebase.values import MAX_TEXT

MAX_LINE = 16 * MAX_TEXT
FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str | None:
    return FORMATS.get((path.with_suffix("") if is_zipped(path) else path).suffix.lower())


def read_file(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole, or in batches where the format allows. Other suffixes are read as CSV."""
    readers = {"json": _json, "jsonl": _json_lines, "parquet": _parquet, "xlsx": _workbook}
    try:
        path.stat()
        yield from readers.get(format_of(path) or "", _delimited)(path, options, batch)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', None) or error}") from None


def _lines(path: Path, encoding: str) -> Iterator[str]:
    opener: Any = gzip.open if is_zipped(path) else open
    advice = "Pass --encoding, such as --encoding cp1252 or --encoding utf-16"
    try:
        # Bytes that do not decode become surrogates, so that the message can name their line.
        with opener(path, "rt", encoding=encoding, errors="surrogateescape", newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                try:
                    if "\0" in line or not (line.isascii() or line.encode()):
                        raise UnicodeError
                except UnicodeError:
                    name = encoding.removesuffix("-sig")
                    raise InputError(f"line {number} is not {name} text. {advice}") from None
                if len(line) == MAX_LINE and format_of(path) != "json":
                    raise InputError(f"line {number} is longer than {MAX_LINE:,} characters")
                yield line
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{error}. {advice}") from None


def _delimited(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT))
    lines = _lines(path, options.encoding)
    sample = list(islice(lines, grid.SAMPLE))
    separator = (options.separator or _separator(sample)).replace("\\t", "\t")
    if len(separator) != 1:
        raise InputError(f"--separator takes one character, got {separator!r}", "separator")

    def rows() -> Iterator[grid.Line]:
        reader = csv.reader(chain(sample, lines), delimiter=separator, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"line {start}: {error}; check the quotes on that line") from None

    return grid.to_raw(rows(), options.header_line, None if separator == ";" else ".", batch)


def _separator(sample: list[str]) -> str:
    """The mark that gives the most rows the same number of cells."""

    def fit(mark: str) -> tuple[int, bool, int]:
        try:
            rows = [row for row in csv.reader(sample, delimiter=mark, skipinitialspace=True) if row]
        except csv.Error:
            return 0, False, 0
        width, count = grid.usual_width(rows)
        return count, bool(count) and mark != ",", width

    return max(",;\t|", key=fit)


def _workbook(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    calamine = require("python_calamine", "excel")
    try:
        book = calamine.CalamineWorkbook.from_path(path)
        shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
        sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
        filled = [] if options.sheet else [name for name in shown if sheet(name).height]
        name = _choose("sheet", options.sheet, filled or shown, book.sheet_names)
        rows = sheet(name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(f"cannot read the workbook: {error}") from None
    lines = ((number, [_cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1))
    return grid.to_raw(lines, options.header_line, ".", batch)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" * (text[-4:-3] == "." and "e" not in text)  # so that it cannot pass for thousands
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _choose(what: str, wanted: str | None, candidates: list[str], known: Iterable[str]) -> str:
    if wanted is None and len(candidates) != 1:
        raise InputError(f"choose a {what} with --sheet: {', '.join(candidates)}", "sheet")
    if wanted is not None and wanted not in known:
        raise InputError(unknown(what, wanted, known), "sheet")
    return wanted or candidates[0]


def _parquet(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    if is_zipped(path):
        raise InputError("Parquet compresses itself; unzip this file first")
    frame = pl.scan_parquet(path.absolute(), glob=False)
    rows = frame.select(pl.len()).collect().item()
    for start in range(0, rows or 1, batch or rows or 1):
        yield from_frame(frame.slice(start, batch).collect())


def _parse_json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)  # unlike orjson it takes the NaN that Python programs write
    except RecursionError:
        raise InputError(f"line {first_line}: nested more than {MAX_NESTING} levels deep") from None
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"line {line}, column {error.colno}: not valid JSON ({error.msg})") from None


def _json(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """A list of objects, one object, an object that wraps such a list, or a TinyDB database."""
    data = _parse_json("".join(_lines(path, options.encoding)))
    if isinstance(data, dict):
        tables = {name: rows for name, table in data.items() if (rows := _records(table))}
        if tables:
            ours = ["cases"] if {"cases", "retired", "meta"} == set(data) else None
            data = _records(data[_choose("table", options.sheet, ours or list(tables), data)]) or []
        else:
            data = [data]
    if not isinstance(data, list):
        raise InputError("expected a JSON list of objects")
    yield from_records(data, lambda row: f"record {row + 1}")


def _records(table: Any) -> list[Any] | None:
    if isinstance(table, dict) and all(key.isdigit() for key in table):
        table = list(table.values())
    return table if isinstance(table, list) and all(isinstance(row, dict) for row in table) else None


def _json_lines(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    lines = ((number, line) for number, line in enumerate(_lines(path, options.encoding), 1) if line.strip())

    def read_batch() -> Raw:
        numbers: list[int] = []

        def records() -> Iterator[Any]:
            for number, line in islice(lines, batch):
                numbers.append(number)
                yield _parse_json(line.rstrip(), number)

        return from_records(records(), lambda row: f"line {numbers[row]}")

    yield read_batch()
    while (raw := read_batch()).rows:
        yield raw
