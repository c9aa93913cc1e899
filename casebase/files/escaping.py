"""Keep text from running as a spreadsheet formula or losing its outer spaces, and undo that on reading."""

import re

_FORMULA = re.compile(r"'*[=+\-@].", re.DOTALL)
_SPACED = re.compile(r"\A'*\s|\s'*\Z")


def escape(text: str) -> str:
    """Put a quote mark before a ``text`` that looks like a formula, and two around one that has outer spaces.

    >>> print(escape("=1+1"), escape(" a"), escape("plain"))
    '=1+1 ' a' plain
    """
    if _FORMULA.match(text):
        text = "'" + text
    return f"'{text}'" if _SPACED.search(text) else text


def unescape(text: str) -> str:
    """The inverse of `escape`. Quote marks that it would not have added stay."""
    if text.startswith("'") and text.endswith("'") and _SPACED.search(text[1:-1]):
        text = text[1:-1]
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
