"""``cbr retrieve``: the most similar cases, for one problem or a file of them."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options, views
from cbr.cli.answer_files import write_answers
from cbr.cli.opening import dask_client, open_any, reasoner_on
from cbr.cli.output import emit_all, say


@click.command()
@options.problems
def retrieve(
    base: Path,
    values: dict[str, str],
    source: Path | None,
    output: Path | None,
    force: bool,
    query: dict[str, Any],
    choices: dict[str, Any],
    as_json: bool,
    cluster: str | None,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Find the most similar cases.

    \b
    Example:
      cbr retrieve penguins.cbr bill_length_mm=46 -k 3 --where island=Dream
    """
    from cbr.matches import matches_json
    from cbr.uncompared import tell_of_typed

    options.require_one_source(values, source, cluster, output)
    reasoner = reasoner_on(open_any(base, roles, read), choices)
    with dask_client(cluster) as client:
        batch = {"client": client, "read": options.for_queries(read), **query}
        if source and output:
            write_answers(reasoner, source, output, solving=False, force=force, as_json=as_json, **batch)
            return
        found = (
            reasoner.iter_retrieve(source, **batch) if source else iter([reasoner.retrieve(values, **query)])
        )
        tell_of_typed(reasoner.cases, values)
        if as_json:
            emit_all(map(matches_json, found))
        elif source:
            for row, matches in enumerate(found, 1):
                cited = ", ".join(f"case {match.id} ({match.similarity:.3f})" for match in matches)
                say(f"{row}: {cited or 'no match'}")
        else:
            schema = reasoner.cases.schema
            views.show_matches(schema, schema.parse(values) if schema.problem else values, next(found))
