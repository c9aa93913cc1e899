"""Press Ctrl-C at a chosen point of a call."""

import inspect
import itertools
import sys

_OURS = ("casebase", "retrievers", "cbr", "tinydb", "contextlib")


def interrupted(call, point):
    """Run ``call``, and raise KeyboardInterrupt at the given one of the places where Python checks for signals.

    Those are the start of a function and the return from a built-in. Returns the exception, with its traceback
    as a notebook would keep it; or None if the call ended first.
    """
    points = itertools.count(1)

    def watch(frame, event, _):
        ours = event in ("call", "c_return") and frame.f_globals.get("__name__", "").startswith(_OURS)
        # This may be a generator that is being collected, where Python ignores an exception.
        resuming = event == "call" and frame.f_code.co_flags & inspect.CO_GENERATOR
        if ours and not resuming and next(points) == point:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        call()
    except KeyboardInterrupt as interrupt:
        return interrupt
    finally:
        sys.setprofile(None)
    return None
