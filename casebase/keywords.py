"""Give a mistyped keyword an error of our own, with a suggestion."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any, Unpack, cast, get_args, get_origin

from casebase.errors import InputError, unknown


class UnknownKeywordError(InputError, TypeError):
    """A call has a keyword that it does not take. It is still the TypeError that Python would raise."""


def checks_keywords[F: Callable[..., Any]](target: F) -> F:
    """Decorate ``target``, a public function or class. Its ``**keywords`` must be an unpacked ``TypedDict``.

    >>> @checks_keywords
    ... def search(depth=1): ...
    >>> search(dept=2)
    Traceback (most recent call last):
    casebase.keywords.UnknownKeywordError: unknown keyword 'dept'; did you mean 'depth'? Allowed: depth
    """
    if isinstance(target, type):
        target.__init__ = checks_keywords(target.__init__)  # type: ignore[misc]
        return cast(F, target)

    @functools.cache
    def allowed() -> dict[str, None]:
        return dict.fromkeys(_keywords_of(target))

    @functools.wraps(target)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in allowed():
                raise UnknownKeywordError(unknown("keyword", name, allowed()), name)
        return target(*arguments, **keywords)

    return cast(F, checked)


def _keywords_of(function: Callable[..., Any]) -> list[str]:
    names = []
    for name, parameter in inspect.signature(
        function, annotation_format=Format.FORWARDREF
    ).parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            (typed_dict,) = get_args(parameter.annotation)
            names += typed_dict.__annotations__
        elif name not in ("self", "cls"):
            names.append(name)
    return names
