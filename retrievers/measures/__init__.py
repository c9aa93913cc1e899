"""Local similarity measures: small frozen values that the model file names, or Python passes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from casebase.registry import Registry
from casebase.schema.attributes import Attribute
from casebase.schema.types.base import LABELS
from casebase.settings import configure
from retrievers.measures.base import Measure, register_function
from retrievers.measures.categories import Equal, Ordered, Table, Taxonomy
from retrievers.measures.curves import Asymmetric, Cyclic, Exponential, Linear, Sigmoid, Threshold
from retrievers.measures.functions import Function, PairMeasure
from retrievers.measures.geometry import Cosine, GreatCircle
from retrievers.measures.words import Bm25, Containment, EditDistance, Jaccard, JaroWinkler, Ngram, TfIdf

__all__ = [
    "Asymmetric",
    "Bm25",
    "Containment",
    "Cosine",
    "Cyclic",
    "EditDistance",
    "Equal",
    "Exponential",
    "Function",
    "GreatCircle",
    "Jaccard",
    "JaroWinkler",
    "Linear",
    "Measure",
    "Ngram",
    "Ordered",
    "PairMeasure",
    "Sigmoid",
    "Table",
    "Taxonomy",
    "TfIdf",
    "Threshold",
    "measure_for",
    "register_function",
]

_BUILT_IN: dict[str, type[Measure]] = {
    "linear": Linear,
    "threshold": Threshold,
    "exponential": Exponential,
    "sigmoid": Sigmoid,
    "asymmetric": Asymmetric,
    "cyclic": Cyclic,
    "equal": Equal,
    "ordered": Ordered,
    "table": Table,
    "taxonomy": Taxonomy,
    "edit-distance": EditDistance,
    "jaro-winkler": JaroWinkler,
    "jaccard": Jaccard,
    "containment": Containment,
    "tfidf": TfIdf,
    "bm25": Bm25,
    "ngram": Ngram,
    "great-circle": GreatCircle,
    "cosine": Cosine,
    "function": Function,
}
_ATTRIBUTE_KEYS = ("type", "role", "weight", "missing")


def measure_for(attribute: Attribute, settings: Mapping[str, Any]) -> Measure:
    """The measure that ``settings``, from the model file, describe for ``attribute``. Its type has a default."""
    where, default = f"attributes.{attribute.name}", attribute.kind.measure
    if "model" in settings and attribute.kind.family == LABELS:
        default = "cosine"
    if "measure" not in settings and not isinstance(default, str):
        factory = default if isinstance(default, type) else partial(Function, default)
        return configure(factory, settings, where, also=[*_ATTRIBUTE_KEYS, "measure"])
    suited = {name: measure for name, measure in _BUILT_IN.items() if measure.suits(attribute)}
    return Registry(f"{attribute.type} measure", suited).build(
        settings, where, "measure", default, _ATTRIBUTE_KEYS
    )
