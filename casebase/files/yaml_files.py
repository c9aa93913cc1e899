"""Read YAML files."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from casebase.errors import InputError
from casebase.files.documents import from_document
from casebase.files.limits import check_expansion
from casebase.files.lines import read_lines
from casebase.files.options import ReadOptions
from casebase.files.raw import Raw
from casebase.schema.records import MAX_NESTING

_FAR_TOO_DEEP = 50
_NODE_BYTES = 8  # what a value costs beside its text


def read_yaml(path: Path, options: ReadOptions, batch: int | None) -> Iterator[Raw]:
    """What a JSON file may hold, or a document for each case."""
    import yaml

    text = "".join(read_lines(path, options.encoding, any_length=True))
    try:
        _check_size(text)
        documents = [document for document in yaml.load_all(text, _loader()) if document is not None]
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from None
    yield from_document(documents[0] if len(documents) == 1 else documents, options)


@cache
def _loader() -> Any:
    """A safe loader that leaves values as text. YAML's own guesses make false of NO, and 668 of 01234."""
    import yaml

    safe: Any = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    resolvers = {
        first: [(tag, pattern) for tag, pattern in found if tag.endswith((":null", ":merge"))]
        for first, found in safe.yaml_implicit_resolvers.items()
    }
    return type("TextLoader", (safe,), {"yaml_implicit_resolvers": resolvers})


def _check_size(text: str) -> None:
    """Deep nesting would end the process, and aliases of aliases would fill the memory. Events show both early."""
    import yaml

    size = 0  # of all so far, with each alias written out
    anchored: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []  # each open list or mapping's anchor, and the size before it
    for event in yaml.parse(text, _loader()):
        if isinstance(event, yaml.ScalarEvent):
            size += len(event.value) + _NODE_BYTES
            if event.anchor:
                anchored[event.anchor] = len(event.value) + _NODE_BYTES
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += _NODE_BYTES
            if len(opened) > _FAR_TOO_DEEP:
                raise InputError(f"{_place(event)}: nested more than {MAX_NESTING} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            if anchor:
                anchored[anchor] = size - before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise InputError(
                    f"{_place(event)}: the alias *{event.anchor} names nothing that ends before it"
                )
            size += anchored[event.anchor]
            check_expansion(len(text), size, f"by {_place(event)}, the file", "Write its aliases out")


def _place(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"
