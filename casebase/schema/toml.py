"""Parse TOML, within limits that keep every later walk through it quick and shallow."""

import re
import tomllib
from typing import Any

from casebase.errors import ModelError

MAX_LENGTH = 64_000_000
MAX_DEPTH = 110  # a taxonomy of 100 levels fits
# The parser's memory grows with the square of a dotted key's parts, so a long one is refused unparsed.
_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_PART}\.){{{MAX_DEPTH}}}", re.MULTILINE)


def parse_toml(text: str, what: str) -> dict[str, Any]:
    """The tables of a TOML text. ``what`` names it in errors."""
    if len(text) > MAX_LENGTH:
        raise ModelError(f"{what} is longer than the limit of {MAX_LENGTH:,} characters")
    too_deep = ModelError(f"{what} is nested deeper than the limit of {MAX_DEPTH} levels")
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError as error:
        raise ModelError(f"{what} is not valid TOML: {error}") from None
    except ValueError:
        raise ModelError(f"{what} has a number with thousands of digits") from None
    level: list[Any] = [tables]
    for _ in range(MAX_DEPTH):
        items: list[Any] = []
        for parent in level:
            items += parent.values() if isinstance(parent, dict) else parent
        level = [item for item in items if isinstance(item, dict | list)]
        if not level:
            return tables
    raise too_deep
