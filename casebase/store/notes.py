"""The documents of a case base that are not cases: its rejections, and how to undo the latest retain."""

from typing import NamedTuple

from casebase.store.documents import GONE, NOWHERE, Changes, Entry
from casebase.store.layers import Layers, difference, merged, stacked

REJECTIONS, UNDO = 3, 4
NOTE_TABLES = {"rejections": REJECTIONS, "undo": UNDO}
UNDO_KEY = 0  # that table's one document; rejections count from 1


class Notes(NamedTuple):
    """Documents under keys of their own, so that none uses up a case's id. Like `Contents`, it never changes."""

    layers: Layers = ()
    highest_id: int = 0  # the last that a rejection was given

    def entry(self, key: int) -> Entry:
        """The document with this key."""
        for layer in self.layers:
            if key in layer:
                return layer[key]
        return NOWHERE

    def table(self, table: int) -> Changes:
        """The documents of one table, in order."""
        return {key: entry for key, entry in sorted(merged(self.layers).items()) if entry.table == table}

    def changed(self, changes: Changes) -> Notes:
        """These notes after further changes. The dict becomes part of the result."""
        if not changes:
            return self
        return Notes(stacked(changes, self.layers), max(self.highest_id, max(changes)))

    def changes_since(self, other: Notes) -> Changes:
        """What would turn ``other`` into these."""
        candidates = difference(self.layers, other.layers, self.entry)
        return {key: entry for key, entry in candidates.items() if entry != other.entry(key)}

    def to_lines(self) -> bytes:
        """The tables as a snapshot has them, with a document on each line. An empty one is left out."""
        text = b""
        for name, table in NOTE_TABLES.items():
            lines = [b'"%d":%s' % (key, entry.data) for key, entry in self.table(table).items()]
            if lines:
                text += b'"%s":{\n%s\n},\n' % (name.encode(), b",\n".join(lines))
        return text

    @classmethod
    def from_lines(cls, text: bytes, highest_id: int) -> Notes:
        """The inverse of `to_lines`. No document is parsed."""
        found, table = {}, GONE
        for line in text.splitlines():
            key, _, rest = line[1:].partition(b'":')
            if key.isdigit():
                found[int(key)] = Entry(table, rest.removesuffix(b","))
            elif rest:
                table = NOTE_TABLES.get(key.decode(errors="replace"), GONE)
        return cls(highest_id=highest_id).changed(found)
