"""Columns of Python values, as a polars frame or, a part at a time, as a file."""

import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

from casebase.durable import replacing
from casebase.errors import InputError
from casebase.files.write import writable_format, write_rows
from casebase.forking import with_polars
from casebase.schema.values import jsonable

Part = Mapping[str, list[Any]]  # columns of equal length, with None for a missing value


def as_frame(part: Part) -> Any:
    """A polars frame. A column of ``part`` that no one type holds becomes text."""
    import polars as pl

    return pl.DataFrame([_series(name, values) for name, values in part.items()])


def write_parts(path: Path, parts: Iterable[Part]) -> int:
    """Write ``parts`` one below the other to ``path``, whole or not at all. Returns the number of rows.

    Only one is in memory at a time. A later one may bring further columns, so they wait on the disk.
    """
    kind = writable_format(path)
    names: dict[str, None] = {}
    waiting: list[Path] = []
    rows = 0
    try:
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            for part in parts:
                names |= dict.fromkeys(part)
                rows += len(next(iter(part.values())))
                waiting.append(Path(folder, str(len(waiting))))
                waiting[-1].write_bytes(pickle.dumps(part))
            if kind == "parquet":
                (joined,) = with_polars(_joined_as_parquet, waiting, Path(folder, "all"))
                with joined.open("rb") as source, replacing(path) as target:
                    shutil.copyfileobj(source, target)
            else:
                write_rows(
                    path,
                    list(names),
                    (row for each in waiting for row in _records(_loaded(each), kind == "xlsx")),
                )
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return rows


def _loaded(path: Path) -> Part:
    return pickle.loads(path.read_bytes())  # our own, in a folder that only this user can open


def _records(part: Part, with_dates: bool) -> Iterator[dict[str, Any]]:
    convert = _date_or_json if with_dates else jsonable
    return (dict(zip(part, map(convert, row), strict=True)) for row in zip(*part.values(), strict=True))


def _date_or_json(value: Any) -> Any:
    """A worksheet has dates from 1900 on, and no zones."""
    fits = isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None)
    return value if fits else jsonable(value)


def _joined_as_parquet(parts: list[Path], target: Path) -> Iterator[Path]:
    import polars as pl

    empty = []
    for path in parts:
        frame = as_frame(_loaded(path))
        frame.write_parquet(path)
        empty.append(frame.clear())
    common = pl.concat(empty, how="diagonal_relaxed")
    common = common.cast({name: pl.String for name, dtype in common.schema.items() if dtype == pl.Null})
    for path in parts:
        pl.concat([common, pl.read_parquet(path.read_bytes())], how="diagonal_relaxed").write_parquet(path)
    pl.scan_parquet(parts, glob=False).sink_parquet(target)
    yield target


def _series(name: str, values: list[Any]) -> Any:
    import polars as pl

    kinds = set(map(type, values)) - {type(None)}
    is_zoned = datetime in kinds and any(getattr(value, "tzinfo", None) for value in values)
    is_long = int in kinds and any(type(value) is int and abs(value) > 2**53 for value in values)
    if kinds == {int, float} and not is_long:
        return pl.Series(name, values, pl.Float64)
    if kinds in ({date}, {datetime}) and not is_zoned:
        return pl.Series(name, values)
    values = list(map(jsonable, values))
    if kinds == {int} and max(filter(None, values), default=0) >= 2**63:
        kinds = {int, str}
    if len(kinds) > 1 and not kinds <= {list, tuple, frozenset}:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(name, values, strict=False)
