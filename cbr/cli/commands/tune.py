"""``cbr tune``: preview or apply a model fitted to the cases."""

from pathlib import Path
from typing import Any

import click

from cbr.cli import options, views
from cbr.cli.opening import open_any
from cbr.cli.output import emit, say


@click.command()
@options.base
@click.option("--apply", is_flag=True, help="Write the tuned model. Without this, only preview.")
@options.as_json
@options.roles
@options.reading
def tune(base: Path, apply: bool, as_json: bool, roles: dict[str, Any], read: dict[str, Any]) -> None:
    """Learn weights, ranges and category tables.

    Keys that you wrote in model.toml are kept.

    \b
    Example:
      cbr tune penguins.cbr --apply
    """
    from cbr.tuning.tune import tune as tune_model

    tuning = tune_model(
        open_any(base, roles, read, writing=apply),
        apply=apply,
    )
    if as_json:
        emit(tuning.to_json() | {"applied": apply and tuning.improved})
        return
    for line in tuning.changes:
        say(line if len(line) < 110 else line[:106] + " ...")
    views.show_change(tuning.before, tuning.after)
    if not tuning.improved:
        say("Tuning found no gain, so the model stays as it is.")
        return
    say(f"Wrote {base / 'model.toml'}." if apply else "Nothing was changed. Add --apply to write this model.")
