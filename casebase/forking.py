"""Go on in a forked process, where every other thread is gone.

Our own locks are made anew. polars' thread pool has no threads, so work for it goes to a fresh interpreter.
"""

import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from casebase.errors import CbrError

_FIRST_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among the flags that Linux keeps for a process
_HELPER = "import sys; sys.path[:] = sys.argv[1:]; from casebase.forking import _serve; _serve()"
_began_without_polars: int | None = None  # the last process that was seen to have inherited no polars

_owners: weakref.WeakSet[Any] = weakref.WeakSet()


def reset_after_fork(owner: Any) -> None:
    """Have ``owner.after_fork()`` called in a forked child, before anything else runs there."""
    _owners.add(owner)


def _reset_all() -> None:
    for owner in list(_owners):
        owner.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)


def polars_may_hang() -> bool:
    """Whether this process may have inherited polars through a fork."""
    global _began_without_polars
    if "polars" not in sys.modules:
        _began_without_polars = os.getpid()
    return _began_without_polars != os.getpid() and _is_forked()


def _is_forked() -> bool:
    if os.getpid() != _FIRST_PROCESS:
        return True
    # The fork may have come before this module was imported. Only Linux can tell.
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def with_polars[Item](produce: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
    """Yield from ``produce(*arguments)``, which runs in a fresh interpreter if polars may hang in this one.

    The function, its arguments, its items and its errors must all pickle.
    """
    return _in_helper(produce, arguments) if polars_may_hang() else produce(*arguments)


def _in_helper[Item](produce: Callable[..., Iterator[Item]], arguments: tuple[Any, ...]) -> Iterator[Item]:
    request = pickle.dumps((produce, arguments))
    # Not multiprocessing, which forbids a pool's workers to have children.
    command = [sys.executable, "-c", _HELPER, *map(str, sys.path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        try:
            with cast(IO[bytes], helper.stdin) as requests:
                requests.write(request)
            while (reply := pickle.load(cast(IO[bytes], helper.stdout))) is not None:
                if isinstance(reply, Exception):
                    raise reply
                yield reply
        except BrokenPipeError, EOFError, pickle.UnpicklingError:
            raise CbrError("the process that runs polars for this forked one ended early") from None
        finally:
            helper.kill()  # the caller may stop before the last item


def _serve() -> None:
    """The helper's side: reply with each item, then with None or an error."""
    replies = sys.stdout.buffer
    sys.stdout = sys.stderr  # a stray print must not land among the replies
    ending = None
    try:
        produce, arguments = pickle.load(sys.stdin.buffer)
        for item in produce(*arguments):
            replies.write(pickle.dumps(item))
            replies.flush()
    except Exception as error:
        ending = error
    with suppress(BrokenPipeError):  # the caller is gone
        replies.write(pickle.dumps(ending))
        replies.flush()
