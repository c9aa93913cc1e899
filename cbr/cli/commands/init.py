"""``cbr init``: make a case-base folder."""

from pathlib import Path
from typing import Any

import click

from casebase.errors import counted
from cbr.cli import options
from cbr.cli.opening import reasoner_on
from cbr.cli.output import done, say, table


@click.command()
@options.base
@click.argument("file", type=options.PATH, required=False)
@options.roles
@click.option(
    "--key", metavar="COL", help="The column whose value names a case, and that no two cases share."
)
@click.option(
    "--embed", multiple=True, metavar="COL", help="Match this text by its meaning, with a downloaded model."
)
@click.option(
    "--embed-model", metavar="NAME", help="For --embed: another ONNX model of Hugging Face, or its folder."
)
@options.as_json
@options.reading
def init(
    base: Path,
    file: Path | None,
    roles: dict[str, Any],
    key: str | None,
    embed: tuple[str, ...],
    embed_model: str | None,
    as_json: bool,
    read: dict[str, Any],
) -> None:
    """Make a case base, empty or from a file, build its index, and learn from its cases.

    \b
    Example:
      cbr init penguins.cbr examples/penguins.csv --solution species
    """
    from casebase.base import CaseBase
    from casebase.schema.model import Model
    from cbr.configuration import Choices, Configuration
    from retrievers.measures.meaning.naming import with_embedded
    from retrievers.similarity import load_models

    if embed_model and not embed:
        raise click.UsageError("--embed-model needs --embed COL")
    for name in {*embed} & {*roles.get("ignore", ())}:
        raise click.UsageError(f"{name} cannot be both embedded and ignored")
    model = Model.read(roles["model"]) if "model" in roles else Model()
    roles["model"] = model = with_embedded(model, embed, embed_model) if embed else model
    # A mistake in the model, or an embedding model that cannot be had, should not leave a folder behind.
    load_models(Configuration(model, Choices()).similarity)
    with CaseBase.create(base, file, key=key, **roles, **read) as cases:
        reasoner_on(cases).assembly.learn()
        attributes = [{"name": a.name, "type": a.type, "role": a.role} for a in cases.schema]
        rows = [
            [a.name, f"{a.type} ({a.unit})" if a.unit else a.type, "key" if a.is_key else a.role]
            for a in cases.schema
        ]
        done(
            as_json,
            {"cases": len(cases), "attributes": attributes},
            f"Made {base} with {counted(len(cases))}.",
        )
    if attributes and not as_json:
        say()
        table(["attribute", "type", "role"], rows)
