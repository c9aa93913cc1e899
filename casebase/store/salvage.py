"""Rescue what can be read from a damaged case base into a new folder. The old one is only read."""

import json
import re
from contextlib import suppress
from os import PathLike
from pathlib import Path

import orjson
from attrs import frozen

from casebase.errors import DamagedStoreError, InputError, StoreError
from casebase.keywords import checks_keywords
from casebase.schema.model import Model
from casebase.store import edits, journal, snapshot
from casebase.store.contents import Contents
from casebase.store.copies import new_base, write_contents, write_git_files
from casebase.store.documents import CASES, MAX_ID, NOWHERE, RETIRED, Entry
from casebase.store.names import JOURNAL, MODEL, SNAPSHOT
from casebase.store.notes import REJECTIONS, UNDO_KEY, Notes

_TOKEN = re.compile(
    r'"retired": ?\{(?=\s*("\d+"|\}))|"(?:meta|rejections|undo)": ?\{(?=\s*"\d+")|"(\d{1,10})": ?(?=\{)'
)
_RESCUED = {"retired": RETIRED, "rejections": REJECTIONS}  # the tables that follow the cases and are worth it


@frozen
class Salvaged:
    """How many cases were rescued, and what could not be."""

    cases: int
    retired: int
    problems: list[str]


@checks_keywords
def salvage(folder: str | PathLike[str], target: str | PathLike[str]) -> Salvaged:
    """Copy every readable case into a new case base. Returns how many, and what could not be read.

    Args:
        folder: The damaged case base, which is only read.
        target: A new or empty folder.
    """
    folder, target = Path(folder), Path(target)
    problems: list[str] = []
    data, log = (
        (folder / name).read_bytes() if (folder / name).exists() else b"" for name in (SNAPSHOT, JOURNAL)
    )
    if not data and not log:
        raise StoreError(f"{folder} holds no cases to rescue")
    try:
        meta, found, notes = edits.parse(data, folder / SNAPSHOT)
    except DamagedStoreError:
        readable = _readable_documents(data, problems)
        found = [pair for pair in readable if pair[1].table != REJECTIONS]
        notes = Notes().changed({key: entry for key, entry in readable if entry.table == REJECTIONS})
        meta = snapshot.Meta(highest_id=max((case_id for case_id, _ in found), default=0))
        with suppress(DamagedStoreError):
            meta = snapshot.read_meta(data, folder / SNAPSHOT) or meta
        problems.append(f"{SNAPSHOT} is damaged; {len(found):,} of its documents could be read")
    highest, sequence = meta.highest_id, meta.sequence
    records = []
    for number, (line, record) in enumerate(journal.read(log), 1):
        if record is None and line.strip():
            problems.append(f"record {number} of {JOURNAL} is unreadable")
        elif record:
            records.append(record)
    early, documents = [record for record in records if record.sequence <= sequence], dict(found)
    if journal.are_folded(early, meta.last_record, lambda case_id: documents.get(case_id, NOWHERE), notes):
        records = [record for record in records if record.sequence > sequence]

    def keep_both(case_id: int) -> None:
        problems.append(f"case {case_id} differs between {SNAPSHOT} and {JOURNAL}; what each holds is kept")

    changes = edits.merge(found, highest, records, keep_both)
    model = _model(folder, [entry for entry in changes.values() if entry.table], problems)
    sequence = max([sequence, *(record.sequence for record in records)])
    contents = Contents(model, snapshot.EMPTY, highest_id=highest, sequence=sequence).changed(changes)
    contents = contents._replace(notes=_with_journal(notes, records))
    with new_base(target, like=folder) as partial:
        write_contents(partial, contents, like=folder / SNAPSHOT)
        write_git_files(partial)
    return Salvaged(contents.size, len(contents.ids(RETIRED)), problems)


def _with_journal(notes: Notes, records: list[journal.Record]) -> Notes:
    """The rejections after these ``records``. Where those are of another branch, both sides' are kept."""
    changes = journal.notes_of(records) | {UNDO_KEY: NOWHERE}  # the cases may have other ids now
    first_seen = {key: old for record in reversed(records) for key, old in record.notes_before.items()}
    free = max(notes.highest_id, max(changes)) + 1
    for key, entry in notes.table(REJECTIONS).items():
        if first_seen.get(key) == 0 and changes[key] != entry:  # each side gave this id to one of its own
            changes[free] = entry
            free += 1
    return notes.changed(changes)


def _readable_documents(data: bytes, problems: list[str]) -> edits.Found:
    """Every whole document, whatever the layout and whatever lies between."""
    text = data.decode(errors="replace")
    starts = list(_TOKEN.finditer(text))
    found, table = [], CASES
    for match, following in zip(starts, [*starts[1:], None], strict=False):
        if match[2] is None:
            table = _RESCUED.get(match[0].split('"')[1], 0)
        elif table and int(match[2]) <= MAX_ID:
            piece = text[match.end() : following.start() if following else None]
            try:
                document, _ = json.JSONDecoder().raw_decode(piece)
                found.append((int(match[2]), Entry(table, orjson.dumps(document))))
            except ValueError, TypeError, RecursionError:
                problems.append(f"{'rejection' if table == REJECTIONS else 'case'} {match[2]} is unreadable")
    return found


def _model(folder: Path, entries: list[Entry], problems: list[str]) -> Model:
    try:
        return Model.read(folder / MODEL)
    except InputError as error:
        from casebase.files.read import read_table

        problems.append(f"{error}; the types were inferred again, and the solution's role must be set")
        table = read_table(orjson.loads(entry.data) for entry in entries)
        return Model().with_attributes(column.attribute for column in table.columns)
