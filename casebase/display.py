"""Tables for a notebook. Every value is escaped, so a case's text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any

MOST_ROWS = 30
_LONGEST = 200


def html_table(header: Iterable[Any], rows: Iterable[Sequence[Any]], caption: str = "") -> str:
    """The first ``rows`` under a ``header`` and a ``caption``, with a mark if there are more."""
    shown = list(islice(rows, MOST_ROWS + 1))
    if len(shown) > MOST_ROWS:
        shown[-1] = ["…"]
    lines = [_row("th", header), *(_row("td", row) for row in shown)]
    # The classes keep Jupyter from typesetting what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p><table>{"".join(lines)}</table></div>'


def _row(tag: str, values: Iterable[Any]) -> str:
    cells = "".join(f"<{tag}>{escape(_text(value))}</{tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    if isinstance(value, frozenset):
        value = "; ".join(sorted(map(str, value)))
    text = "" if value is None else str(value)
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
