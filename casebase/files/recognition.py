"""Recognise the type of a column that is not one of numbers. The first recogniser to answer decides."""

import re
import shlex
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from casebase.files.distinct import DistinctCells
from casebase.schema.dates import looks_like_date
from casebase.schema.types.lists import SEPARATORS, Set, Vector, is_bracketed, members
from casebase.schema.values import LONG, MISSING_WORDS, caseless
from casebase.schema.words import SENTENCE_WORDS, have_words

# Besides sentences, these are free text: cells of so many words on average, where so many differ.
_MESSAGE_WORDS, _LEAST_MESSAGES = 7, 12
_TITLE_WORDS, _LEAST_TITLES = 2, 3  # if few repeat
_SUBJECT_WORDS, _LEAST_SUBJECTS = 3, 50
_MEMBER_WORDS = 4  # more are a clause of a sentence
_SAMPLE = 100  # distinct cells that are looked at closely
_LIST_SAMPLE, _FEW = 1000, 5  # in a few cells, no member need recur
_IN_AN_AMOUNT, _DIGITS = re.compile(r"\d,(\d|-)"), re.compile(r"[\d, ]+")
_LABEL = re.compile(r"\w[\w/+.-]*(?: [\w/+.-]+)?")
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_TRUTH_WORDS, _TRUTH_LETTERS = {"true", "false", "yes", "no"}, ({"y", "n"}, {"t", "f"})


class Guess(NamedTuple):
    """A type's name. `Column` describes the other fields."""

    type: str
    is_guess: bool = False
    remark: str = ""


class _Shown(NamedTuple):
    """The distinct values of some ``cells`` that are not missing, and their texts."""

    cells: DistinctCells
    values: list[Any]
    texts: list[str]

    @property
    def role(self) -> str:
        return self.cells.attribute.role

    @property
    def distinct_share(self) -> float:
        return len(self.texts) / len(self.cells.codes)


def type_shown(cells: DistinctCells) -> Guess:
    """The type that the ``cells`` show; "auto" if all are empty."""
    given = [v for v in cells.levels if v is not None and not (isinstance(v, str) and not v.strip())]
    telling = [v for v in given if not (isinstance(v, str) and caseless(v) in MISSING_WORDS)]
    if not telling:
        return Guess("category", is_guess=True) if given else Guess("auto")
    if any(map(is_collection, telling)):
        return Guess("vector" if _are_vectors(telling) else "set")
    shown = _Shown(cells, telling, [str(value).strip() for value in telling])
    for recognise in (_bracketed_lists, _truth_values, _dates, _separated_lists, _sentences, _titles):
        if guess := recognise(shown):
            return guess
    return Guess("category", is_guess=cells.attribute.name not in cells.raw.labelled)


def how_to_change(name: str, other_type: str) -> str:
    """The end of a remark on the type of the column with this ``name``."""
    option = f"--type {shlex.quote(name)}={other_type}"
    return f"If that is wrong, pass {option}, or change it later with cbr attribute retype."


def is_collection(value: Any) -> bool:
    """Whether a cell of a frame or of a dict has several members."""
    return isinstance(value, _COLLECTIONS)


def _bracketed_lists(shown: _Shown) -> Guess | None:
    """Lists as JSON or Python writes them."""
    if not all(map(is_bracketed, shown.texts)):
        return None
    if not any(text[0] == "[" or "," in text for text in shown.texts):  # such as (none) and {name}
        return None
    if _are_vectors(shown.texts):
        return Guess("vector")
    try:
        for text in shown.texts:
            Set().parse(text)
    except ValueError, TypeError:
        return None
    return Guess("set")


def _truth_values(shown: _Shown) -> Guess | None:
    """A solution keeps its yes and no, to answer in the user's words. A lone letter may stand for anything."""
    if len(shown.texts) > 20:
        return None
    words = set(map(caseless, shown.texts))
    if words <= {"true", "false"}:
        return Guess("boolean")
    # None is a third answer, and NO alone may be Norway.
    has_none = any(isinstance(level, str) and caseless(level) == "none" for level in shown.cells.levels)
    if shown.role == "solution" or has_none or shown.texts == ["NO"]:
        return None
    if words in _TRUTH_LETTERS:
        return Guess("boolean")
    if words & _TRUTH_WORDS and words <= _TRUTH_WORDS | {"y", "n"}:
        return Guess("boolean", is_guess=True)  # a third answer may yet come
    return None


def _dates(shown: _Shown) -> Guess | None:
    """Among texts that are mostly dates, a few others are mistakes, and many make a category."""
    sample = shown.texts[:_SAMPLE]
    if 2 * sum(map(looks_like_date, sample)) <= len(sample):
        return None
    strays = [text for text in shown.texts if not looks_like_date(text)]
    if len(strays) > max(1, len(shown.texts) // 10):
        return Guess("category")
    if strays:
        code = [text.strip() for text in shown.cells.texts()].index(strays[0])
        shown.cells.refuse_stray(code, strays[0], "dates")
    return Guess("date")


def _separated_lists(shown: _Shown) -> Guess | None:
    """Short members with one mark between them, which recur from cell to cell."""
    texts, name = shown.texts[:_LIST_SAMPLE], shown.cells.attribute.name
    mark = next((mark for mark in SEPARATORS if any(mark in text for text in texts)), None)
    if mark is None or shown.role != "problem" or any(text.startswith("[") for text in shown.texts):
        return None
    if mark == "," and any(_IN_AN_AMOUNT.search(text) and not _DIGITS.fullmatch(text) for text in texts):
        return None
    lists = [[caseless(part) for part in text.split(mark) if part.strip()] for text in texts]
    parts = [member for each in lists for member in each]
    if not parts or have_words(parts, _MEMBER_WORDS + 1):
        return None
    cells_with = Counter(member for each in lists for member in set(each))
    recurring = sum(cells_with[member] > 1 for member in parts) / len(parts)
    if mark == "\n" or (mark == "," and any(", " in text or text[-1:].isdigit() for text in texts)):
        # So people also write "Austin, TX" and "Smith, Ann", where each part keeps its place.
        places = {(member, place) for each in lists for place, member in enumerate(each)}
        is_mixed = len(places) > len(cells_with) or len(set(map(len, lists))) > 2
        is_list = (
            is_mixed and recurring > 0.5 and not all(len(each) == 2 and _is_number(each) for each in lists)
        )
    else:
        is_one_phrase = sum(mark in text for text in texts) == 1 and any(f"{mark} " in text for text in texts)
        are_labels = len(texts) <= _FEW and all(map(_LABEL.fullmatch, parts)) and not is_one_phrase
        is_list = recurring > 0.25 or are_labels
    if not is_list or 20 * sum(len(each) > 1 for each in lists) < len(lists):
        return None
    remark = f"{name} looks like lists with {mark.strip() or 'line breaks'} between their members, so it is a set. "
    return Guess("set", remark=remark + how_to_change(name, "category"))


def _is_number(parts: list[str]) -> bool:
    return all(part.lstrip("-").replace(".", "").isdigit() for part in parts)


def _sentences(shown: _Shown) -> Guess | None:
    if shown.distinct_share > 1 / 2:
        return Guess("text") if have_words(shown.texts, SENTENCE_WORDS) else None
    # Messages may repeat, as alerts do. But a solution that repeats is a class, however long its name.
    may_be_messages = len(shown.texts) >= _LEAST_MESSAGES and shown.role != "solution"
    return Guess("text") if may_be_messages and have_words(shown.texts, _MESSAGE_WORDS) else None


def _titles(shown: _Shown) -> Guess | None:
    """Short texts that seldom repeat. As a category, a new one would match nothing."""
    texts, name = shown.texts, shown.cells.attribute.name
    if shown.role != "problem" or name in shown.cells.raw.labelled:
        return None
    are_titles = (
        len(texts) >= _LEAST_TITLES and shown.distinct_share > 2 / 3 and have_words(texts, _TITLE_WORDS)
    )
    are_subjects = len(texts) >= _LEAST_SUBJECTS and have_words(texts, _SUBJECT_WORDS)
    if not (are_titles or are_subjects):
        return None
    remark = f"{name} looks like short texts, so it is matched by its words. "
    return Guess("text", is_guess=True, remark=remark + how_to_change(name, "category"))


def _are_vectors(collections: list[Any]) -> bool:
    """Lists of numbers, all of one length. Long whole numbers are ids, which a vector would round."""
    lengths = set()
    for items in collections:
        if isinstance(items, set | frozenset):
            return False
        try:
            vector = Vector().parse(items)
        except ValueError, TypeError, ArithmeticError:
            return False
        if max(map(abs, vector)) >= LONG:
            long = [item for item, number in zip(members(items), vector, strict=True) if abs(number) >= LONG]
            if any(str(item).lstrip("-").isdigit() for item in long):
                return False
        lengths.add(len(vector))
    return len(lengths) == 1
