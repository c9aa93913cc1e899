"""Text and vectors: accuracy on banking77, exact search against bm25s and faiss, and the cost of a retain."""

import functools
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import cbr
from benchmarks.common import CBR, command, load, race, timed
from casebase.store.cache import digest
from retrievers.indexes.caps import covers
from retrievers.measures.meaning.onnx_model import DEFAULT_MODEL, model_named

LARGE, QUERIES, SINGLES = 200_000, 1000, 200
BY_MEANING = {"attributes": {"text": {"type": "text", "measure": "cosine", "model": DEFAULT_MODEL}}}


def _split(part):
    return load("banking77", False).filter(pl.col("split") == part).drop("split")


def _asked():
    return _split("test").sample(QUERIES, seed=0)["text"].to_list()


@functools.cache
def _spliced():
    """Different texts, each the first half of one training message and the second half of another of its class."""
    known, random, made = _split("train"), np.random.default_rng(0), {}
    words, classes = [text.split() for text in known["text"]], known["category"].to_numpy()
    members = {label: np.flatnonzero(classes == label) for label in set(classes)}
    while len(made) < LARGE:
        row = random.integers(len(words))
        first, second = words[row], words[random.choice(members[classes[row]])]
        made[" ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])] = classes[row]
    return pl.DataFrame({"text": list(made), "category": list(made.values())})


def _with_noise(frame):
    random, size = np.random.default_rng(len(frame)), len(frame)
    return frame.with_columns(
        amount=random.random(size),
        age=random.integers(18, 90, size),
        branch=random.choice(list("abcde"), size),
        channel=random.choice(list("xyz"), size),
    )


def _embedded(texts):
    """Unit vectors. They take minutes to make, so they are kept in the temporary folder."""
    path = Path(tempfile.gettempdir()) / f"covercbr-vectors-{digest(texts)}.npy"
    if not path.exists():
        np.save(path, model_named(DEFAULT_MODEL)(texts))
    vectors = np.load(path)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _vector_sets():
    """Each with a name, its cases, their vectors, and the queries' vectors."""
    asked = _embedded(_asked())
    for name, frame in (("banking77", _split("train")), ("spliced", _spliced())):
        vectors = _embedded(frame["text"].to_list())
        rows = [
            {"v": vector, "category": label} for vector, label in zip(vectors, frame["category"], strict=True)
        ]
        yield name, cbr.CaseBase.in_memory(rows, solution="category"), vectors, asked


def _lead(reasoner):
    with reasoner.workspace() as workspace:
        return workspace.space.indexes.leads()[0]


def accuracy():
    yield [
        "banking77",
        "right, %",
        "confidence, %",
        "best match right, %",
        "beside four random columns",
        "best match",
    ]
    for name, model in (("by words", None), ("by meaning", BY_MEANING)):
        row = [name]
        for prepared in (pl.DataFrame.clone, _with_noise):
            cases = cbr.CaseBase.in_memory(prepared(_split("train")), solution="category", model=model)
            report, best = (
                cbr.evaluate(cbr.Reasoner(cases, k=k), test=prepared(_split("test"))) for k in (None, 1)
            )
            sure = [100 * report.confidence] if prepared is not _with_noise else []
            row += [100 * report.accuracy, *sure, 100 * best.ranking.hit_rate]
        yield row


def words():
    import bm25s

    frame, asked = _spliced(), _asked()
    cases, problems = cbr.CaseBase.in_memory(frame, solution="category"), [{"text": text} for text in asked]

    def peer(stop_words):
        options = {"stopwords": stop_words, "token_pattern": r"\w+", "show_progress": False}
        index = bm25s.BM25(k1=1.2, backend="numba")
        index.index(bm25s.tokenize(frame["text"].to_list(), **options), show_progress=False)
        return lambda texts: index.retrieve(
            bm25s.tokenize(texts, return_ids=False, **options), k=5, show_progress=False, n_threads=1
        )

    peers = [peer(None), peer("en")]
    yield ["measure", "in a batch, µs", "bm25s", "ratio", "singly, µs", "bm25s", "ratio"]
    for measure in ("bm25", "tfidf", "ngram"):
        reasoner = cbr.Reasoner(cases, measures={"text": measure})
        if measure == "bm25":  # the same formula but for its scale, and but for an equal text, which scores 1
            ours, theirs = reasoner.retrieve_many(problems).similarities, peers[0](asked).scores
            assert np.allclose(
                (ours / ours[:, :1])[ours[:, 0] < 1], (theirs / theirs[:, :1])[ours[:, 0] < 1], atol=1e-4
            )
        batch = race(lambda: reasoner.retrieve_many(problems), *(functools.partial(p, asked) for p in peers))
        singly = race(
            lambda: [reasoner.retrieve(problem) for problem in problems[:SINGLES]],
            *(lambda p=p: [p([text]) for text in asked[:SINGLES]] for p in peers),
        )
        yield [f"`{measure}`", *_beside(batch / QUERIES), *_beside(singly / SINGLES)]


def _beside(seconds):
    """Our microseconds, the quickest peer's, and their ratio."""
    return [1e6 * seconds[0], 1e6 * min(seconds[1:]), f"{min(seconds[1:]) / seconds[0]:.1f}×"]


def _without_covers(cases):
    """The same blocks of 32 and the same bounds, but filled at random, so that no cap is smaller than the sphere."""

    def at_random(points, _):
        return np.array_split(np.random.default_rng(0).permutation(len(points)), -(-len(points) // 32))

    with mock.patch.object(covers, "covers_of", at_random):
        reasoner = cbr.Reasoner(cases)
        reasoner.assembly.prepare()
    return reasoner


def vectors():
    import faiss

    yield [
        "vectors",
        "covers",
        "cases read",
        "in a batch, µs",
        "faiss",
        "ratio",
        "singly, µs",
        "faiss",
        "ratio",
    ]
    for name, cases, held, asked in _vector_sets():
        flat, problems = faiss.IndexFlatIP(held.shape[1]), [{"v": vector} for vector in asked]
        flat.add(held)
        for has_covers, reasoner in (("with", cbr.Reasoner(cases)), ("without", _without_covers(cases))):
            assert np.allclose(
                reasoner.retrieve_many(problems).similarities, flat.search(asked, 5)[0], atol=1e-5
            )
            read = f"{min(_lead(reasoner).scored / QUERIES / len(held), 1):.0%}"
            rounds = 3 if len(held) == LARGE else 9
            batch = race(
                lambda: reasoner.retrieve_many(problems), lambda: flat.search(asked, 5), rounds=rounds
            )
            singly = race(
                lambda: [reasoner.retrieve(problem) for problem in problems[:SINGLES]],
                lambda: [flat.search(vector[None], 5) for vector in asked[:SINGLES]],
                rounds=rounds,
            )
            yield [
                f"{name}, {len(held):,}",
                has_covers,
                read,
                *_beside(batch / QUERIES),
                *_beside(singly / SINGLES),
            ]


def route():
    import hnswlib

    yield ["vectors", "probes", "recall", "µs", "hnswlib's ef", "recall", "µs", "build, s", "hnswlib's"]
    for name, cases, held, asked in _vector_sets():
        problems, exact = [{"v": vector} for vector in asked], cbr.Reasoner(cases)
        built = timed(exact.assembly.prepare)[0]
        fifths = exact.retrieve_many(problems).similarities[:, -1:] - 1e-5
        graph = hnswlib.Index("ip", held.shape[1])
        graph.init_index(len(held))
        graph.set_num_threads(1)
        grown = timed(lambda: graph.add_items(held))[0]

        def their_recall(ef):
            graph.set_ef(ef)
            return (1 - graph.knn_query(asked, 5)[1] >= fifths).mean()

        for probes in (16, 64, 256):
            reasoner = cbr.Reasoner(cases, "cover-route", parameters={"probes": probes})
            recall = (reasoner.retrieve_many(problems).similarities >= fifths).mean()
            efs = np.unique(np.geomspace(5, 2000, 50).astype(int)).tolist()
            ef = next((ef for ef in efs if their_recall(ef) >= recall), efs[-1])
            ours, theirs = (
                race(lambda: reasoner.retrieve_many(problems), lambda: graph.knn_query(asked, 5))
                * 1e6
                / QUERIES
            )
            yield [name, probes, f"{recall:.1%}", ours, ef, f"{their_recall(ef):.1%}", theirs, built, grown]


def mixed():
    frame = _with_noise(_spliced())
    frame = frame.with_columns(
        subject=frame["text"].shuffle(0), shop="s" + pl.int_range(LARGE).cast(pl.String).str.slice(-3)
    )
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(frame, solution="category", ignore="shop"))
    asked = _with_noise(pl.DataFrame({"text": _asked(), "subject": _asked()[::-1]}))[:SINGLES]
    alone, beside = asked.select("text"), asked.drop("subject")
    yield ["query on 200,000 texts", "µs"]
    for name, problems, options in (
        ("the text alone", alone, {}),
        ("beside four other attributes", beside, {}),
        ("the same, at the weight 1", beside, {"weights": {"text": 1}}),
        ("a fifth pass a filter", alone, {"where": {"branch": "a"}}),
        ("a thousandth pass", alone, {"where": {"shop": "007s"}}),
        ("two texts of one weight", asked.select("text", "subject"), {"weights": {"text": 1, "subject": 1}}),
    ):
        yield [name, race(lambda: reasoner.retrieve_many(problems, **options), rounds=3)[0] * 1e6 / SINGLES]


def _cycles(reasoner, texts):
    for text in texts:
        reasoner.retain(reasoner.revise(reasoner.solve({"text": text}), {"category": "card_arrival"}))


def retains():
    yield ["a durable solve and retain, ms", "5,000 cases", "200,000", "ratio", "`cbr solve` on 200,000, s"]
    frame, texts = _spliced(), _split("test")["text"].to_list()
    known = dict(zip(frame["text"].str.strip_chars(), _embedded(frame["text"].to_list()), strict=True))
    model = model_named(DEFAULT_MODEL)
    embed = type(model).__call__

    def from_the_file(_, texts):
        return (
            [known[text] for text in texts] if all(text in known for text in texts) else embed(model, texts)
        )

    for name, stated in (("by words", None), ("by meaning", BY_MEANING)):
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(type(model), "__call__", from_the_file),
        ):
            reasoners = [
                cbr.Reasoner(
                    cbr.CaseBase.create(f"{folder}/{size}", frame[:size], solution="category", model=stated)
                )
                for size in (5000, LARGE)
            ]
            for reasoner in reasoners:
                reasoner.warm_up()
                _cycles(reasoner, texts[:10])
            opening = min(
                command(*CBR, "solve", f"{folder}/{LARGE}", "text=where is my card")[0] for _ in range(3)
            )
            # The mean of many, so that it includes the upkeep of the indexes.
            stretches = [texts[start : start + 100] for start in range(10, 1010, 100)]
            small, large = np.sum(
                [[timed(lambda r=r: _cycles(r, each))[0] for r in reasoners] for each in stretches], axis=0
            )
            yield [name, small, large, f"{large / small:.1f}×", opening]


def churn():
    yield ["texts that have passed through a base of 1,000", "ms for a retain, a removal and a query"]
    rows = _spliced().to_dicts()
    cases = cbr.CaseBase.in_memory(rows[:1000], solution="category")
    reasoner, used = cbr.Reasoner(cases), 1000
    for passed in (1000, 100_000):
        for start in range(used, passed, 500):
            cases.remove(cases.ids()[:500])
            cases.add_many(rows[start : start + 500])
            reasoner.retrieve({"text": "card"})
        oldest, used = cases.ids(), max(used, passed) + 1000

        def cycles():
            for case_id, row in zip(oldest, rows[used - 1000 : used], strict=False):
                cases.add(row)
                cases.remove(case_id)
                reasoner.retrieve({"text": row["text"] + " please"})

        yield [passed, timed(cycles)[0]]


TABLES = [accuracy, words, vectors, route, mixed, retains, churn]
