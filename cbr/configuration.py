"""One model file and a program's own choices, resolved into the steps of the cycle."""

from collections.abc import Callable, Mapping
from typing import Any

from attrs import field, frozen

from casebase.errors import InputError
from casebase.schema.model import Model
from casebase.settings import by_name, configure
from cbr.options import RetrieveSettings
from cbr.retain import policy_from
from cbr.reuse.blend import Blend
from cbr.reuse.own import OwnReuser
from cbr.reuse.protocol import BatchReuser
from cbr.reuse.settings import keywords_in
from retrievers.protocol import BaseRetriever
from retrievers.registry import as_retriever, make_retriever
from retrievers.similarity import Similarity


@frozen(kw_only=True)
class Choices:
    """What a program passed to `Reasoner`, which describes each. They go before the model file."""

    retriever: Any = None
    parameters: Mapping[str, Any] | None = None
    reuse: Any = None
    retain: Any = None
    measures: Mapping[str, Any] | None = None
    weights: Mapping[str, float] | None = None
    retrieve: Mapping[str, Any] = field(factory=dict)

    @property
    def has_retriever_object(self) -> bool:
        """Whether the retriever was given as an object, and not by name."""
        return not isinstance(self.retriever, str | None)


class Configuration:
    """The steps that a ``model`` and the ``choices`` make. Making one checks every section, so mistakes show early.

    Attributes:
        settings: The defaults of a query.
        similarity: The measures and weights.
        retriever_name: What reports call the retriever.
        exact: Whether that gives the plain nearest cases.
        blend: The settings of reuse.
        reuser: The blend itself, or the user's reuser under its constraints.
        retain: The retention policy, as a function.
    """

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
        retriever = self.new_retriever()
        self.retriever_name, self.exact = retriever.name, retriever.exact
        self.blend = _blend(model, choices.reuse)
        self.reuser = _reuser(choices.reuse, self.blend)
        retain = choices.retain
        if isinstance(retain, str | None):
            retain = policy_from(model.section("retain"), retain)
        self.retain = step(retain, "retain")

    def new_retriever(self) -> BaseRetriever:
        """A retriever that has yet to be built."""
        choices, name = self._choices, self.settings.retriever
        if choices.has_retriever_object:
            return as_retriever(choices.retriever)
        in_model = self.model.section("retrievers").get(str(name), {})
        return make_retriever(
            name, {**in_model, **by_name("parameters", choices.parameters)}, self.similarity
        )


def step(given: Any, name: str) -> Callable[..., Any]:
    """The function behind a step that is ``given`` as an object with a method of this ``name``, or as a function."""
    function = getattr(given, name, given)
    if isinstance(given, type) or not callable(function):
        raise InputError(f"{name} must be a function, or an object with a method named {name}", name)
    return function


def _blend(model: Model, given: Any) -> Blend:
    if isinstance(given, Blend):
        return given.under(model)
    method = {"method": given} if isinstance(given, str) else {}
    return configure(Blend, keywords_in(model) | method, "reuse")


def _reuser(given: Any, blend: Blend) -> BatchReuser:
    is_default = isinstance(given, str | None) or getattr(type(given), "reuse", None) is Blend.reuse
    return blend if is_default else OwnReuser(step(given, "reuse"), blend)
