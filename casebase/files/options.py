"""What a user can say about a file that the file does not say itself."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import field, frozen

from casebase.errors import InputError, unknown
from casebase.settings import number, one_of


@frozen(kw_only=True)
class ReadOptions:
    """Each field is also a command-line option, and a keyword of every method that reads a source."""

    encoding: str = "utf-8-sig"
    separator: str | None = None
    decimal: str | None = field(default=None, validator=one_of(None, ".", ","))
    day_first: bool | None = None
    header_line: int | None = field(default=None, validator=number(1, whole=True, optional=True))
    sheet: str | None = None  # of a workbook, or the table of a TinyDB file
    missing: Sequence[str] = ()  # further words that mean "no value"
    types: Mapping[str, str] = field(factory=dict)

    def choose(self, what: str, candidates: list[str], known: Iterable[str]) -> str:
        """The sheet or table to read: the one that `sheet` names among the known, or the only candidate."""
        if self.sheet is None and len(candidates) != 1:
            raise InputError(f"choose a {what} with --sheet: {', '.join(candidates)}", "sheet")
        if self.sheet is not None and self.sheet not in known:
            raise InputError(unknown(what, self.sheet, known), "sheet")
        return self.sheet or candidates[0]
