"""Read a column of keys, so that keys which differ stay apart. As numbers, 0123 would be 123, and 1.10 would be 1.1."""

import re

import numpy as np
from attrs import evolve

from casebase.errors import shown
from casebase.files.cells import Cells, PackedTexts, factorize
from casebase.files.distinct import DistinctCells
from casebase.files.parsing import parse_column
from casebase.files.raw import Raw
from casebase.files.table import Column
from casebase.schema.attributes import Attribute

_PLAIN = re.compile(r"((0|-?[1-9][0-9]*)(\.0+)?)?")
_ODD_IN_PACKED = re.compile(rb"[^0-9\0]|(?<![0-9])0[0-9]")


def keys_as_labels(raw: Raw, attribute: Attribute, cells: Cells) -> Column | None:
    """The ``cells`` of ``raw`` as a category, or None if they are plain whole numbers.

    The key's ``attribute`` is open, or a number. If it is a number, any other cell is refused.
    """
    if isinstance(cells, np.ndarray) or (isinstance(cells, PackedTexts) and _are_all_digits(cells)):
        return None
    distinct = DistinctCells(raw, evolve(attribute, type="category"), *factorize(cells))
    for code, level in enumerate(distinct.levels):
        if isinstance(level, str) and not _PLAIN.fullmatch(level.strip()):
            if attribute.is_number:
                distinct.refuse(
                    code,
                    f"the keys so far are whole numbers, and {shown(level)} is not. To allow it: "
                    f"cbr attribute retype BASE {attribute.name} category",
                )
            return parse_column(distinct)
    return None


def _are_all_digits(cells: PackedTexts) -> bool:
    return all(isinstance(part, bytes) and not _ODD_IN_PACKED.search(part) for part in cells.parts)
