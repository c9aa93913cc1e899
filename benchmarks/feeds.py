"""Keeping a large case base in step with a file, and answering a file."""

import shutil
import tempfile
from pathlib import Path

import polars as pl

import cbr
from benchmarks.common import CBR, command, jittered, load, timed

ROWS = 1_000_000


def exports(folder, name, key):
    """Two days' files of a million rows. On the second, one row in a hundred has another value."""
    first = jittered(load(name), ROWS).with_columns(ticket=key)
    number = next(column.name for column in first if column.dtype.is_integer())
    second = first.with_columns(pl.col(number) + (pl.int_range(ROWS) % 100 == 0))
    first.write_csv(folder / "first.csv")
    second.sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "second.csv")
    return folder / "first.csv", folder / "second.csv"


def syncs():
    yield ["a million rows, 1% changed", "through", "import, s", "sync, s", "ratio"]
    for name, solution, kind, key in (
        ("covtype", "cover_type", "numbers", pl.int_range(ROWS) + 1),
        ("adult", "income", "text", "T-" + pl.int_range(ROWS).cast(pl.String)),
    ):
        with tempfile.TemporaryDirectory() as temporary:
            folder, label = Path(temporary), f"{name}, keyed by {kind}"
            (first, second), base = exports(folder, name, key), folder / "base"
            importing, _ = timed(
                lambda: cbr.CaseBase.create(base, first, solution=solution, key="ticket").close()
            )
            syncing, synced = timed(lambda: cbr.CaseBase.open(base).sync(second))
            assert len(synced.changed) == ROWS // 100
            yield [label, "Python", importing, syncing, f"{syncing / importing:.2f}×"]
            shutil.rmtree(base)
            importing, _ = command(*CBR, "init", base, first, "--solution", solution, "--key", "ticket")
            syncing, _ = command(*CBR, "import", base, second, "--key", "ticket")
            yield [label, "commands", importing, syncing, f"{syncing / importing:.2f}×"]


def answers():
    yield ["`cbr solve --from` on 100,000 covtype cases", "rows", "seconds", "peak MB"]
    frame = load("covtype")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        cbr.Reasoner(cbr.CaseBase.create(folder / "base", frame[:100_000], solution="cover_type")).warm_up()
        for rows, suffix in ((100, "csv"), (100_000, "csv"), (400_000, "csv"), (400_000, "parquet")):
            frame[-rows:].write_csv(folder / "asked.csv")
            options = ["--from", folder / "asked.csv", "-o", folder / f"answers.{suffix}", "--force"]
            yield [f"to {suffix}", rows, *command(*CBR, "solve", folder / "base", *options)]


TABLES = [syncs, answers]
