"""Write cases to a file, in the format that its suffix names."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from casebase.durable import replacing
from casebase.errors import InputError, require, unknown
from casebase.files.escaping import escape
from casebase.files.formats import FORMATS, format_of
from casebase.files.lines import is_zipped
from casebase.files.parquet import parquet_bytes
from casebase.forking import with_polars
from casebase.schema.schema import Schema
from casebase.schema.values import jsonable

Records = Iterable[Mapping[str, Any]]
_TELEPHONE = re.compile(r"\+\d[\d ()/.-]*\d")  # it stays text in a worksheet, and could call no function


def writable_format(path: Path) -> str:
    """The format that the suffix of ``path`` names. One that cannot be written is an error."""
    name = format_of(path)
    if name is None or name not in FORMATS.values() or (is_zipped(path) and name in ("parquet", "xlsx")):
        raise InputError(f"{path}: {unknown('format', ''.join(path.suffixes), FORMATS)}")
    if name == "xlsx":
        require("xlsxwriter", "excel")
    return name


def write_table(path: Path, schema: Schema, records: Records) -> None:
    """The file appears whole or not at all. ``records`` hold values in their JSON form."""
    if writable_format(path) == "parquet":
        with replacing(path) as file:
            file.writelines(with_polars(parquet_bytes, schema, list(records)))
    else:
        write_rows(path, schema.names, records)


def write_rows(path: Path, names: list[str], records: Records) -> None:
    """`write_table`, for columns with these ``names``, in a format that needs no types: any but Parquet."""
    name = writable_format(path)
    with replacing(path) as target:
        file: Any = gzip.GzipFile("", "wb", 6, target) if is_zipped(path) else target
        if name in ("csv", "tsv"):
            _delimited(file, names, records, "," if name == "csv" else "\t")
        elif name in ("json", "jsonl"):
            _json(file, names, records, lines=name == "jsonl")
        else:
            _workbook(file, names, records)
        if file is not target:
            file.close()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value)
    return orjson.dumps(value).decode() if isinstance(value, list) else value


def _delimited(file: BinaryIO, names: list[str], records: Records, separator: str) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    # All text is quoted: a spreadsheet that splits on semicolons must not find a formula inside a cell.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(escape, names))
    for row, record in enumerate(records, 1):
        cells = [_cell(record.get(name)) for name in names]
        for name, cell in zip(names, cells, strict=True):
            if type(cell) is str and "\0" in cell:
                raise InputError(
                    f"row {row}, column {name}: a text file cannot hold a NUL; export to JSON", name
                )
        writer.writerow(cells)
    text.detach()


def _json(file: BinaryIO, names: list[str], records: Records, lines: bool) -> None:
    rows = (orjson.dumps({name: record.get(name) for name in names}, default=jsonable) for record in records)
    if lines:
        file.writelines(row + b"\n" for row in rows)
    else:
        file.write(b"[")
        file.writelines((b",\n" if number else b"\n") + row for number, row in enumerate(rows))
        file.write(b"\n]\n")


def _outgrows_a_cell(value: Any) -> bool:
    """A numeric cell is written with 16 digits, and a spreadsheet keeps 15 of a whole number."""
    if type(value) is int:
        return abs(value) >= 10**15
    return type(value) is float and float(f"{value:.16g}") != value


def _workbook(file: BinaryIO, names: list[str], records: Records) -> None:
    settings = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with require("xlsxwriter", "excel").Workbook(file, settings) as book:
        sheet = book.add_worksheet("cases")
        for column, name in enumerate(names):
            sheet.write_string(0, column, escape(name))
        forms: dict[type, Any] = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for row, record in enumerate(records, 1):
            for column, name in enumerate(names):
                value = record.get(name)
                if not (type(value) is str and _TELEPHONE.fullmatch(value)):
                    value = _cell(value)
                if _outgrows_a_cell(value):
                    value = repr(value)
                write = sheet.write_string if isinstance(value, str) else sheet.write
                if value is not None and write(row, column, value, forms.get(type(value))):
                    raise InputError(
                        f"row {row}, column {name}: a worksheet holds 1,048,576 rows and 32,767 characters "
                        "a cell; export to CSV or Parquet"
                    )
