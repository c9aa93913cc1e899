"""``cbr evaluate``: score one retriever, or compare all of them."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options, views
from cbr.cli.opening import dask_client, open_any, reasoner_on
from cbr.cli.output import emit_all, table


@click.command()
@options.base
@click.option(
    "--method",
    type=click.Choice(["loo", "kfold", "test", "replay"]),
    help="By default loo, or kfold with --folds or for a strategy.",
)
@click.option("--folds", type=int, metavar="N", help="Use kfold, with this many folds in place of 5.")
@click.option("--test", type=options.PATH, metavar="FILE", help="A file of solved cases to test on.")
@click.option(
    "--judgements",
    type=options.PATH,
    metavar="FILE",
    help="Measure only the ranking. Each row of the file has a problem, a relevant case, and any relevance.",
)
@click.option("--dialogue", is_flag=True, help="Give only what the next best questions ask, and count them.")
@click.option("--sample", type=int, metavar="N", help="Test at most this many stored cases.")
@click.option("--seed", type=int, default=0, help="For the shuffle into folds.")
@click.option("--compare", is_flag=True, help="Evaluate every strategy, in one table.")
@options.k
@options.retriever
@options.as_json
@options.cluster
@options.roles
@options.reading
def evaluate(
    base: Path,
    compare: bool,
    k: int | None,
    choices: dict[str, Any],
    as_json: bool,
    cluster: str | None,
    roles: dict[str, Any],
    read: dict[str, Any],
    **how: Any,
) -> None:
    """Measure the answers to problems that they were not learned from.

    \b
    Example:
      cbr evaluate penguins.cbr --compare
    """
    from cbr.evaluation import methods

    reasoner = reasoner_on(open_any(base, roles, read), choices | ({} if k is None else {"k": k}))
    with dask_client(cluster) as client:
        how |= {"client": client, "read": options.for_queries(read)}
        reports = methods.compare(reasoner, **how) if compare else [methods.evaluate(reasoner, **how)]
    if as_json:
        emit_all(report.to_json() for report in reports)
    elif compare:
        rows = (
            [
                r.retriever,
                *(r.scores.values() or [r.ranking]),
                f"{r.abstained / r.tested:.1%}",
                f"{r.seconds:.2f}",
            ]
            for r in reports
        )
        table(["retriever", *(reports[0].scores or ["ranking"]), "abstained", "seconds"], rows)
    else:
        views.show_report(reports[0])
