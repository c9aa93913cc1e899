"""Open what a command's options name: a case base, a reasoner, a cluster. The library is imported only then."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casebase.errors import InputError, require, shown
from casebase.schema.values import caseless

if TYPE_CHECKING:
    from casebase.base import CaseBase
    from cbr.reasoner import Reasoner


def open_stored(path: Path) -> CaseBase:
    """Open a folder for the rest of the command."""
    from casebase.base import CaseBase

    if path.is_file():
        raise InputError(
            f"{path} is a file, and this needs a case base. Make one with: cbr init FOLDER {path}"
        )
    return click.get_current_context().with_resource(CaseBase.open(path))


def open_any(path: Path, roles: dict[str, Any], read: dict[str, Any], writing: bool = False) -> CaseBase:
    """Open a folder or, unless the command is ``writing``, a data file.

    ``roles`` and ``read`` are the option groups `options.roles` and `options.reading`, which describe such a file.
    """
    from casebase.base import CaseBase

    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir() and not writing:
        return CaseBase.in_memory(path, **roles, **read)
    if roles and path.is_dir():
        raise InputError(
            f"--{next(iter(roles))} is for a data file; for a case base, edit {path / 'model.toml'}"
        )
    return open_stored(path)


def case_id_in(cases: CaseBase, named: str) -> int:
    """The id of the case that an argument has ``named``: by its id, by its key, or as KEY=VALUE."""
    key = cases.schema.key
    if re.fullmatch(r"[-+]?[0-9]{1,30}", named.strip()):
        if key is None or cases.contents().table_of(int(named)):
            return int(named)
        raise InputError(f"no case has the id {named}. For the key, write {key.name}={named}")
    if key is None:
        raise InputError(f"expected a case's id, got {shown(named)}. The model has no key to find it by")
    name, mark, value = named.partition("=")
    return cases.by_key(value if mark and caseless(name) == caseless(key.name) else named).id


def reasoner_on(cases: CaseBase, choices: dict[str, Any] | None = None) -> Reasoner:
    """A reasoner on ``cases``, with the command's ``choices`` as its keywords."""
    from cbr.reasoner import Reasoner

    return Reasoner(cases, **(choices or {}))


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    """A connection to the Dask scheduler at ``address`` for the block, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        client = require("distributed", "dask").Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        yield client
