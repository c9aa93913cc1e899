"""The file formats, and the reader of each."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from casebase.errors import InputError
from casebase.files.arff_files import read_arff
from casebase.files.delimited import read_delimited
from casebase.files.documents import read_json, read_json_lines
from casebase.files.lines import is_zipped
from casebase.files.options import ReadOptions
from casebase.files.parquet import read_parquet
from casebase.files.raw import Raw
from casebase.files.workbook import read_workbook
from casebase.files.yaml_files import read_yaml

# Those that are also written.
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
_ONLY_READ = {".yaml": "yaml", ".yml": "yaml", ".arff": "arff"}
_READERS = {
    "json": read_json,
    "jsonl": read_json_lines,
    "parquet": read_parquet,
    "xlsx": read_workbook,
    "yaml": read_yaml,
    "arff": read_arff,
}


def format_of(path: Path) -> str | None:
    """The format that the suffix names, before any ``.gz``."""
    return (FORMATS | _ONLY_READ).get((path.with_suffix("") if is_zipped(path) else path).suffix.lower())


def read_file(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """Yield the file whole, or in batches where the format allows. Other suffixes are read as CSV."""
    try:
        path.stat()
        yield from _READERS.get(format_of(path) or "", read_delimited)(path, options, batch)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', None) or error}") from None
