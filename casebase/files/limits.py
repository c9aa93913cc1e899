"""How large an input may be. These limits keep a small file from filling the memory."""

from casebase.errors import InputError
from casebase.schema.values import MAX_TEXT

MAX_LINE = 16 * MAX_TEXT
MAX_ROW_CELLS = 20_000  # empty ones included: a spreadsheet may pad each row to its 16,384 columns
MAX_EMPTY_CELLS = 50_000_000  # that a file leaves out, and the reader would have to fill in
NUMBER_LIMIT = "the limit for a number's size is 10^150"
_MAX_EXPANSION = 200
_ANY_EXPANSION = 32_000_000  # bytes


def check_expansion(packed: int, unpacked: int, subject: str, advice: str) -> None:
    """Refuse a compressed file of ``packed`` bytes that has grown to too many."""
    if unpacked > max(_ANY_EXPANSION, _MAX_EXPANSION * packed):
        raise InputError(
            f"{subject} unpacks to more than {_MAX_EXPANSION} times its size, which is the limit. {advice}"
        )
