"""Local similarity measures: small frozen values that the model file names, or Python passes."""

from collections.abc import Mapping
from typing import Any

from casebase.errors import ModelError, unknown
from casebase.schema.attributes import Attribute
from casebase.settings import configure
from retrievers.measures.base import Measure, register_function
from retrievers.measures.categories import Equal, Ordered, Table, Taxonomy
from retrievers.measures.curves import Asymmetric, Cyclic, Exponential, Linear, Sigmoid, Threshold
from retrievers.measures.functions import Function
from retrievers.measures.geometry import Cosine, GreatCircle
from retrievers.measures.words import Containment, EditDistance, Jaccard, JaroWinkler, TfIdf

__all__ = [
    "MEASURES",
    "Asymmetric",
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
    "Ordered",
    "Sigmoid",
    "Table",
    "Taxonomy",
    "TfIdf",
    "Threshold",
    "measure_for",
    "register_function",
]

MEASURES: dict[str, type[Measure]] = {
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
    "great-circle": GreatCircle,
    "cosine": Cosine,
    "function": Function,
}
_DEFAULTS = {
    "number": "linear",
    "date": "linear",
    "text": "tfidf",
    "set": "jaccard",
    "place": "great-circle",
    "vector": "cosine",
}


def measure_for(attribute: Attribute, settings: Mapping[str, Any]) -> Measure:
    """The measure that an attribute's table of the model file describes."""
    where, rest = f"attributes.{attribute.name}", dict(settings)
    name = rest.pop("measure", _DEFAULTS.get(attribute.type, "equal"))
    allowed = [key for key, measure in MEASURES.items() if measure.suits(attribute)]
    if name not in allowed:
        problem = unknown(f"{attribute.type} measure", name, allowed)
        raise ModelError(f"{where}.measure: {problem}", f"{where}.measure")
    return configure(MEASURES[name], rest, where, also=("type", "role", "weight", "missing", "measure"))
