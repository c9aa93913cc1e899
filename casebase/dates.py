"""Dates: reading their spellings, and placing them on a number line."""

from datetime import UTC, date, datetime, timedelta

# Dates are compared as whole microseconds, which float64 holds exactly.
DAY = 86_400_000_000.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_date(text: str) -> date:
    """Read a date, or a date with a time. Raises ValueError with the reason."""
    text = text.strip()
    return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)


def to_number(value: date) -> float:
    """Microseconds since 1970. A time with no zone counts as UTC."""
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return float((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1))


def from_number(number: float) -> date:
    """The inverse of `to_number`; midnight gives a plain date."""
    moment = (_EPOCH + timedelta(microseconds=round(number))).replace(tzinfo=None)
    return moment.date() if number % DAY == 0 else moment
