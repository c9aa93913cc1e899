"""What a user can say about a file that the file does not say itself."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TypedDict

from attrs import field, frozen

from casebase.errors import InputError, unknown
from casebase.keywords import checks_keywords
from casebase.settings import number, one_of


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, for annotating ``**options``."""

    encoding: str
    separator: str | None
    decimal: str | None
    day_first: bool | None
    header: bool
    header_line: int | None
    sheet: str | None
    missing: Sequence[str]
    types: Mapping[str, str]


@checks_keywords
@frozen(kw_only=True)
class ReadOptions:
    """How to read a source.

    Each field but the last is a command-line option, and a keyword of every method that reads one.

    Args:
        encoding: That of a text file.
        separator: The character between the cells of a CSV file. By default, the one that fits the first lines.
        decimal: The decimal mark, ``"."`` or ``","``. By default, the one that the numbers show.
        day_first: Whether 01/02/2024 is in February. By default, what the column's other dates show.
        header: Whether the file has column names. Otherwise they are ``column_1`` and so on.
        header_line: The line that has the column names, counted from 1.
        sheet: The sheet of a workbook, or the table of a TinyDB file.
        missing: Further words that mean "no value".
        types: The types of columns that the model leaves open, by name.
        known_names: The model's names, by which a header is known. The readers fill this in.
    """

    encoding: str = "utf-8-sig"
    separator: str | None = None
    decimal: str | None = field(default=None, validator=one_of(None, ".", ","))
    day_first: bool | None = None
    header: bool = field(default=True, validator=one_of(True, False))
    header_line: int | None = field(default=None, validator=number(1, whole=True, optional=True))
    sheet: str | None = None
    missing: Sequence[str] = ()
    types: Mapping[str, str] = field(factory=dict)
    known_names: Container[str] = ()

    def __attrs_post_init__(self) -> None:
        if self.header_line and not self.header:
            raise InputError("--header-line and --no-header contradict each other", "header_line")

    def choose(self, what: str, candidates: list[str], known: Iterable[str]) -> str:
        """The sheet or table to read: the one that `sheet` names among the known, or the only candidate."""
        if self.sheet is None and len(candidates) != 1:
            raise InputError(f"choose a {what} with --sheet: {', '.join(candidates)}", "sheet")
        if self.sheet is not None and self.sheet not in known:
            raise InputError(unknown(what, self.sheet, known), "sheet")
        return self.sheet or candidates[0]
