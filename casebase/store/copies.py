"""Write a whole case base into a new folder, and go on from an older copy that was put back."""

from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

from casebase import durable
from casebase.keywords import checks_keywords
from casebase.schema.model import Model
from casebase.store import edits, names, snapshot
from casebase.store.cache import Arrays
from casebase.store.contents import Contents
from casebase.store.folder import failing_clearly, set_aside
from casebase.store.lock import WAIT, FolderLock, Waiting
from casebase.store.sighting import OlderCopyError, look
from casebase.store.snapshot import Meta

_GIT_FILES = {
    ".gitignore": f"/{names.CACHE}/\n/{names.LOCK}\n/{names.TORN}\n.*{durable.PARTIAL}\n",
    ".gitattributes": "# These are checksummed, so git must not change their line endings or merge them.\n"
    + "".join(f"{name} -text -merge\n" for name in (names.SNAPSHOT, names.JOURNAL, names.FOLDED)),
}


def new_base(path: Path, like: Path | None = None) -> AbstractContextManager[Path]:
    """A folder to fill, which becomes the case base at ``path`` when the block ends."""
    return durable.new_folder(path, last=names.SNAPSHOT, like=like)


def write_contents(folder: Path, contents: Contents, like: Path | None = None) -> tuple[Arrays, Meta]:
    """Write every file that holds state, so that copying them over another state leaves nothing of it.

    They get the access of the file ``like``. Returns the snapshot's index and meta.
    """
    model = contents.model.text if contents.model.text.strip() else Model().text
    durable.write(folder / names.MODEL, model.encode(), like=like)
    durable.write(folder / names.JOURNAL, b"", durably=False, like=like)
    durable.write(folder / names.FOLDED, b"%d\n" % contents.sequence, durably=False, like=like)
    with durable.replacing(folder / names.SNAPSHOT, like=like) as file:
        return snapshot.write(file, contents.tables(), contents.entry, contents.notes, contents.meta())


def write_git_files(folder: Path) -> None:
    """Tell git what to leave out, and what to leave alone."""
    for name, text in _GIT_FILES.items():
        durable.write(folder / name, text.encode(), durably=False)


@checks_keywords
def accept_older(path: str | PathLike[str]) -> bool:
    """Go on from a ``cases.json`` that was put back from an earlier day, without the changes made since.

    ``path`` is the case base's folder. Journal records that do not follow from that file are moved to
    ``journal.torn``. Returns False, and changes nothing, if the case base opens as it is.
    """
    folder = Path(path).absolute()
    lock = FolderLock(folder)
    with failing_clearly("write to", folder):
        if not _is_older(folder):
            return False
        try:
            lock.acquire(Waiting(WAIT))
            file, journal = folder / names.SNAPSHOT, folder / names.JOURNAL
            content = file.read_bytes()
            meta = snapshot.read_meta(content, file) or edits.parse(content, file)[0]
            durable.write(folder / names.FOLDED, b"%d\n" % meta.sequence, like=file)
            if _is_older(folder):
                set_aside(folder, journal.read_bytes())
                durable.write(journal, b"")
        finally:
            lock.release()
    return True


def _is_older(folder: Path) -> bool:
    try:
        look(folder)
    except OlderCopyError:
        return True
    return False
