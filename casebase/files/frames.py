"""Take the columns of a polars or pandas frame. Neither library is imported for it, and no thread pool is used."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from casebase.files.cells import Cells, is_polars
from casebase.files.raw import Raw, from_records
from casebase.schema.records import as_group

_DIGITS = {
    2: range(3, 6),
    4: range(6, 10),
}  # by a float's bytes: from the digits that it keeps to those it needs
_EXACT_POWERS = 22  # of ten, in a float64


def is_a_frame(source: Any) -> bool:
    """Whether a ``source`` is a pandas or polars frame."""
    return hasattr(type(source), "columns") and hasattr(type(source), "dtypes")


def from_frame(frame: Any) -> Raw:
    """The columns of a ``frame``. One of nested objects gives several, with dotted names."""
    names, columns, labelled = [], [], set()
    for name, series in _series(frame):
        if _is_nested(series):
            parts = from_records({name: cell} for cell in series.to_list())
            names += parts.names
            columns += parts.columns
            continue
        names.append(name)
        columns.append(_cells(series))
        if type(series.dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum"):
            labelled.add(name)
    return Raw(names, columns, len(frame), labelled=frozenset(labelled))


def _series(frame: Any) -> Iterator[tuple[str, Any]]:
    if is_polars(frame, "DataFrame"):
        return zip(frame.columns, frame.get_columns(), strict=True)
    return ((str(name), series) for name, series in frame.items())


def _is_nested(series: Any) -> bool:
    if is_polars(series, "Series"):
        return is_polars(series.dtype, "Struct")
    if series.dtype != object:
        return False
    first = next((cell for cell in series.to_numpy() if not isinstance(cell, float | None)), None)
    return as_group(first) is not None


def _cells(series: Any) -> Cells:
    """An array for plain numbers. Whole ones with gaps would turn into floats, which cannot hold long ids."""
    dtype = series.dtype
    if is_polars(series, "Series"):
        is_plain = dtype.is_float() or (
            dtype.is_integer() and not series.has_nulls() and "128" not in str(dtype)
        )
        return widened(series.to_numpy()) if is_plain else series
    if isinstance(dtype, np.dtype):
        return widened(series.to_numpy()) if dtype.kind in "iuf" else series
    if dtype.kind == "f" and hasattr(dtype, "numpy_dtype"):
        return widened(series.to_numpy(dtype.numpy_dtype, na_value=np.nan))
    return series


def widened(numbers: np.ndarray) -> np.ndarray:
    """Narrow floats as the shortest decimals that they stand for. Any other ``numbers`` stay as they are.

    >>> widened(np.array([46.3, 0, 1e-3], np.float32)).tolist()
    [46.3, 0.0, 0.001]
    """
    if numbers.dtype.kind != "f" or numbers.itemsize not in _DIGITS:
        return numbers
    wide = numbers.astype(np.float64)
    rows = np.flatnonzero(np.isfinite(wide) & (wide != 0))
    for digits in _DIGITS[numbers.itemsize]:
        decimals = digits - 1 - np.floor(np.log10(np.abs(wide[rows])))
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        rounded = np.rint(wide[rows] * up / down) / up * down
        with np.errstate(over="ignore"):
            fits = (rounded.astype(numbers.dtype) == numbers[rows]) & (np.abs(decimals) <= _EXACT_POWERS)
        wide[rows[fits]] = rounded[fits]
        rows = rows[~fits]
    wide[rows] = numbers[rows].astype(str).astype(np.float64)  # slow, and only for the very large or small
    return wide
