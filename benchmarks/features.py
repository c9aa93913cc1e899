"""Every feature at 1,000 and at 500,000 cases, through the library and the command line."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import cbr
from benchmarks.common import CBR, command, jittered, load, race, reasoner_on, timed

SIZES = (1000, 500_000)
QUERIES = 1000


def _shops(rows):
    """Made-up sales: a category with 10,000 values, and a class that depends on the numbers."""
    random = np.random.default_rng(0)
    numbers = random.gamma(2, 50, (rows, 4)).round(1)
    frame = pl.DataFrame(numbers, ["price", "weight", "distance", "age"]).with_columns(
        shop=pl.Series(random.integers(10_000, size=rows)).cast(pl.String) + "-shop",
        channel=pl.Series(random.choice(["web", "phone", "counter"], rows)),
    )
    late = numbers[:, 2] + numbers[:, 1] * (frame["channel"] == "web").to_numpy() + random.normal(0, 15, rows)
    return frame.with_columns(
        outcome=pl.Series(np.array(["early", "on time", "late"])[np.digitize(late, [80, 180])])
    )


def _messages(rows):
    """Halves of two messages joined, so that nearly all differ."""
    first, second = (load("banking77").sample(rows, with_replacement=True, seed=seed) for seed in (0, 1))
    return first.select(
        "category", text=first["text"] + " " + second["text"].str.split(" ").list.tail(3).list.join(" ")
    )


def _per_query(reasoner, queries, call="retrieve_many", **options):
    getattr(reasoner, call)(queries[:20], **options)
    return float(race(lambda: getattr(reasoner, call)(queries, **options), rounds=4)[0] / len(queries) * 1e6)


def _side_by_side(measure):
    small, large = (dict(measure(size)) for size in SIZES)
    return ([name, small[name], large[name]] for name in small)


def queries():
    yield ["µs a query, in a batch", "1,000 cases", "500,000 cases"]
    yield from _side_by_side(_queries)


def _queries(size):
    shops = _shops(size + QUERIES)
    reasoner, asked = reasoner_on(shops[QUERIES:], "outcome"), shops[:QUERIES].drop("outcome")
    yield "shops (a category with 10,000 values)", _per_query(reasoner, asked)
    yield "shops, partial: two numbers", _per_query(reasoner, asked.select("price", "age"))
    yield "shops, partial: the shop alone", _per_query(reasoner, asked.select("shop"))
    yield "shops, filtered", _per_query(reasoner, asked, where=["channel=web", "price=50..80"])
    yield "shops, k = 100", _per_query(reasoner, asked, k=100)
    yield "shops, with diversity", _per_query(reasoner, asked, diversity=0.5)
    yield (
        "shops, sigmoid and edit distance",
        _per_query(
            cbr.Reasoner(reasoner.cases, measures={"price": cbr.Sigmoid(30), "shop": "edit-distance"}), asked
        ),
    )
    for aggregation in ("euclidean", "min", "max"):
        yield (
            f"shops, `{aggregation}`",
            _per_query(cbr.Reasoner(reasoner.cases, aggregation=aggregation), asked[:200]),
        )
    yield "shops, `solve_many`", _per_query(reasoner, asked, "solve_many")
    for name in ("cover-route", "bpc", "sr", "cloud", "piecewise"):
        yield (
            f"shops, `solve_many` with `{name}`",
            _per_query(cbr.Reasoner(reasoner.cases, retriever=name), asked, "solve_many"),
        )
    for label, frame, solution, count in (
        (
            "mushroom, copied (categories, many ties)",
            jittered(load("mushroom"), size + QUERIES),
            "class",
            QUERIES,
        ),
        (
            "Ames, jittered (79 attributes)",
            jittered(load("ames_housing"), size + QUERIES),
            "saleprice",
            QUERIES,
        ),
        ("banking77, recombined (text)", _messages(size + QUERIES), "category", 100),
    ):
        yield label, _per_query(reasoner_on(frame[QUERIES:], solution), frame[:count].drop(solution))


def commands():
    yield [
        "seconds, on shops",
        "1,000 cases: library",
        "command line",
        "500,000 cases: library",
        "command line",
    ]
    yield from ([name, *small, *large] for name, small, large in _side_by_side(_commands))


def _commands(size):
    with tempfile.TemporaryDirectory() as name:
        folder, shops = Path(name), _shops(size + 10_000)
        shops[10_000:].write_csv(data := folder / "data.csv")
        shops[:10_000].write_csv(more := folder / "more.csv")
        base, row = folder / "cli", shops.row(0, named=True)
        pairs = [f"{key}={value}" for key, value in row.items()]
        seconds, cases = timed(lambda: cbr.CaseBase.create(folder / "library", data, solution="outcome"))
        reasoner = cbr.Reasoner(cases)
        yield (
            "`init`",
            (
                seconds + timed(reasoner.assembly.prepare)[0],
                command(*CBR, "init", base, data, "--solution", "outcome")[0],
            ),
        )
        reasoner.warm_up()
        for label, call, arguments in (
            ("solve", lambda: reasoner.solve(row), pairs),
            ("retain", lambda: reasoner.retain(row), pairs),
            ("solve --from, 10,000 rows", lambda: reasoner.solve_many(more), ["--from", more, "--json"]),
            (
                "list, filtered and sorted",
                lambda: cbr.page(cases, "channel=web", sort="price"),
                ["--where", "channel=web", "--sort", "price"],
            ),
            ("show", lambda: cbr.profile(reasoner, 7), [7]),
            ("stats", lambda: cbr.stats(reasoner), []),
            ("check", lambda: cbr.check(cases), []),
            ("export", lambda: cases.export(folder / "a.csv"), [folder / "b.csv"]),
            ("evaluate", lambda: cbr.evaluate(reasoner), []),
            ("tune", lambda: cbr.tune(reasoner), []),
            ("maintain denoise", lambda: cbr.maintain(reasoner, "denoise"), ["denoise"]),
            (
                "explain, fitting sr",
                lambda: cbr.Reasoner(cases, retriever="sr").explain(),
                ["--retriever", "sr"],
            ),
            ("import, 10,000 rows", lambda: (cases.add_many(more), reasoner.assembly.prepare()), [more]),
            ("compact", cases.compact, []),
        ):
            yield label, (timed(call)[0], command(*CBR, label.split()[0].rstrip(","), base, *arguments)[0])


TABLES = [queries, commands]
