"""What a sync did, or would do."""

from typing import Any, NamedTuple

from attrs import frozen

from casebase.display import html_table
from casebase.schema.values import jsonable


class Difference(NamedTuple):
    """One way in which a source disagrees with a case.

    Attributes:
        id: The case's id.
        key: Its key.
        attribute: The one whose values differ. It is None where only one side has the case.
        stored: The case's value, or else "retired" or "present".
        given: The source's value, or else "present" or "absent".
        applied: Whether the source prevails. Otherwise a person's work stands.
    """

    id: int
    key: Any
    attribute: str | None
    stored: Any
    given: Any
    applied: bool


@frozen(kw_only=True, repr=False)
class Synced:
    """What `CaseBase.sync` did, or in a preview would do. The first five are lists of ids.

    Attributes:
        added: The cases made from rows with a new key.
        changed: Those that took values from their row, or that came back with it.
        unchanged: Those that equal their row.
        retired: Those whose key the source no longer has, if that was asked for.
        kept: Those in which a person's edit, answer or removal stands against the source. One that took other
            values from its row is also among the ``changed``.
        differences: Each `Difference`, applied or not.
    """

    added: list[int]
    changed: list[int]
    unchanged: list[int]
    retired: list[int]
    kept: list[int]
    differences: list[Difference]

    def counts(self) -> dict[str, int]:
        """The length of each list of ids, by its name."""
        return {
            name: len(getattr(self, name)) for name in ("added", "changed", "unchanged", "retired", "kept")
        }

    def to_json(self) -> dict[str, Any]:
        """The counts and the differences, as plain JSON data."""
        differences = [dict(zip(each._fields, map(jsonable, each), strict=True)) for each in self.differences]
        return {**self.counts(), "differences": differences}

    def __repr__(self) -> str:
        return f"Synced({', '.join(f'{count:,} {name}' for name, count in self.counts().items())})"

    def _repr_html_(self) -> str:
        return html_table(Difference._fields, self.differences, repr(self))
