"""Keep the numeric libraries to one thread for a while."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any


def on_one_thread(interface: str) -> AbstractContextManager[Any]:
    """A block in which the libraries with this ``interface``, ``"blas"`` or ``"openmp"``, use one thread."""
    libraries = _libraries(interface)
    # Another thread may be in such a block, and we must not take its limit for the one to go back to.
    if all(library["num_threads"] == 1 for library in libraries.info()):
        return nullcontext()
    return libraries.limit(limits=1)


@cache
def _libraries(interface: str) -> Any:
    """Those that are loaded. Finding them takes longer than a small fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api=interface)
