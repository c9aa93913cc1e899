"""Dates: reading their spellings, and placing them on a number line."""

import re
from datetime import UTC, date, datetime, timedelta

from casebase.errors import InputError
from casebase.schema.values import with_plain_digits

# Dates are compared as whole microseconds, which float64 holds exactly.
DAY = 86_400_000_000.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_SPELLED = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/.]|\.? ){_PART}(?:[-/.]|[.,]? ){_PART}"
    r"(?:,?[ t](\d{1,2}):(\d\d)(?::(\d\d))? ?([ap]m)?)?"
)
# As mail, C, Java and JavaScript write a moment: the month by name, a time, and perhaps a zone.
_STAMP = re.compile(
    r"(?=.*\b\d{4}\b)((?:[a-z]{3},? )?(?:[a-z]{3} +\d\d?|\d\d? [a-z]{3})(?: \d{4})? \d\d:\d\d:\d\d)"
    r"(?: (?:gmt|utc)?([-+]\d{4})| ((?![ap]m)[a-z]{1,5}))?( \d{4})?(?: \(.*\))?"
)
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_IN_UTC = re.compile(r"(?<=\d) ?(?:UTC|GMT)\Z")
_DATE_HINT = re.compile(r"\d.*[-/. ].*[-/. ].*\d|[A-Za-z]{3,9}\.? \d.* \d|\A\d{8}T\d{4}")


class AmbiguousDateError(InputError):
    """Day and month could stand in either order."""


def parse_date(text: str, day_first: bool | None = None) -> date:
    """Read a date, or a date with a time. Raises ValueError for any other text.

    >>> parse_date("March 4, 2024") == parse_date("04.03.2024") == parse_date("3/4/2024", day_first=False)
    True
    """
    text = _plainly(text.strip())
    try:
        if len(text) <= 10:
            return date.fromisoformat(text)
        return datetime.fromisoformat(_IN_UTC.sub("Z", text) if text[-1] in "CT" else text)
    except ValueError:
        if stamp := _STAMP.fullmatch(text.lower()):
            return _from_stamp(*stamp.groups(""))
        match = _SPELLED.fullmatch(text.lower())
        if match is None:
            raise
    first, mark, second, third, hour, minute, seconds, half = match.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha():
        month, day, year = first, second, third
    elif second.isalpha() or _day_comes_first(text, int(first), int(second), mark, day_first):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if len(year) not in (2, 4) or (mark == "." and len(year) == 2 and len(day + month) < 4):
        raise ValueError(text)  # such as the version number 1.2.10
    parts = (datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year, _month(month), int(day))
    if hour is None:
        return date(*parts)
    hours = int(hour)
    if half:  # 12 am is 0:00, and 12 pm is 12:00
        hours = hours % 12 + (12 if half == "pm" else 0)
    return datetime(*parts, hours, int(minute), int(seconds or 0))


def _plainly(text: str) -> str:
    return text if text.isascii() else _EAST_ASIAN.sub(r"\1-\2-\3", with_plain_digits(text))


def _from_stamp(start: str, offset: str, zone: str, year: str) -> datetime:
    """A zone's name counts if it is UTC or North American. Any other may mean several, so it is passed over."""
    from email.utils import parsedate_to_datetime

    day, _, time = start.rpartition(" ")
    return parsedate_to_datetime(f"{day}{year} {time} {offset or zone}")


def looks_like_date(text: str, day_first: bool | None = None) -> bool:
    """Whether a ``text`` of unknown type is a date, be it an ambiguous one. Digits alone, as in 20240331, are not."""
    if len(text) >= 80 or not _DATE_HINT.search(_plainly(text)):
        return False
    try:
        parse_date(text, day_first)
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)
    return True


def is_ambiguous(text: str) -> bool:
    """Whether `parse_date` must be told the order of day and month to read ``text``."""
    try:
        parse_date(text)
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)
    return False


def _day_comes_first(text: str, first: int, second: int, mark: str, day_first: bool | None) -> bool:
    if day_first is not None:
        return day_first
    if first > 12 or second > 12 or first == second:
        return first > 12
    if mark.startswith("."):  # dotted dates start with the day wherever they are used
        return True
    raise AmbiguousDateError(f"{text!r} could have the day or the month first; write it as YYYY-MM-DD")


def _month(name: str) -> int:
    for number, month in enumerate(_MONTHS.split(), 1):
        if month.startswith(name):
            return number
    return int(name)


def to_number(value: date) -> float:
    """Microseconds since 1970. A time with no zone counts as UTC."""
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return float((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1))


def from_number(number: float) -> date:
    """The inverse of `to_number`; midnight gives a plain date."""
    number = min(max(number, to_number(date.min)), to_number(date.max))  # an interval's end may lie beyond
    moment = (_EPOCH + timedelta(microseconds=round(number))).replace(tzinfo=None)
    return moment.date() if number % DAY == 0 else moment
