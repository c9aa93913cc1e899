"""Data, clocks, and writing a table into the docs."""

import functools
import re
import subprocess
import sys
import time

import numpy as np
import polars as pl

import cbr
from tests.shared_data import DATA, ROOT

ACCURACY_SUITE = [
    "penguins", "breast_cancer_wisconsin", "iris", "wine", "glass", "ionosphere", "vehicle", "segment",
    "credit_approval", "car_evaluation", "congressional_votes", "tic_tac_toe",
]  # fmt: skip
SPEED_SUITE = ["letter", "shuttle", "satimage", "diamonds", "adult", "covtype"]
SOLUTIONS = {
    "penguins": "species",
    "glass": "type",
    "diamonds": "cut",
    "adult": "income",
    "covtype": "cover_type",
    "covtype54": "cover_type",
}
CBR = [sys.executable, "-m", "cbr"]


def path_of(name):
    return next(DATA.glob(f"{name}.csv*"))


def solution_of(name):
    return SOLUTIONS.get(name, "class")


@functools.cache
def load(name, shuffled=True):
    frame = pl.read_csv(path_of(name), infer_schema_length=None).drop("id", "order", "pid", strict=False)
    return frame.sample(fraction=1, shuffle=True, seed=0) if shuffled else frame


def jittered(frame, rows, keep=()):
    """Copies of the rows, with each whole number moved by up to a hundredth of its column's range."""
    random = np.random.default_rng(0)
    copies = frame.sample(rows, with_replacement=True, seed=0)
    moves = {
        c.name: max(1, (c.max() - c.min()) // 100)
        for c in frame
        if c.dtype.is_integer() and c.name not in keep
    }
    return copies.with_columns(
        pl.col(name) + random.integers(-move, move + 1, rows) for name, move in moves.items()
    )


def reasoner_on(frame, solution, retriever=None, **choices):
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(frame, solution=solution), retriever, **choices)
    reasoner.assembly.prepare()
    return reasoner


def folds(name, seed=0):
    """Five stratified, shuffled pairs of training and test frames."""
    from sklearn.model_selection import StratifiedKFold

    frame = load(name, shuffled=False)
    splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(frame, frame[solution_of(name)])
    return [(frame[known], frame[tested]) for known, tested in splits]


def pipeline(model, frame, solution):
    """A scikit-learn model behind the usual preparation: one-hot categories, imputed and standardised numbers."""
    from sklearn import compose, impute, preprocessing
    from sklearn.pipeline import make_pipeline

    problem = frame.drop(solution)
    words = [column.name for column in problem if column.dtype == pl.String]
    prepare = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
        remainder=make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()),
    )
    return make_pipeline(prepare, model).fit(problem.to_pandas(), frame[solution].to_numpy())


def predicted(model, frame, solution):
    return model.predict(frame.drop(solution).to_pandas())


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def race(*works, rounds=7):
    """The best time of each, taking turns, so that a busy moment of the machine hits all alike."""
    return np.min([[timed(work)[0] for work in works] for _ in range(rounds)], axis=0)


def command(*arguments, **keywords):
    """Run a process. Returns its seconds, and its peak memory in MB."""
    # A small process stands between, since a child's peak starts from that of the process that forked it.
    watcher = (
        "import resource, subprocess, sys, time; t = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - t, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run(
        [sys.executable, "-c", watcher, *map(str, arguments)], capture_output=True, text=True, **keywords
    )
    assert done.returncode == 0, done.stderr
    return tuple(map(float, done.stdout.split()))


def geometric_mean(numbers):
    return float(np.exp(np.log(numbers).mean()))


def figure(value):
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def verdict(holds):
    return "met" if holds else "**missed**"


def publish(name, rows):
    """Print the table, and put it between its markers in the docs."""
    lines = ["| " + " | ".join(map(figure, row)) + " |" for row in rows]
    text = "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])
    print(f"{name}\n{text}\n", flush=True)
    block = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (ROOT / "docs").glob("*.md"):
        before = page.read_text(encoding="utf-8")
        if block.search(before):
            page.write_text(
                block.sub(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", before), encoding="utf-8"
            )
