"""Read texts as numbers, in the spellings that spreadsheets write. An empty text is a missing value."""

import re
from collections.abc import Iterable

import numpy as np
import orjson

from casebase.schema.units import CURRENCY_SIGNS, split_unit
from casebase.schema.values import MISSING_WORDS, with_plain_digits

_MISSING = MISSING_WORDS | {"-nan", "+nan"}  # as C programs print it
_USUAL_GAPS = (b"", b"NA", b"N/A", b"NaN", b"nan", b"null", b"?")
_CURRENCY_FIRST = re.compile(rf"([-+]?)[{CURRENCY_SIGNS}]\s?")
_SIGNS_LAST = (*CURRENCY_SIGNS, "%")
# As accounts write a negative amount: in brackets, or with the minus last.
_OWED = re.compile(rf"[{CURRENCY_SIGNS}]?\s?\((.*\d.*)\)|(.*[.,].*\d)-")
_POINTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}+(?:[\s'’]\d{3})+(?:[.,]\d+)?")
_SPACE = re.compile(r"[\s'’]")
_GROUP_MARK = {".": ",", ",": "."}
_SPELLING = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d++|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})++{lakhs})(?:[{decimal}]\d*+)?|[{decimal}]\d++)"
        r"(?:[eE][-+]?\d++)?",
        re.ASCII,
    )
    for decimal, group, lakhs in ((".", ",", r"|[1-9]\d?(?:,\d\d(?=,))++,\d{3}"), (",", ".", ""))
}


def from_packed(packed: bytes) -> np.ndarray | None:
    r"""Read cells with NUL between them, if each is a usual gap or a number as JSON spells it.

    This is the quick way for most columns. JSON has no leading zeros, so codes do not pass.

    >>> from_packed(b"1.5\0NA\0\0-2").tolist(), from_packed(b"1\x00007")
    ([1.5, nan, nan, -2.0], None)
    """
    words = packed.translate(None, b"0123456789.+-eE\0")
    listed = b",%s," % packed.replace(b"\0", b",")
    gaps = []
    for gap in _USUAL_GAPS:
        if gap in words:
            gaps.append(b",%s," % gap)
            words = words.replace(gap, b"")
    if words:
        return None
    for gap in gaps:
        if gap in listed:
            listed = listed.replace(gap, b",null,").replace(gap, b",null,")  # neighbours share a comma
    try:
        return np.fromiter(orjson.loads(b"[%s]" % listed[1:-1]), np.float64)
    except orjson.JSONDecodeError:
        return None


def from_plain(texts: list[str]) -> np.ndarray | None:
    """Read the texts, if each is empty or a number as programs write it."""
    joined = "".join(texts)
    if not joined.isascii() or "_" in joined:  # Python would read 1_000, and the digits of any script
        return None
    try:
        return to_floats(texts)
    except ValueError:
        return None


def to_floats(texts: list[str]) -> np.ndarray:
    """Read texts that are empty or plain numbers. Raises ValueError for any other."""
    values = from_packed("\0".join(texts).encode())
    if values is not None and len(values) == len(texts):
        return values
    return np.array([float(text or "nan") for text in texts])


def without_missing(texts: Iterable[str]) -> list[str]:
    """Trim the texts, and empty those that mean "no value"."""
    return ["" if text.lower() in _MISSING else text for text in map(str.strip, texts)]


def bare(text: str) -> str:
    """Take off currency and percent signs and spaces between thousands, and write digits and the minus plainly.

    >>> bare("−1 200,50 €"), bare("($1,250)")
    ('-1200,50', '-1,250')
    """
    text = with_plain_digits(text).removesuffix(",-")  # which says that there are no cents
    if text.endswith((")", "-")) and (owed := _OWED.fullmatch(text)):
        text = "-" + (owed[1] or owed[2]).strip()
    if currency := _CURRENCY_FIRST.match(text):
        text = currency[1] + text[currency.end() :]
    elif text.endswith(_SIGNS_LAST):
        text = text[:-1].rstrip()
    return _SPACE.sub("", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def respelled(texts: list[str], decimal: str) -> list[str]:
    """Bare texts with this decimal mark, as programs write them. What is no such number becomes empty.

    >>> respelled(["1.200,5", "1,200.5"], ",")
    ['1200.5', '']
    """
    fits, group = _SPELLING[decimal].fullmatch, _GROUP_MARK[decimal]
    return [text.replace(group, "").replace(",", ".") if fits(text) else "" for text in texts]


def may_be_thousands(texts: Iterable[str]) -> bool:
    """Whether the points in these bare ``texts`` look more like thousands marks than a program's decimals do.

    A program writes either as many decimals in every number, or no zeros at the end.

    >>> may_be_thousands(["45.000", "8.250", "900"]), may_be_thousands(["45.125", "8.250"])
    (True, False)
    """
    pointed, has_whole = [], False
    for text in texts:
        if "." not in text:
            has_whole = has_whole or text not in ("", "0")
        elif _POINTED_THOUSANDS.fullmatch(text):
            pointed.append(text)
        else:
            return False
    if has_whole:
        return any(text.endswith("0") for text in pointed)
    return bool(pointed) and all(text.endswith("00") for text in pointed)


def shown_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark, if these are numbers that can be read with only one."""
    marks = list(_SPELLING)
    for text in filter(None, without_missing(texts)):
        text = bare(split_unit(text)[0])
        marks = [mark for mark in marks if _SPELLING[mark].fullmatch(text)]
        if not marks:
            break
    return marks[0] if len(marks) == 1 else None
