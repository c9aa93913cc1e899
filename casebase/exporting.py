"""Copy cases out of a case base: to a file for other programs, or to a backup folder."""

from pathlib import Path

from casebase.admission import require_a_model
from casebase.case import Case
from casebase.errors import InputError
from casebase.lookup import documents_of
from casebase.progress import chunks
from casebase.store.contents import Contents
from casebase.store.copies import new_base, write_contents
from casebase.store.names import SNAPSHOT


def require_a_free_file(target: Path, home: Path | None, force: bool) -> None:
    """Refuse to export into ``home``, the case base's own folder, or over a file without ``force``."""
    if home and target.resolve().parent == home.resolve():
        raise InputError(f"{target} is inside the case base; export to another folder")
    if target.exists() and not force:
        raise InputError(f"{target} already exists; pass --force to replace it", "force")


def export(contents: Contents, ids: list[int], target: Path) -> None:
    """Write the cases with these ``ids`` to the file ``target``, in the format that its suffix names."""
    from casebase.files.write import write_table

    schema, documents = contents.model.schema, documents_of(contents, ids)
    records = (
        Case.from_document(case_id, data, schema).to_json()
        for part in chunks("Exporting", len(documents), 20_000)
        for case_id, data in documents[part]
    )
    try:
        write_table(target, schema, records)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def back_up(contents: Contents, target: Path, home: Path | None) -> None:
    """Write ``contents`` as a new case base at ``target``. It gets the access of ``home``, their own folder."""
    if home and home.resolve() in target.resolve().parents:
        raise InputError(f"{target} is inside the case base; back up to another folder")
    require_a_model(contents)
    with new_base(target, like=home) as folder:
        write_contents(folder, contents, like=home / SNAPSHOT if home else None)
