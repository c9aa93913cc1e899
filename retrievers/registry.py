"""Retrievers by name. Other packages add theirs through the entry-point group ``cbr.retrievers``."""

import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from casebase.errors import ModelError, unknown
from casebase.settings import configure
from retrievers.protocol import Retriever
from retrievers.strategies.classifier import Classifier
from retrievers.strategies.routed import Routed

# Named by path, so that a strategy is imported only when it is used.
_known: dict[str, Any] = {
    "cover": "retrievers.cover:Cover",
    "cover-route": "retrievers.strategies.route:CoverRoute",
    "scan": "retrievers.scan:Scan",
    "bpc": "retrievers.strategies.bpc.classifier:BasePoints",
    "sr": "retrievers.strategies.sr.classifier:SetRules",
    "cloud": "retrievers.strategies.cloud.classifier:CloudRules",
    "piecewise": "retrievers.strategies.piecewise.classifier:Piecewise",
}


def register_retriever(name: str, factory: Callable[..., Retriever | Classifier]) -> None:
    """``factory`` makes a retriever or a classifier from the keys of ``[retrievers.NAME]``."""
    _known[name] = factory


def retriever_names() -> list[str]:
    return list(_with_plug_ins())


def _with_plug_ins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return _known | {
        point.name: point.value for point in entry_points(group="cbr.retrievers") if point.name not in _known
    }


def make_retriever(name: str, settings: Mapping[str, Any] | None = None) -> Retriever:
    factory = _known.get(str(name)) or _with_plug_ins().get(str(name))
    if factory is None:
        raise ModelError(unknown("retriever", name, retriever_names()), "retriever")
    if isinstance(factory, str):
        module, _, attribute = factory.partition(":")
        factory = getattr(importlib.import_module(module), attribute)
    make = partial(configure, factory, settings or {}, f"retrievers.{name}")
    made = make()
    if not isinstance(made, Classifier):
        return made
    fixed = {key: value for key, value in (settings or {}).items() if key not in made.live_settings}
    return Routed(
        make, name, [type(made).__module__, fixed], shareable=type(made).__module__.startswith("retrievers.")
    )
