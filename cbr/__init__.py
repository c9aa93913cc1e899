"""CoverCBR: case-based reasoning with exact, explained retrieval.

Names load on first use, so that ``cbr --help`` need not import NumPy or numba.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbr.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("covercbr")
    # "from cbr import cli" asks here first, and must get on to the submodule without loading the rest.
    if name != "__all__" and (name.startswith("_") or find_spec(f"cbr.{name}")):
        raise AttributeError(name)
    return getattr(import_module("cbr.public"), name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
