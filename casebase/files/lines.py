"""The lines of a text file, which may be gzipped."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from casebase.errors import InputError
from casebase.files.limits import MAX_LINE, check_expansion


def is_zipped(path: Path) -> bool:
    """Whether the name says that the file is gzipped."""
    return path.suffix.lower() == ".gz"


def read_lines(path: Path, encoding: str, *, any_length: bool = False) -> Iterator[str]:
    """Yield each line with its ending. With ``any_length``, a line over the limit comes in pieces."""
    if is_zipped(path) and path.is_file():  # a pipe cannot be read twice
        _check_unpacked_size(path)
    opener: Any = gzip.open if is_zipped(path) else open
    advice = "Pass --encoding, such as --encoding cp1252 or --encoding utf-16"
    try:
        # Bytes that do not decode become surrogates, so that the message can name their line.
        with opener(path, "rt", encoding=encoding, errors="surrogateescape", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                try:
                    if "\0" in line or not (line.isascii() or line.encode()):
                        raise UnicodeError
                except UnicodeError:
                    name = encoding.removesuffix("-sig")
                    raise InputError(f"line {number} is not {name} text. {advice}") from None
                if len(line) == MAX_LINE and not any_length:
                    raise InputError(f"line {number} is longer than {MAX_LINE:,} characters")
                yield line
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{error}. {advice}") from None


def _check_unpacked_size(path: Path) -> None:
    """Unpacking is far quicker than parsing, so a pass that keeps nothing comes first."""
    packed, line = path.stat().st_size, 1
    with gzip.open(path) as file:
        while block := file.read(1 << 18):
            check_expansion(packed, file.tell(), f"by line {line}, the file", "If it is meant so, unzip it")
            line += block.count(b"\n")
