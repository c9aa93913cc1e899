"""Recognise the type of a column that is not one of numbers."""

from typing import Any

import numpy as np
import orjson

from casebase.files.distinct import DistinctCells
from casebase.schema.dates import looks_like_date
from casebase.schema.types.lists import Set, Vector
from casebase.schema.values import LONG, MISSING_WORDS, caseless
from casebase.schema.words import words_of

_SENTENCE_WORDS = 5  # at this many words a cell on average, a column is free text
_MESSAGE_WORDS, _LEAST_MESSAGES = 7, 12  # or at this many, in this many different cells, if they often repeat
_SAMPLE = 100  # distinct cells that are looked at closely
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def type_shown(cells: DistinctCells) -> str:
    """The name of the type that the ``cells`` show; "auto" if all are empty."""
    given = [v for v in cells.levels if v is not None and not (isinstance(v, str) and not v.strip())]
    telling = [v for v in given if not (isinstance(v, str) and caseless(v) in MISSING_WORDS)]
    if not telling:
        return "category" if given else "auto"
    if any(map(is_collection, telling)) or all(map(_is_json_list, telling)):
        return "vector" if _are_vectors(telling) else "set"
    texts = [str(value) for value in telling]
    if len(texts) <= 8 and {caseless(text) for text in texts} <= {"true", "false"}:
        return "boolean"
    sample = texts[:_SAMPLE]
    if 2 * sum(map(looks_like_date, sample)) > len(sample):
        return _date_or_category(cells, texts)
    if 2 * len(texts) > len(cells.codes):
        return "text" if _have_words(texts, _SENTENCE_WORDS) else "category"
    # Messages may repeat, as alerts do. But a solution that repeats is a class, however long its name.
    may_be_messages = len(texts) >= _LEAST_MESSAGES and cells.attribute.role != "solution"
    return "text" if may_be_messages and _have_words(texts, _MESSAGE_WORDS) else "category"


def is_collection(value: Any) -> bool:
    """Whether a cell of a frame or of a dict has several members."""
    return isinstance(value, _COLLECTIONS)


def _have_words(texts: list[str], least: int) -> bool:
    """Whether the ``texts`` have at ``least`` this many words on average."""
    if sum(len(text.split()) for text in texts) >= least * len(texts):
        return True
    # Where a script has no spaces, `words_of` gives about three pieces for each word.
    sample = texts[:_SAMPLE]
    pieces = sum(len(words_of(text)) for text in sample if not text.isascii())
    return pieces >= 3 * least * len(sample)


def _date_or_category(cells: DistinctCells, texts: list[str]) -> str:
    """Among texts that are mostly dates, a few others are mistakes, and many make a category."""
    strays = [text for text in texts if not looks_like_date(text)]
    if len(strays) > max(1, len(texts) // 10):
        return "category"
    if strays:
        cells.refuse_stray(cells.texts().index(strays[0]), strays[0], "dates")
    return "date"


def _is_json_list(value: Any) -> bool:
    if not str(value).startswith("["):
        return False
    try:
        Set().parse(value)
    except (ValueError, TypeError):
        return False
    return True


def _are_vectors(collections: list[Any]) -> bool:
    """Lists of numbers, all of one length. Long whole numbers are ids, which a vector would round."""
    lengths = set()
    for items in collections:
        if isinstance(items, set | frozenset):
            return False
        try:
            vector = Vector().parse(items)
        except (ValueError, TypeError, ArithmeticError):
            return False
        if max(map(abs, vector)) >= LONG:
            members = orjson.loads(items) if isinstance(items, str) else items
            long = [member for member, number in zip(members, vector, strict=True) if abs(number) >= LONG]
            if not all(isinstance(member, float | np.floating) for member in long):
                return False
        lengths.add(len(vector))
    return len(lengths) == 1
