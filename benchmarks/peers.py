"""The peers, each at its best settings, on vectors whose distances give CoverCBR's default similarity."""

import faiss
import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from sklearn.neighbors import KDTree, NearestNeighbors

from benchmarks.common import race, timed

K = 5


def vectors(cases, queries, power=1):
    """Numbers over their range; categories one-hot, scaled so that two different values are 1 apart."""
    parts = []
    for column in pl.concat([cases, queries]):
        if column.dtype == pl.String:
            parts.append(column.to_dummies().to_numpy() * 0.5 ** (1 / power))
        else:
            known = cases[column.name]
            parts.append(((column - known.min()) / (known.max() - known.min())).to_numpy()[:, None])
    matrix = np.ascontiguousarray(np.hstack(parts))
    return matrix[: len(cases)], matrix[len(cases) :]


def _best(searches, queries):
    probe = queries[:150]
    return searches[race(*(lambda search=search: search(probe) for search in searches), rounds=2).argmin()]


def faiss_flat(points):
    index = faiss.IndexFlat(points.shape[1], faiss.METRIC_L1)
    index.add(points.astype(np.float32))
    return lambda queries: index.search(queries, K)[0]


def best_kd_tree(points, queries):
    """A search of scipy's tree at its best settings for the queries, and the seconds of the quickest build."""
    builds = [
        timed(lambda size=size, even=even: cKDTree(points, size, balanced_tree=even))
        for size in (16, 48)
        for even in (True, False)
    ]
    searches = [lambda asked, tree=tree: tree.query(asked, K, p=1)[0] for _, tree in builds]
    return _best(searches, queries), min(seconds for seconds, _ in builds)


def exact_peers(points, queries):
    """For each peer a function from queries to L1 distances, and the queries in the type that it wants."""
    sklearn_trees = [KDTree(points, size, metric="manhattan") for size in (15, 40)]
    brute = NearestNeighbors(n_neighbors=K, algorithm="brute", metric="manhattan").fit(
        points.astype(np.float32)
    )
    return {
        "cKDTree": (best_kd_tree(points, queries)[0], queries),
        "KDTree": (
            _best([lambda q, tree=tree: tree.query(q, K)[0] for tree in sklearn_trees], queries),
            queries,
        ),
        "brute": (lambda q: brute.kneighbors(q)[0], queries.astype(np.float32)),
        "faiss flat": (faiss_flat(points), queries.astype(np.float32)),
    }


def within_a_second(search, queries):
    """As many of the queries as a slow peer answers in about a second."""
    return queries[: max(40, int(40 / timed(lambda: search(queries[:40]))[0]))]


def hnsw(points, queries, farthest):
    """hnswlib at the least ef that reaches 95% recall. Returns its search, and its recall."""
    import hnswlib

    index = hnswlib.Index("l2", points.shape[1])
    index.init_index(len(points), M=16, ef_construction=100, random_seed=0)
    index.add_items(points, num_threads=2)
    asked = queries.astype(np.float32)
    for ef in (5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 128, 256):
        index.set_ef(ef)
        recall = (np.sqrt(index.knn_query(asked, K, num_threads=1)[1]) <= farthest[:, None] + 1e-5).mean()
        if recall >= 0.95:
            break
    return lambda: index.knn_query(asked, K, num_threads=1), recall


def cbrkit_cars(cars, tree):
    """cbrkit retrievers for the model of examples/models/used_cars.toml: plain, cached, and in two processes."""
    import cbrkit

    sim = cbrkit.sim

    def node(name):
        return sim.taxonomy.SerializedTaxonomyNode(
            name=name, children=[node(child) for child in tree.get(name, [])]
        )

    measures = {
        column.name: sim.numbers.linear(column.max() - column.min())
        if column.dtype.is_numeric()
        else sim.generic.equality()
        for column in cars
    }
    slow = {
        "manufacturer": sim.taxonomy.build(node("cars"), sim.taxonomy.wu_palmer()),
        "make": sim.strings.jaro_winkler(),
        "fuel": sim.generic.static_table(
            {("diesel", "gas"): 0.5, ("gas", "gas"): 1.0, ("diesel", "diesel"): 1.0}, default=0.0
        ),
    }
    cached = {name: sim.cache(measure) for name, measure in slow.items()}
    casebase = dict(enumerate(cars.to_dicts()))

    def search(own, processes):
        retriever = cbrkit.retrieval.dropout(
            cbrkit.retrieval.build(sim.attribute_value(measures | own), multiprocessing=processes), limit=K
        )
        return lambda query: [
            found.value
            for found in cbrkit.retrieval.apply_query(casebase, query, retriever).similarities.values()
        ]

    return [search(slow, False), search(cached, False), search(slow, 2)]
