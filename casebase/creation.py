"""Make the store of a new case base, in memory or in a folder."""

from pathlib import Path

from casebase import intake
from casebase.columns.mirror import Imported
from casebase.columns.mirrors import Mirrors
from casebase.editing import Editor
from casebase.intake import Recipe
from casebase.store.copies import new_base, write_contents, write_git_files
from casebase.store.memory import Store
from casebase.store.names import SNAPSHOT
from casebase.store.offsets import save_offsets
from casebase.store.snapshot import Meta


def fill_memory(recipe: Recipe) -> tuple[Store, Imported]:
    """Read the source into a store that has no folder. Returns that, and the rows as they were read."""
    model, table = intake.first_cases(recipe)
    store = Store(model)
    return store, (Editor(store, Mirrors(store)).insert(table), table)


def fill_folder(path: Path, recipe: Recipe) -> tuple[Meta, Imported]:
    """Read the source into a new folder at ``path``. Returns its snapshot's meta, and the rows as they were read."""
    with new_base(path) as folder:  # first, so that a path that is taken is refused before a long read
        draft, imported = fill_memory(recipe)
        index, meta = write_contents(folder, draft.committed())
        write_git_files(folder)
    save_offsets(path, meta, index, (path / SNAPSHOT).stat().st_mtime_ns)
    return meta, imported
