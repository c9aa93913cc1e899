"""The current cases in a form that can be pickled, and opened in another process."""

from casebase.base import CaseBase
from casebase.schema.model import Model
from casebase.store.cache import Cache
from casebase.store.contents import Contents
from casebase.store.memory import Store
from casebase.store.snapshot import EMPTY


class Parcel:
    """The cases, the notes and the model of ``contents``. What is put in its ``cache`` travels with them."""

    def __init__(self, contents: Contents) -> None:
        self.cache = Cache()
        self._entries = {case_id: contents.entry(case_id) for case_id in contents.ids().tolist()}
        self._notes = contents.notes
        self._model, self._erasures = contents.model.text, contents.erasures

    def opened(self) -> CaseBase:
        """A case base in memory, with the same ids, that starts from the cache."""
        contents = Contents(Model(self._model), EMPTY, erasures=self._erasures, notes=self._notes)
        return CaseBase(Store(contents.changed(self._entries), self.cache))
