"""``cbr plot``: a retriever's fitted model, as a picture."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options
from cbr.cli.opening import open_any, reasoner_on
from cbr.cli.output import done


@click.command()
@options.base
@click.argument("attributes", nargs=-1, metavar="[ATTR]...")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="A .png, .svg or .pdf file; RETRIEVER.png by default.",
)
@options.retriever
@options.as_json
@options.roles
@options.reading
def plot(
    base: Path,
    attributes: tuple[str, ...],
    output: Path | None,
    choices: dict[str, Any],
    as_json: bool,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Draw what a retriever has learned, on two numeric attributes.

    \b
    Example:
      cbr plot penguins.cbr bill_length_mm flipper_length_mm --retriever bpc -o bpc.png
    """
    from cbr.plots import plot as draw

    reasoner = reasoner_on(open_any(base, roles, read), choices)
    output = output or Path(f"{reasoner.assembly.configuration.retriever_name}.png")
    draw(reasoner, output, attributes)
    done(as_json, {"plot": str(output)}, f"Wrote {output}.")
