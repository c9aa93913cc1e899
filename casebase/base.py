"""The case base: the solved problems, and every way to read and change them.

The work behind its methods is in `creation`, `lookup`, `selection`, `editing`, `rejecting`, `undoing`,
`syncing` and `exporting`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

from casebase import creation, exporting, lookup, rejecting, undoing
from casebase.case import Case, History, HistoryKeywords
from casebase.columns.conditions import Where
from casebase.columns.matrix import Columns
from casebase.columns.mirror import RESAVE, Mirror
from casebase.columns.mirrors import Mirrors
from casebase.editing import Editor
from casebase.errors import counted
from casebase.files.options import ReadKeywords
from casebase.intake import ColumnNames, ModelSource, Recipe, as_model
from casebase.keywords import checks_keywords
from casebase.lookup import cases_of
from casebase.parcel import Parcel
from casebase.rejection import Rejection
from casebase.schema.model import Model
from casebase.schema.schema import Schema
from casebase.selection import select
from casebase.store.cache import Cache, Overlay
from casebase.store.contents import Contents
from casebase.store.documents import CASES, RETIRED
from casebase.store.folder import FolderStore
from casebase.store.memory import Store, Transaction
from casebase.syncing.report import Synced
from casebase.syncing.sync import Wishes, sync
from casebase.undoing import Retention

__all__ = ["CaseBase", "PathName", "cases_of"]

PathName = str | PathLike[str]


class CaseBase:
    """Cases by id. Every change is atomic, and durable once the call returns.

    Get one from `create`, `open` or `in_memory`, which make its ``store``. ``len``, ``in``, ``cases[id]`` and
    iteration see the cases that are not retired. As a context manager, it closes itself.

    Pickled, one in a folder opens that folder again, and one in memory becomes a copy.

    >>> cases = CaseBase.in_memory([{"fever": 39.5, "illness": "flu"}], solution="illness")
    >>> cases.add({"fever": "36.8", "illness": "none"})
    2
    >>> cases[2].problem
    {'fever': 36.8}
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._mirrors = Mirrors(store)
        self._editor = Editor(store, self._mirrors)

    # Making, opening and closing

    @classmethod
    @checks_keywords
    def create(
        cls,
        path: PathName,
        source: Any = None,
        *,
        solution: ColumnNames = None,
        ignore: ColumnNames = None,
        key: str | None = None,
        model: ModelSource | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Self:
        """Make a case base in a folder. It appears only if all of the source can be read.

        Args:
            path: A new or empty folder.
            source: The first cases: a file's path, a pandas or polars frame, or dicts. Without it the base starts
                empty, and its first case sets the attributes.
            solution: The column, or columns, that a query is to predict.
            ignore: Columns that are stored and filtered on, but not compared.
            key: The column whose value names a case. It is not compared, and no two cases may share a value.
            model: A `Model`, a model file's path, or a mapping with that file's structure. The columns that it
                leaves out are inferred.
            **options: How to read the source; see `ReadOptions`.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     CaseBase.create(folder, [{"fever": 39.5, "illness": "flu"}], solution="illness").close()
        ...     with CaseBase.open(folder) as cases:
        ...         cases[1].solution
        {'illness': 'flu'}
        """
        recipe = Recipe(source, solution, ignore, key, model, options)
        meta, imported = creation.fill_folder(Path(path), recipe)
        cases = cls.open(path)
        contents = cases.store.committed()
        if contents.snapshot.meta == meta and not contents.layers:  # nobody else has written yet
            cases._mirrors.take_in(contents, imported)
        return cases

    @classmethod
    @checks_keywords
    def in_memory(
        cls,
        source: Any = None,
        *,
        solution: ColumnNames = None,
        ignore: ColumnNames = None,
        key: str | None = None,
        model: ModelSource | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Self:
        """Make a case base that has no folder.

        ``source``, ``solution``, ``ignore``, ``key``, ``model`` and the reading ``options`` are as for `create`.

        >>> model = {"attributes": {"price": {"type": "number", "role": "solution"}}}
        >>> CaseBase.in_memory([{"rooms": 3, "price": "1.200,50"}], model=model, decimal=",")[1].solution
        {'price': 1200.5}
        """
        store, imported = creation.fill_memory(Recipe(source, solution, ignore, key, model, options))
        cases = cls(store)
        cases._mirrors.take_in(store.committed(), imported)
        return cases

    @classmethod
    @checks_keywords
    def open(cls, path: PathName) -> Self:
        """Open the case base in the folder ``path``. Other threads and processes may have it open too."""
        return cls(FolderStore(Path(path)))

    def close(self) -> None:
        """Let go of the files. Every change is safe without this."""
        self.store.close()
        if self.path:
            self._mirrors.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"CaseBase({repr(str(self.path)) if self.path else 'in memory'}, {counted(len(self))})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path:
            return type(self).open, (self.path.absolute(),)
        with self.mirror() as mirror:
            parcel = Parcel(mirror.contents)
            mirror.save(parcel.cache)
        return _from_parcel, (type(self), parcel)

    # Reading

    @property
    def path(self) -> Path | None:
        """The folder, or None in memory."""
        return self.store.folder if isinstance(self.store, FolderStore) else None

    @property
    def model(self) -> Model:
        """The current model, with any edit that was saved to ``model.toml``."""
        return self.store.current().model

    @property
    def schema(self) -> Schema:
        """The current attributes."""
        return self.model.schema

    def __len__(self) -> int:
        return self.store.current().size

    def __contains__(self, case_id: object) -> bool:
        return lookup.table_of(self.store.current(), case_id) == CASES

    def __getitem__(self, case_id: int) -> Case:
        return cases_of(self.store.current(), [case_id])[0]

    def __iter__(self) -> Iterator[Case]:
        contents, ids = self._matching(None)
        schema, documents = contents.model.schema, lookup.documents_of(contents, ids)
        return (Case.from_document(case_id, data, schema) for case_id, data in documents)

    @checks_keywords
    def get(self, ids: Iterable[int]) -> list[Case]:
        """The cases with these ``ids``, each once, in this order. An unknown id raises `UnknownCaseError`."""
        return cases_of(self.store.current(), ids)

    @checks_keywords
    def by_key(self, value: Any) -> Case:
        """The case that has this ``value`` for the model's key. If there is none, it raises `UnknownCaseError`.

        >>> CaseBase.in_memory([{"ticket": "T-7", "fever": 39.5}], key="ticket").by_key("T-7").id
        1
        """
        with self.mirror() as mirror:
            return lookup.case_with_key(mirror, value)

    @checks_keywords
    def ids(self, where: Where = None, *, with_retired: bool = False) -> list[int]:
        """The ids of the cases, in order.

        Args:
            where: A filter that they must pass, as a mapping or as text. It may name attributes, ``id``, and
                the fields of `History`. Where an attribute has such a name, write ``cbr.id`` and the like.
            with_retired: Whether retired cases count too, as they must for a purge by filter.

        >>> cases = CaseBase.in_memory([{"fever": 39.5}, {"fever": 36.8}])
        >>> cases.ids(), cases.ids("fever>38"), cases.ids({"fever": {"max": 38}})
        ([1, 2], [1], [2])
        """
        if not with_retired:
            return self._matching(where)[1]
        with self.mirror() as mirror:
            return select(mirror, where, tables=(CASES, RETIRED)).tolist()

    @checks_keywords
    def retired(self, ids: Iterable[int] | None = None) -> list[Case]:
        """The removed cases, which `restore` can bring back: all, or those with these ``ids``."""
        contents = self.store.current()
        return lookup.retired_cases(contents) if ids is None else cases_of(contents, ids, RETIRED)

    @checks_keywords
    def search(self, query: Any) -> list[Case]:
        """The cases that pass a TinyDB ``query``. A missing value passes no comparison.

        >>> import tinydb
        >>> CaseBase.in_memory([{"fever": 39.5}, {"fever": 36.8}]).search(tinydb.where("fever") > 38)
        [Case(1, {'fever': 39.5})]
        """
        return lookup.search(self.store.current(), query)

    def contents(self) -> Contents:
        """All that the base holds now, as a value that later changes leave alone.

        Inside a transaction, that includes this thread's changes so far.
        """
        return self.store.current()

    def verify(self) -> list[str]:
        """Read the files again, trusting nothing. Damage raises `DamagedStoreError`; lesser matters are returned."""
        return self.store.verify()

    def reading[T](self, prepare: Callable[[Mirror], T], *, stay: bool = False) -> AbstractContextManager[T]:
        """A block in which the current cases' columns stay as they are. Every query runs in one.

        Args:
            prepare: Makes the block's value from the `Mirror` that holds the columns.
            stay: If this thread is inside such a block already, keep to its mirror, current or not.
        """
        return self._mirrors.reading(prepare, stay=stay)

    def mirror(self) -> AbstractContextManager[Mirror]:
        """`reading`, with the mirror itself as the value."""
        return self.reading(lambda mirror: mirror)

    def columns(self) -> Columns:
        """The current cases as a matrix. Where another thread may change them, use `mirror` instead."""
        with self.mirror() as mirror:
            return mirror.columns

    def _matching(self, where: Where) -> tuple[Contents, list[int]]:
        """The ids that pass a filter, and the contents in which they do."""
        if not where:
            contents = self.store.current()
            return contents, contents.ids().tolist()
        with self.mirror() as mirror:
            return mirror.contents, select(mirror, where).tolist()

    # Editing

    def transaction(self) -> AbstractContextManager[Transaction]:
        """Make all changes in a ``with`` block one atomic change. Others see them once it ends.

        >>> cases = CaseBase.in_memory([{"fever": 39.5}])
        >>> with cases.transaction():
        ...     cases.add({"fever": 36.8})
        ...     cases.add({"fever": "high"})
        Traceback (most recent call last):
        casebase.errors.InputError: fever: expected a finite number such as 12.5, got 'high'
        >>> len(cases)
        1
        """
        return self.store.transaction()

    @checks_keywords
    def add(
        self, values: Mapping[str, Any], history: History | None = None, *, new_columns: bool = False
    ) -> int:
        """Store a case and return its id.

        Args:
            values: By attribute name. An attribute that is left out has no value. It may be nested, or a dataclass.
            history: What is known of the case. Its ``added`` is set to now.
            new_columns: Whether names that the model lacks become attributes. Otherwise they are refused.
        """
        return self._editor.add(values, history, new_columns)

    @checks_keywords
    def settle_types(self, values: Mapping[str, Any], *, new_columns: bool = False) -> None:
        """Change the model as `add` would for these ``values`` and ``new_columns``, without storing the case."""
        with self.transaction():
            self._editor.settle_types(values, new_columns)

    @checks_keywords
    def add_many(
        self, source: Any, *, append: bool = False, new_columns: bool = False, **options: Unpack[ReadKeywords]
    ) -> list[int]:
        """Import all of a source, or none of it. Returns the new ids.

        Args:
            source: A file's path, a pandas or polars frame, or dicts.
            append: Whether to go on where row ids repeat those stored. Otherwise that is refused; see `sync`.
            new_columns: As for `add`.
            **options: How to read it; see `ReadOptions`.

        >>> CaseBase.in_memory([{"fever": 39.5}]).add_many([{"fever": "36,8"}, {"fever": "38,1"}], decimal=",")
        [2, 3]
        """
        (ids, table), committed = self._editor.add_many(source, options, append, new_columns)
        if len(ids) > RESAVE and committed is not None:
            self._mirrors.take_in(committed, (ids, table))
        return list(ids.tolist())

    @checks_keywords
    def sync(
        self,
        source: Any,
        key: str | None = None,
        *,
        retire: bool = False,
        overwrite: bool = False,
        new_columns: bool = False,
        preview: bool = False,
        **options: Unpack[ReadKeywords],
    ) -> Synced:
        """Add the rows whose key is new, update the cases whose row has changed, and leave the rest, as one change.

        An empty cell deletes a value, and a column that the source lacks is left alone.

        Args:
            source: As for `add_many`.
            key: The column that tells the rows apart. By default, the model's key.
            retire: Whether to retire the cases whose key the source lacks. They return when it has them again.
            overwrite: Whether the source prevails over values that a person has edited, solutions that one has
                confirmed, and removals. Otherwise those stand, and are reported.
            new_columns: As for `add`.
            preview: Whether to report all this, and change nothing.
            **options: How to read the source; see `ReadOptions`.

        >>> cases = CaseBase.in_memory([{"ticket": 7, "fever": 39.5}], key="ticket")
        >>> cases.sync([{"ticket": 7, "fever": 38.5}, {"ticket": 8, "fever": 37}])
        Synced(1 added, 1 changed, 0 unchanged, 0 retired, 0 kept)
        """
        wishes = Wishes(key, retire, overwrite, new_columns, preview)
        with self.transaction() as transaction:
            return sync(transaction, self._editor, source, wishes, options)

    def update(self, case_id: int, values: Mapping[str, Any], **history: Unpack[HistoryKeywords]) -> None:
        """Change a case, which keeps its id.

        Args:
            case_id: A case that is not retired.
            values: The new values, by attribute name. None deletes one, and those left out stay.
            **history: Fields of its `History` to set, such as ``weight``. If no other than that is given a value,
                a change of values sets ``edited`` to now.

        >>> cases = CaseBase.in_memory([{"fever": 39.5, "cough": "dry"}])
        >>> cases.update(1, {"fever": 38.5, "cough": None})
        >>> cases[1]
        Case(1, {'fever': 38.5, 'cough': None})
        """
        self._editor.update(case_id, values, history)

    @checks_keywords
    def remove(self, ids: int | Iterable[int], *, reason: str = "removed", purge: bool = False) -> list[int]:
        """Retire cases, so that no query finds them. Returns their ids.

        Args:
            ids: One id, or several. Given the ``removals`` of a plan to dedupe, the cases that stay take over
                the support of those that go.
            reason: Why, for their histories.
            purge: Erase them from every file instead, retired or not. That cannot be undone.

        >>> cases = CaseBase.in_memory([{"fever": 39.5}, {"fever": 93.5}])
        >>> cases.remove(2, reason="a slip"), cases.ids()
        ([2], [1])
        >>> cases.restore(), cases.ids()
        ([2], [1, 2])
        """
        return self._editor.purge(ids) if purge else self._editor.retire(ids, reason)

    @checks_keywords
    def restore(self, ids: int | Iterable[int] | None = None, *, batch: int | None = None) -> list[int]:
        """Bring retired cases back under their ids, and return those. By default it undoes the latest retirement.

        Args:
            ids: One id, or several.
            batch: In place of ids, the ``history.batch`` that the cases of one retirement share.
        """
        return self._editor.restore(ids, batch)

    @checks_keywords
    def set_model(self, model: ModelSource) -> None:
        """Replace the whole model. It is refused if a stored value does not fit the new one.

        ``model`` is a `Model`, a model file's path, or a mapping with that file's structure.

        >>> cases = CaseBase.in_memory([{"fever": 39.5}])
        >>> cases.set_model({"attributes": {"fever": {"type": "number", "weight": 2}}})
        >>> cases.schema["fever"].settings
        {'weight': 2}
        """
        self._editor.set_model(as_model(model))

    def compact(self) -> None:
        """Fold the journal into ``cases.json``, so that stock TinyDB sees every case."""
        with self.transaction() as transaction:
            transaction.folding = True

    # Feedback

    def rejections(self) -> list[Rejection]:
        """The answers that were rejected, oldest first. `Reasoner.retain` records them."""
        return rejecting.listed(self.store.current())

    @checks_keywords
    def erase_rejections(self, ids: int | Iterable[int]) -> list[int]:
        """Erase the rejections with these ``ids``, one or several, from every file. Returns their ids."""
        with self.transaction() as transaction:
            return rejecting.erase(transaction, ids)

    def last_retain(self) -> Retention | None:
        """What the latest retain did, which `undo` would take back. None if there is nothing to undo."""
        return undoing.last_retain(self.store.current())

    @checks_keywords
    def undo(self, change: int | None = None) -> Retention:
        """Take back the latest retain that changed anything, by whichever process. Returns what it had done.

        A case that it added is retired. Raises `UndoError` if there is nothing to undo, or if something that the
        retain touched has changed since.

        Args:
            change: The `Retention.change` of the retain that is meant. If that is not the latest, it is refused.
        """
        with self.transaction() as transaction:
            return undoing.undo(transaction, self._editor, change)

    # Copying

    @checks_keywords
    def export(self, path: PathName, where: Where = None, *, force: bool = False) -> int:
        """Write the cases' values to a file. Returns how many cases.

        Args:
            path: The file. Its suffix names the format, such as ``.csv``, ``.jsonl.gz`` or ``.parquet``.
            where: A filter that the cases must pass.
            force: Whether to replace a file that is there.
        """
        exporting.require_a_free_file(Path(path), self.path, force)
        contents, ids = self._matching(where)
        exporting.export(contents, ids, Path(path))
        return len(ids)

    @checks_keywords
    def backup(self, path: PathName) -> None:
        """Copy the case base, as it is at one moment, to the new folder ``path``. Others may go on writing."""
        exporting.back_up(self.store.committed(), Path(path), self.path)

    @checks_keywords
    def fork(self, *, reread: bool = False) -> CaseBase:
        """A copy in memory, with the same ids, to try things on.

        It takes over this base's columns. With ``reread`` it parses every case instead, which checks them all.

        >>> cases = CaseBase.in_memory([{"fever": 39.5}])
        >>> cases.fork().add({"fever": 36.8}), len(cases)
        (2, 1)
        """
        carried = Cache()
        if reread:
            contents = self.store.current()
        else:
            with self.mirror() as mirror:
                contents = mirror.contents
                mirror.save(carried)
        contents.snapshot.take_into_memory()
        shelf = self.store.shelf_for(contents)
        fork = CaseBase(Store(contents, carried, Overlay(shelf) if self.path else shelf))
        fork.store.keeps_codes = self.store.keeps_codes
        with fork.mirror() as mirror:  # once its columns are made, the cache is only a second copy of them
            mirror.columns.cache = fork.store.cache = None
            mirror.columns.shelf = fork.store.shelf
        return fork


def _from_parcel(kind: type[CaseBase], parcel: Parcel) -> CaseBase:
    return kind(parcel.opened())
