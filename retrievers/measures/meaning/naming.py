"""Name an embedding model in the model file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from casebase.schema.model import Model, table_at
from retrievers.measures.meaning.onnx_model import DEFAULT_MODEL


def with_embedded(model: Model, columns: Iterable[str], name: str | None) -> Model:
    """``model``, in which these ``columns`` are texts that the embedding model of this ``name`` compares."""
    name = name or DEFAULT_MODEL
    folder = Path(name).expanduser()
    # In full, so that the case base works from any directory.
    keys = {"type": "text", "measure": "cosine", "model": str(folder.resolve()) if folder.is_dir() else name}

    def edit(document: Any) -> None:
        for column in columns:
            table_at(
                document, "attributes", model.schema[column].name if column in model.schema else column
            ).update(keys)

    return model.edited(edit)
