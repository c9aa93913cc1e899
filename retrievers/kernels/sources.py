"""Which source files a kernel is made from, and a stamp of their content.

A compiled kernel holds copies of the helpers and constants that it uses. They can come from its own file, or
from any file of ours that it imports, however indirectly. Imports are read from the text, so the answer is the
same whatever has been imported so far.
"""

import re
from functools import cache
from pathlib import Path

import xxhash

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("casebase", "retrievers", "cbr")
# What the cache imports to do its own work never reaches a kernel.
_CACHE = _ROOT / "retrievers" / "kernels" / "cache.py"

# Parsing would slow every start. These are enough, since ruff forbids relative imports and ``import a, b``.
_FROM_IMPORT = re.compile(r"from ([\w.]+) import (\([^)]*\)|.*)")
_PLAIN_IMPORT = re.compile(r"import ([\w.]+)")
_COMMENT = re.compile(r"#.*")


@cache
def _first_seen(file: Path) -> bytes:
    return file.read_bytes()


@cache
def _file_of(module: str) -> Path | None:
    path = _ROOT.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in _PACKAGES


@cache
def imported_by(file: Path) -> frozenset[Path]:
    """The files of ours that ``file`` names in its import statements."""
    text = _COMMENT.sub("", _first_seen(file).decode())
    modules = [module for module in _PLAIN_IMPORT.findall(text) if _is_ours(module)]
    for module, names in _FROM_IMPORT.findall(text):
        if _is_ours(module) and (found := _file_of(module)):
            modules.append(module)
            if found.name == "__init__.py":  # the names may be modules of this package
                modules += [f"{module}.{name}" for name in re.findall(r"\w+", names)]
    return frozenset(filter(None, map(_file_of, modules)))


class Sources:
    """A file and all that it imports, as this process first saw them. Raises `OSError` if one is unreadable."""

    def __init__(self, file: Path) -> None:
        self.files = {file}
        waiting = [file]
        while waiting:
            new = imported_by(waiting.pop()) - self.files
            self.files |= new
            waiting += new - {_CACHE}
        # Paths are left out, so that a copy of an installation can use the kernels that came with it.
        digests = sorted(xxhash.xxh3_128_digest(_first_seen(file)) for file in self.files)
        self.stamp = xxhash.xxh3_64_hexdigest(b"".join(digests))

    def are_unchanged(self) -> bool:
        """False after an upgrade or an edit under a running process, whose code may now be of either version."""
        try:
            return all(file.read_bytes() == _first_seen(file) for file in self.files)
        except OSError:
            return False


@cache
def sources_of(file: str) -> Sources | None:
    """The sources of the kernels in ``file``, or None in an installation that has no source files."""
    try:
        return Sources(Path(file))
    except OSError:
        return None
