"""Retrievers by name. Other packages add theirs through the entry-point group ``cbr.retrievers``."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from casebase.errors import InputError
from casebase.registry import Registry
from casebase.settings import configure
from casebase.store.cache import digest
from retrievers.plug_ins import PlugIn
from retrievers.protocol import BaseRetriever, Retriever
from retrievers.similarity import Similarity
from retrievers.strategies.classifier import Classifier
from retrievers.strategies.nearest_covers import NearestCovers, has_a_vector_in_front
from retrievers.strategies.routed import Routed

# Named by path, so that a strategy is imported only when it is used.
_BUILT_IN = {
    "cover": "retrievers.cover:Cover",
    "cover-route": "retrievers.strategies.route:CoverRoute",
    "scan": "retrievers.scan:Scan",
    "bpc": "retrievers.strategies.bpc.classifier:BasePoints",
    "sr": "retrievers.strategies.sr.classifier:SetRules",
    "cloud": "retrievers.strategies.cloud.classifier:CloudRules",
    "piecewise": "retrievers.strategies.piecewise.classifier:Piecewise",
}
RETRIEVERS: Registry[Callable[..., Any]] = Registry("retriever", _BUILT_IN, "cbr.retrievers")


def register_retriever(name: str, factory: Callable[..., Retriever | Classifier]) -> None:
    """Give a plug-in a ``name``. ``factory`` makes it from the keys of ``[retrievers.NAME]``; a class will do."""
    RETRIEVERS.register(name, factory)


def retriever_names() -> list[str]:
    """The names of all retrievers: built in, registered, and offered by installed packages."""
    return RETRIEVERS.names()


def make_retriever(
    name: str, settings: Mapping[str, Any] | None = None, similarity: Similarity | None = None
) -> BaseRetriever:
    """A new retriever of this ``name``, to work under a ``similarity``. ``settings`` are its keys in the model file."""
    settings = settings or {}
    make = partial(configure, RETRIEVERS.find(name, "retriever"), settings, f"retrievers.{name}")
    made = make()
    if name not in _BUILT_IN or RETRIEVERS.entries[name] != _BUILT_IN[name]:
        return as_retriever(made, name, make)
    if name == NearestCovers.name and similarity and has_a_vector_in_front(similarity):
        return NearestCovers(made.probes)
    if not isinstance(made, Classifier):
        return made
    fixed = {key: value for key, value in settings.items() if key not in made.live_settings}
    return Routed(make, name, digest(fixed))


def as_retriever(given: object, name: str = "", make: Callable[[], Any] | None = None) -> BaseRetriever:
    """A user's retriever or classifier, ``given``, ready for use under a ``name``.

    ``make`` gives another like it, since a classifier is best fitted afresh each time.
    """
    if isinstance(given, Classifier):
        name = name or type(given).__name__
        return PlugIn(given, Routed(make or partial(_fresh, given), name), name)
    if isinstance(given, type) or not isinstance(given, Retriever):
        raise InputError(
            "retriever must be a name, a Classifier object, or an object with build, retrieve, add and remove",
            "retriever",
        )
    return PlugIn(given, given, name)


def _fresh(classifier: Classifier) -> Classifier:
    """A copy, or the object itself if it holds something like a connection."""
    try:
        return copy.deepcopy(classifier)
    except Exception:  # each library refuses in its own way
        return classifier
