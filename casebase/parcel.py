"""The contents of a case base in a form that can be pickled, and opened in another process."""

import numpy as np

from casebase.schema.model import Model
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from casebase.store.memory import Store
from casebase.store.snapshot import EMPTY


class Parcel:
    """The cases, the notes and the model of ``contents``. What is put in its ``cache`` travels with them.

    Unless it goes ``with_retired`` cases, it has only the current ones.
    """

    def __init__(self, contents: Contents, with_retired: bool = True) -> None:
        self.cache = Cache()
        ids = np.flatnonzero(contents.tables()) if with_retired else contents.ids()
        self._entries = {case_id: contents.entry(case_id) for case_id in ids.tolist()}
        self._notes, self._model = contents.notes, contents.model.text
        self._erasures, self._sequence, self._highest_id = (
            contents.erasures,
            contents.sequence,
            contents.highest_id,
        )

    def opened(self) -> Store:
        """A store in memory, with the same ids, that starts from the cache."""
        empty = Contents(
            Model(self._model), EMPTY, sequence=self._sequence, erasures=self._erasures, notes=self._notes
        )
        return Store(empty.changed(self._entries)._replace(highest_id=self._highest_id), self.cache)
