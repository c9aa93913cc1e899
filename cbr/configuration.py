"""One model file and a program's own choices, resolved into the parts of the cycle."""

import copy
from collections.abc import Mapping
from typing import Any

from attrs import Factory, asdict, field, frozen

from casebase.errors import InputError
from casebase.schema.model import Model
from casebase.settings import configure
from cbr.retain import policy_from
from cbr.retrieve import RetrieveSettings
from cbr.reuse.settings import Blend
from retrievers.protocol import Retriever
from retrievers.registry import make_retriever
from retrievers.similarity import Similarity
from retrievers.strategies.classifier import Classifier
from retrievers.strategies.routed import Routed


@frozen(kw_only=True)
class Choices:
    """What a program passed to `Reasoner`. Each goes before the model file."""

    retriever: Any = None
    parameters: Mapping[str, Any] | None = None
    reuse: Any = None
    revise: Any = None
    retain: Any = None
    measures: Mapping[str, Any] | None = None
    weights: Mapping[str, float] | None = None
    retrieve: Mapping[str, Any] = field(factory=dict)
    _unbuilt: Any = field(
        init=False, default=Factory(lambda self: copy.deepcopy(self.retriever), takes_self=True)
    )

    def keywords(self) -> dict[str, Any]:
        """For another `Reasoner`. A retriever object holds an index, so the other gets a copy."""
        given = asdict(self, recurse=False, filter=lambda attribute, _: attribute.init)
        return given.pop("retrieve") | given | {"retriever": copy.deepcopy(self._unbuilt)}


class Configuration:
    """Making one checks the whole model, so that a mistake shows at the first query."""

    def __init__(self, model: Model, choices: Choices) -> None:
        self.model, self._choices = model, choices
        named = {"retriever": choices.retriever} if isinstance(choices.retriever, str) else {}
        self.settings = configure(
            RetrieveSettings, {**model.section("retrieve"), **choices.retrieve, **named}, "retrieve"
        )
        self.similarity = Similarity.from_schema(
            model.schema, self.settings.aggregation, choices.measures, choices.weights
        )
        for name, table in model.section("retrievers").items():
            make_retriever(name, table)
        reuse, retain = choices.reuse, choices.retain
        self.blend = (
            reuse
            if isinstance(reuse, Blend)
            else Blend.from_model(model, **({"method": reuse} if isinstance(reuse, str) else {}))
        )
        self.reuse = None if reuse is None or isinstance(reuse, Blend | str) else step(reuse, "reuse")
        if retain is None or isinstance(retain, str):
            retain = policy_from(model.section("retain") if retain is None else {"policy": retain})
        self.retain = step(retain, "retain")

    def retriever(self) -> Retriever:
        given, name = self._choices.retriever, self.settings.retriever
        if isinstance(given, Classifier):
            return Routed(lambda: copy.deepcopy(given), type(given).__name__)
        if isinstance(given, Retriever):
            return given
        if not isinstance(given, str | None):
            raise InputError(
                "retriever must be a name, a Classifier, or have build, retrieve, add and remove", "retriever"
            )
        return make_retriever(
            name, {**self.model.section("retrievers").get(str(name), {}), **(self._choices.parameters or {})}
        )


def step(given: Any, name: str) -> Any:
    """A step of the cycle is an object with a method of that name, or a plain function."""
    function = getattr(given, name, given)
    if not callable(function):
        raise InputError(f"{name} must be a function, or have a method named {name}", name)
    return function
