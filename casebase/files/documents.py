"""Read JSON, JSON Lines and TinyDB files."""

import json
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from casebase.errors import InputError
from casebase.files.limits import NUMBER_LIMIT
from casebase.files.lines import read_lines
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw, from_records
from casebase.schema.records import MAX_NESTING

_LONG_WHOLE = re.compile(r"\.0(?<=[0-9]{16}\.0)0*(?![0-9eE])")  # the point comes first, for a quick search
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[0-9][0-9.eE+-]*+')
_FAR_TOO_DEEP = 50


def read_json(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """A list of objects, one object, an object that wraps such a list, or a TinyDB database."""
    yield from_document(_parse("".join(read_lines(path, options.encoding, any_length=True))), options)


def from_document(data: Any, options: ReadOptions) -> Raw:
    """The cases in the parsed ``data`` of a JSON or YAML file."""
    if isinstance(data, dict):
        tables = {name: rows for name, table in data.items() if (rows := _records(table))}
        if tables:
            ours = ["cases"] if {"cases", "retired", "meta"} == set(data) else None
            data = _records(data[options.choose("table", ours or list(tables), data)]) or []
        else:
            data = _named_records(data) or [data]
    if not isinstance(data, list):
        raise InputError("expected a list of objects")
    return from_records(data, lambda row: f"record {row + 1}")


def read_json_lines(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """An object on each line. Yields the file whole, or ``batch`` rows at a time."""
    numbered = enumerate(read_lines(path, options.encoding), 1)
    lines = ((number, line) for number, line in numbered if line.strip())

    def read_batch() -> Raw:
        numbers: list[int] = []

        def records() -> Iterator[Any]:
            for number, line in islice(lines, batch):
                numbers.append(number)
                yield _parse(line.rstrip(), number)

        return from_records(records(), lambda row: f"line {numbers[row]}")

    yield read_batch()
    while (raw := read_batch()).rows:
        yield raw


def _records(table: Any) -> list[Any] | None:
    if isinstance(table, dict) and all(str(key).isdigit() for key in table):
        table = list(table.values())
    return table if isinstance(table, list) and all(isinstance(row, dict) for row in table) else None


def _named_records(data: dict[str, Any]) -> list[Any] | None:
    """Objects under their names, which become an id. Unlike the parts of one case, they share their keys."""
    rows = list(data.values())
    if len(rows) < 2 or not all(isinstance(row, dict) and row for row in rows):
        return None
    if not all(2 * len(row.keys() & rows[0].keys()) >= len(row) for row in rows):
        return None
    id_name = "record_id" if any("id" in row for row in rows) else "id"
    return [{id_name: name, **row} for name, row in data.items()]


def _parse(text: str, first_line: int = 1) -> Any:
    try:
        # Unlike orjson, json takes the NaN that Python programs write, and rounds no whole number.
        return json.loads(text, parse_float=_unrounded if _LONG_WHOLE.search(text) else None)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"line {line}, column {error.colno}: not valid JSON ({error.msg})") from None
    except RecursionError, ValueError:
        position, excess = _find_excess(text)
        line = first_line + text.count("\n", 0, position)
        raise InputError(f"line {line}: {excess}") from None


def _unrounded(text: str) -> float | Decimal:
    """A long id keeps its digits, though it is written with .0 at the end."""
    number = float(text)
    return Decimal(text) if _LONG_WHOLE.search(text) and Decimal(text) != Decimal(number) else number


def _find_excess(text: str) -> tuple[int, str]:
    """Where json gave up, and why: it tells neither for deep nesting or for thousands of digits."""
    depth = position = 0
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word.isdigit() and len(word) > sys.get_int_max_str_digits() > 0:
            return token.start(), f"a number has {len(word):,} digits; {NUMBER_LIMIT}"
        if word in ("]", "}"):
            depth -= 1
        elif word in ("[", "{"):
            depth += 1
            if depth == _FAR_TOO_DEEP:
                position = token.start()
                break
    return position, f"nested more than {MAX_NESTING} levels deep"
