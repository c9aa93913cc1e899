"""Look up a class or function by the name that a model file or an option gives it."""

import pkgutil
from collections.abc import Iterable, Mapping
from typing import Any

from casebase.errors import ModelError, unknown
from casebase.settings import configure


class Registry[T]:
    """Things of one kind, by name.

    Args:
        noun: What a message calls one of them.
        entries: The built-in ones. A text such as ``"package.module:Class"`` is imported when it is first wanted.
        group: An entry-point group, in which installed packages offer more.
        advice: A sentence for the end of the message about an unknown name.

    >>> shapes = Registry("shape", {"round": float, "square": int})
    >>> shapes.find("rund", "cut.shape")
    Traceback (most recent call last):
    casebase.errors.ModelError: cut.shape: unknown shape 'rund'; did you mean 'round'? Allowed: round, square
    """

    def __init__(
        self, noun: str, entries: Mapping[str, T | str], group: str | None = None, advice: str = ""
    ) -> None:
        self._noun, self._group, self._advice = noun, group, advice
        self.entries = dict(entries)

    def register(self, name: str, entry: T) -> None:
        """Give ``entry`` this ``name``, in place of whatever had it."""
        self.entries[name] = entry

    def names(self) -> list[str]:
        """All names, those of installed packages last."""
        return list(dict.fromkeys([*self.entries, *self._offered()]))

    def find(self, name: object, where: str) -> T:
        """What has this ``name``. For the message if nothing does, ``where`` is the key that gave it."""
        entry: Any = None
        if isinstance(name, str):
            entry = self.entries[name] if name in self.entries else self._offered().get(name)
        if entry is None:
            problem = unknown(self._noun, name, self.names())
            advice = f". {self._advice}" if self._advice else ""
            place = "" if where == self._noun else f"{where}: "
            raise ModelError(f"{place}{problem}{advice}", where)
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    def build(
        self, table: Any, where: str, key: str, default: str | None = None, also: Iterable[str] = ()
    ) -> Any:
        """Make the thing that a table of the model file describes.

        Args:
            table: Its name under ``key``, and its keywords. A bare name will do.
            where: The table's dotted name, for messages.
            key: The key that holds the name.
            default: The name, if the table gives none.
            also: Further keys that the table may have had, for messages.
        """
        keywords = dict(table) if isinstance(table, Mapping) else {key: table}
        factory: Any = self.find(keywords.pop(key, default), f"{where}.{key}")
        return configure(factory, keywords, where, also=[*also, key])

    def _offered(self) -> dict[str, str]:
        if self._group is None:
            return {}
        from importlib.metadata import entry_points  # slow to import, and seldom needed

        return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=self._group)}
