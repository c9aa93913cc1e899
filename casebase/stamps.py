"""Tell whether what a plug-in cached was made by the same code with the same settings."""

import inspect
import pickle
from functools import cache
from pathlib import Path
from typing import Any, cast

import xxhash


def stamp_of(plug_in: object) -> str | None:
    """A hash of all that ``plug_in`` holds, and of the file that defines its class.

    None if either is out of reach, as for an object with a connection, or a class defined in a function or a
    notebook. Nothing that it made can then be trusted to another run.
    """
    try:
        held = pickle.dumps(plug_in)
        source = _source_of(cast(Any, type(plug_in)))
    except pickle.PicklingError, AttributeError, TypeError, ValueError, OSError:
        return None
    return xxhash.xxh3_128_hexdigest(held + source)


@cache  # the file may be edited later, while this process goes on with the class that it has
def _source_of(kind: type) -> bytes:
    return Path(inspect.getfile(kind)).read_bytes()
