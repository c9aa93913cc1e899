"""The queries that people really ask: a few attributes, ever new shapes and weights, and solves."""

import numpy as np

from benchmarks import peers
from benchmarks.common import SPEED_SUITE, figure, geometric_mean, load, race, reasoner_on, timed
from benchmarks.speed import QUERIES, split

_SHAPES_OF_A_SIZE = 2
_MOST_BATCHES = 50


def partial():
    yield [
        "table",
        "attributes",
        "CoverCBR, µs",
        "cKDTree",
        "ratio",
        "at first, µs",
        "the longest wait, s",
        "cKDTree's build",
    ]
    ratios = []
    for name in SPEED_SUITE:
        cases, queries, solution = split(name)
        reasoner, random = reasoner_on(cases, solution), np.random.default_rng(len(name))
        for size in (1, 2, 3, 4):
            shapes = [
                random.choice(queries.columns, size, replace=False).tolist() for _ in range(_SHAPES_OF_A_SIZE)
            ]
            runs = np.array(
                [_one_shape(reasoner, cases.select(shape), queries.select(shape)) for shape in shapes]
            )
            ratios += (runs[:, 1] / runs[:, 0]).tolist()
            ours, theirs, *rest = map(geometric_mean, runs.T)
            yield [name, size, ours, theirs, f"{figure(theirs / ours)}×", *rest]
    yield ["geometric mean", "", "", "", f"**{figure(geometric_mean(ratios))}×**", "", "", ""]
    yield ["the worst shape", "", "", "", f"**{figure(min(ratios))}×**", "", "", ""]


def _one_shape(reasoner, cases, queries):
    """Microseconds a query for us and for cKDTree, then ours on the main layout, and the seconds of both builds."""
    frame, (points, asked) = queries.to_pandas(), peers.vectors(cases, queries)
    first = timed(lambda: reasoner.retrieve_many(frame[:100]))[0] / 100
    longest = max(timed(lambda: reasoner.retrieve_many(frame))[0] for _ in range(_MOST_BATCHES))
    search, build = peers.best_kd_tree(points, asked)
    asked = peers.within_a_second(search, asked)
    distances = (1 - reasoner.retrieve_many(frame).similarities[: len(asked)]) * queries.width
    assert np.isclose(search(asked), distances, atol=1e-4).all(axis=1).mean() > 0.99
    ours, theirs = race(lambda: reasoner.retrieve_many(frame), lambda: search(asked), rounds=5)
    return ours / QUERIES * 1e6, theirs / len(asked) * 1e6, first * 1e6, longest, build


def solves():
    yield [
        "table",
        "`retrieve_many`, k = 32, µs",
        "`solve_many`",
        "ratio",
        "one whole `solve`",
        "with a new shape",
        "with new weights",
    ]
    tables = [(name, *split(name)) for name in SPEED_SUITE]
    for name, solution in (("diamonds", "price"), ("ames_housing", "saleprice"), ("banking77", "category")):
        frame = load(name)
        tables.append((f"{name}, for {solution}", frame[900:], frame[:900].drop(solution), solution))
    ratios = []
    for name, cases, queries, solution in tables:
        reasoner, frame = reasoner_on(cases, solution), queries.to_pandas()
        reasoner.warm_up()
        seconds = race(
            lambda: reasoner.retrieve_many(frame, 32),
            lambda: [proposal.solution for proposal in reasoner.solve_many(frame)],
        )
        found, solved = (seconds / len(frame) * 1e6).tolist()
        whole, shape, weights = _single_solves(reasoner, queries)
        ratios.append(solved / found)
        yield [
            name,
            found,
            solved,
            f"{solved / found:.1f}×",
            whole,
            f"{shape:.1f}×",
            f"{weights:.1f}×",
        ]
    yield ["geometric mean", "", "", f"**{geometric_mean(ratios):.1f}×**", "", "", ""]


def _single_solves(reasoner, queries):
    """Microseconds for a whole solve. Then, against that, one with its own half of the attributes, or own weights."""
    random, problems, names = np.random.default_rng(0), queries[:200].to_dicts(), queries.columns

    def halves():
        given = ([name for name, value in problem.items() if value is not None] for problem in problems)
        chosen = [random.choice(each, max(len(each) // 2, 1), replace=False).tolist() for each in given]
        asked = [{name: problem[name] for name in own} for problem, own in zip(problems, chosen, strict=True)]
        return timed(lambda: [reasoner.solve(problem) for problem in asked])[0]

    def weighted():
        weights = [
            dict(zip(names, random.uniform(0.2, 5, len(names)).tolist(), strict=True)) for _ in problems
        ]
        pairs = list(zip(problems, weights, strict=True))
        return timed(lambda: [reasoner.solve(problem, weights=own) for problem, own in pairs])[0]

    def whole():
        return timed(lambda: [reasoner.solve(problem) for problem in problems])[0]

    plain, shape, weights = np.min([[whole(), halves(), weighted()] for _ in range(3)], axis=0).tolist()
    return plain / len(problems) * 1e6, shape / plain, weights / plain


TABLES = [partial, solves]
