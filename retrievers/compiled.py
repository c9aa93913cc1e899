"""The settings that all numba kernels share."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from casebase.progress import notices

Decorator = Callable[[Callable[..., Any]], Any]

# Kernels get their arrays from Python and allocate none. Without reference counting (_nrt) they compile
# faster, and passing a tuple of arrays costs no atomic operations.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

kernel: Decorator = numba.njit(cache=True, **_OPTIONS)
"""An entry point, called from Python and cached on disk."""

helper: Decorator = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
"""A function that only kernels call."""

inlined: Decorator = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
"""A small helper for inner loops."""


class _CompileNotice(event.Listener):
    """Explains the pause when a kernel is not yet in numba's cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith(
            ("retrievers.", "cbr.")
        ):
            self.said = True
            notices.info("Compiling for this machine. This takes some seconds, and only the first time.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
