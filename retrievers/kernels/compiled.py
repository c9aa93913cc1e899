"""The settings that all numba kernels share."""

import inspect
from collections.abc import Callable
from typing import Any

import numba

from retrievers.kernels.cache import keep_on_disk
from retrievers.kernels.interrupts import safely_interruptible
from retrievers.kernels.linking import HelperCompiler
from retrievers.kernels.sources import sources_of

# Kernels get their arrays from Python and allocate none. Without reference counting (_nrt) they compile
# faster, and passing a tuple of arrays costs no atomic operations.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Make an entry point, called from Python and cached on disk."""
    dispatcher = _jit(function)
    if not numba.config.DISABLE_JIT:
        keep_on_disk(dispatcher)
        dispatcher.compile = safely_interruptible(dispatcher.compile)
    return dispatcher


class Pinned:
    """Calls a ``kernel`` without looking at its arguments' types again. For fifty arrays, that is as slow as a search.

    All calls with one key must have arguments of the same types, and all their arrays must be contiguous.
    """

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._entries: dict[Any, Any] = {}

    def __call__(self, key: Any, *arguments: Any) -> Any:
        """Run the kernel on these ``arguments``, as it was compiled for the first with this ``key``."""
        entry = self._entries.get(key)
        if entry is None:
            is_compiled = not numba.config.DISABLE_JIT
            entry = self._kernel.compile(tuple(map(numba.typeof, arguments))) if is_compiled else self._kernel
            self._entries[key] = entry
        return entry(*arguments)


def helper(function: Callable[..., Any]) -> Any:
    """Make a function that only kernels call."""
    return _compiled_once(_jit(function, no_cpython_wrapper=True, pipeline_class=HelperCompiler))


def summing(function: Callable[..., Any]) -> Any:
    """Make a helper whose sums may be taken in any order, so that they run in the vector registers."""
    return _compiled_once(
        _jit(
            function, no_cpython_wrapper=True, pipeline_class=HelperCompiler, fastmath={"reassoc", "contract"}
        )
    )


def inlined(function: Callable[..., Any]) -> Any:
    """Make a small helper for inner loops."""
    return _compiled_once(
        _jit(function, no_cpython_wrapper=True, pipeline_class=HelperCompiler, forceinline=True)
    )


def _compiled_once(dispatcher: Any) -> Any:
    """numba would compile a helper again for each constant that is passed to it. LLVM folds those anyway."""
    if numba.config.DISABLE_JIT:
        return dispatcher
    template_for = dispatcher.get_call_template

    def without_constants(arguments: Any, keywords: Any) -> Any:
        return template_for(tuple(map(numba.types.unliteral, arguments)), keywords)

    dispatcher.get_call_template = without_constants
    return dispatcher


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    # Read the sources now: by the time that a kernel uses this function, an upgrade may have replaced them.
    sources_of(inspect.getfile(function))
    return numba.njit(**_OPTIONS, **options)(function)
