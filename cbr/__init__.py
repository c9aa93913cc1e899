"""CoverCBR: case-based reasoning with exact, explained retrieval.

Names load on first use, so that ``cbr --help`` need not import NumPy or numba.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbr.public import *  # noqa: F403

    __version__: str
else:  # hidden from type checkers, which would take any name for one that it might supply

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("covercbr")
        # "from cbr import cli" asks here first, and must get on to the submodule without loading the rest.
        if name == "__all__" or not (name.startswith("_") or find_spec(f"cbr.{name}")):
            public = import_module("cbr.public")
            if hasattr(public, name):
                return getattr(public, name)
        raise AttributeError(f"module 'cbr' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))
