"""Commands that measure, tune and show what was learned."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options, views
from cbr.cli.output import done, emit, emit_all, say, table


@click.command()
@options.base
@click.option(
    "--method",
    type=click.Choice(["loo", "kfold", "test", "replay"]),
    help="By default loo, or kfold for a strategy.",
)
@click.option("--folds", type=int, default=5, show_default=True, help="For kfold.")
@click.option(
    "--test", type=click.Path(path_type=Path), metavar="FILE", help="A file of solved cases to test on."
)
@click.option("--sample", type=int, metavar="N", help="Test at most this many stored cases.")
@click.option("--seed", type=int, default=0, help="For the shuffle into folds.")
@click.option("--compare", is_flag=True, help="Evaluate every strategy, in one table.")
@click.option("-k", type=int, help="How many cases to retrieve.")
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

    reasoner = options.reasoner_on(
        options.open_any(base, roles, read), choices | ({} if k is None else {"k": k})
    )
    with options.dask_client(cluster) as client:
        how |= {"client": client, "read": options.for_queries(read)}
        reports = methods.compare(reasoner, **how) if compare else [methods.evaluate(reasoner, **how)]
    if as_json:
        emit_all(report.to_json() for report in reports)
    elif compare:
        rows = (
            [r.retriever, *r.scores.values(), f"{r.abstained / r.tested:.1%}", f"{r.seconds:.2f}"]
            for r in reports
        )
        table(["retriever", *reports[0].scores, "abstained", "seconds"], rows)
    else:
        views.show_report(reports[0])


@click.command()
@options.base
@click.option("--apply", is_flag=True, help="Write the tuned model. Without this, only preview.")
@options.as_json
@options.roles
@options.reading
def tune(base: Path, apply: bool, as_json: bool, roles: dict[str, Any], read: dict[str, Any]) -> None:
    """Learn weights, category tables, ranges, k and the reuse method.

    Keys that you wrote in model.toml are kept.

    \b
    Example:
      cbr tune penguins.cbr --apply
    """
    from cbr.tuning.tune import tune as tune_model

    tuning = tune_model(
        options.open_any(base, roles, read, writing=apply),
        apply=apply,
    )
    if as_json:
        return emit(tuning.to_json() | {"applied": apply and tuning.improved})
    for line in tuning.changes:
        say(line if len(line) < 110 else line[:106] + " ...")
    views.show_change(tuning.before, tuning.after)
    if not tuning.improved:
        return say("Tuning found no gain, so the model stays as it is.")
    return say(
        f"Wrote {base / 'model.toml'}." if apply else "Nothing was changed. Add --apply to write this model."
    )


@click.command()
@options.base
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many entries to print; 0 for all.",
)
@options.retriever
@options.as_json
@options.roles
@options.reading
def explain(
    base: Path,
    limit: int,
    choices: dict[str, Any],
    as_json: bool,
    roles: dict[str, Any],
    read: dict[str, Any],
) -> None:
    """Print what a retriever has learned: covers, regions, rules or boundaries.

    \b
    Example:
      cbr explain penguins.cbr --retriever sr
    """
    entries = options.reasoner_on(options.open_any(base, roles, read), choices).explain()
    shown = entries[: limit or None]
    if as_json:
        return emit_all(shown)
    for entry in shown:
        say(entry["text"])
    if len(shown) < len(entries):
        say(f"... and {len(entries) - len(shown):,} more; --limit 0 prints all.")
    return None if entries else say("This retriever has learned nothing to explain from these cases.")


@click.command()
@options.base
@click.argument("attributes", nargs=-1, metavar="[ATTR]...")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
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

    reasoner = options.reasoner_on(options.open_any(base, roles, read), choices)
    output = output or Path(f"{reasoner.retriever_name}.png")
    draw(reasoner, output, attributes)
    done(as_json, {"plot": str(output)}, f"Wrote {output}.")


COMMANDS = [evaluate, tune, explain, plot]
