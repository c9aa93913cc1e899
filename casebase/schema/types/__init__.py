"""The attribute types by name. Other packages add theirs through the entry-point group ``cbr.types``."""

from casebase.errors import InputError, shown
from casebase.registry import Registry
from casebase.schema.types.base import AttributeType
from casebase.schema.types.labels import Auto, Boolean, Category, Code, Text
from casebase.schema.types.lists import Place, Set, Vector
from casebase.schema.types.numbers import Date, Number

BUILT_IN = {
    kind.name: kind for kind in (Number, Date, Category, Code, Boolean, Text, Set, Place, Vector, Auto)
}
TYPES: Registry[type[AttributeType]] = Registry(
    "type", BUILT_IN, "cbr.types", "A type of your own needs cbr.register_type first"
)


def register_type(kind: type[AttributeType]) -> type[AttributeType]:
    """Let models and ``types=`` name ``kind``, a subclass of `AttributeType`. It can decorate the class."""
    if not (isinstance(kind, type) and issubclass(kind, AttributeType) and "name" in vars(kind)):
        raise InputError(f"expected a subclass of AttributeType with a name of its own, got {shown(kind)}")
    if kind.name in BUILT_IN:
        raise InputError(f"{kind.name} is a built-in type; choose another name", "name")
    TYPES.register(kind.name, kind)
    return kind
