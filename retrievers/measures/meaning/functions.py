"""Tell whether a user's embedding function is the one that made the vectors on the shelf."""

import dis
import inspect
import io
import pickle
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

import xxhash

_READS = ("LOAD_GLOBAL", "LOAD_DEREF")


def identity_of(function: Callable[..., Any]) -> list[Any]:
    """The name and the code of a ``function``, or of any other callable. They stay as they are from run to run."""
    while isinstance(function, partial):
        function = function.func
    plain = getattr(function, "__func__", function)
    plain = plain if inspect.isroutine(plain) else type(function).__call__
    code = getattr(plain, "__code__", None)
    return [
        getattr(plain, "__qualname__", ""),
        code and xxhash.xxh3_128_hexdigest(repr(_content(code)).encode()),
    ]


def state_of(function: Callable[..., Any]) -> str:
    """A hash of all that a ``function`` holds or names, such as a model. It is empty if any of that is out of reach."""
    file = _Hashing()
    try:
        _FunctionPickler(file).dump(function)
    except Exception:  # each library refuses in its own way
        return ""
    return file.hash.hexdigest()


def _content(code: CodeType) -> list[Any]:
    """What ``code`` does, wherever in its file it stands."""
    constants = [_content(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    constants = [sorted(map(repr, each)) if isinstance(each, frozenset) else each for each in constants]
    return [code.co_code, code.co_names, constants]


def _names_in(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return [*code.co_names, *inner]


def _logs_of(code: CodeType) -> set[str]:
    """The names that ``code`` reads only to append to them, which can make no difference to its result."""
    uses = [
        (step.argval, after.argval)
        for step, after in pairwise(dis.get_instructions(code))
        if step.opname in _READS
    ]
    return {name for name, _ in uses} - {name for name, method in uses if method not in ("append", "extend")}


class _Hashing(io.RawIOBase):
    """A file that keeps only the hash of what is written to it."""

    def __init__(self) -> None:
        self.hash = xxhash.xxh3_128()

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return len(data)


def _is_installed(file: str | None) -> bool:
    """Whether a ``file`` belongs to Python or to an installed package, and so changes only with its version."""
    return file is None or file.startswith(("<frozen", sys.base_prefix)) or "-packages" in file


class _FunctionPickler(pickle.Pickler):
    """Writes the user's own functions and classes as their code with all that it names, and a library by its name."""

    def reducer_override(self, held: Any) -> Any:
        if isinstance(held, ModuleType):
            if not _is_installed(getattr(held, "__file__", None)):
                raise pickle.PicklingError("anything in a module of the user's may have changed")
            return str, (f"{held.__name__} {getattr(held, '__version__', '')}",)
        if isinstance(held, type):
            file = getattr(inspect.getmodule(held), "__file__", None)
            if held.__module__ != "__main__" and _is_installed(file):
                return NotImplemented
            members = {
                name: each for name, each in vars(held).items() if name == "__call__" or name[:2] != "__"
            }
            return list, (), [held.__bases__, members]
        if not isinstance(held, FunctionType) or _is_installed(held.__code__.co_filename):
            return NotImplemented
        code, logs = held.__code__, _logs_of(held.__code__)
        named = [held.__globals__.get(name) for name in _names_in(code) if name not in logs]
        cells = zip(code.co_freevars, held.__closure__ or (), strict=True)
        enclosed = [cell.cell_contents for name, cell in cells if name not in logs]
        state = [repr(_content(code)), held.__defaults__, held.__kwdefaults__, named, enclosed]
        return list, (), state  # as the state of an object, so that a function may name itself
