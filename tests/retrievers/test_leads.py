"""The indexes of words, sets and vectors: exact through changes, and sparing most of the work."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cbr
from casebase.trials import hide, trial_copy
from retrievers.indexes import choosing
from retrievers.indexes.caps import covers
from tests.retrievers.world import World

WORDS = [
    f"{first}{last}" for first in ("ka", "lo", "mi", "nu", "re", "sa", "to", "vi") for last in "bdfgklmnprst"
]
FREQUENCIES = [1 / rank for rank in range(1, len(WORDS) + 1)]
CENTRES = np.random.default_rng(0).normal(size=(6, 70)) * np.linspace(2, 0.05, 70)


def sentence(r):
    if r.random() < 0.03:
        return r.choice(["?!", "kab " * 300, f"new{r.randrange(1000)}"])
    return " ".join(r.choices(WORDS, FREQUENCIES, k=r.randint(1, 9)))


def members(r):
    return frozenset(r.choices(WORDS, FREQUENCIES, k=r.randint(0, 6)))


def clustered(r):
    size = r.choice([0, 1e-30, 1, 1, 1, 1, 1, 1, 1, 1e30])
    return tuple(size * (centre + r.gauss(0, 0.4)) + 0.0 for centre in r.choice(CENTRES).tolist())


LEADS = [
    *(({"type": "text", "measure": name}, sentence) for name in ("tfidf", "bm25", "ngram")),
    *(({"type": "set", "measure": name}, members) for name in ("jaccard", "containment")),
    ({"type": "vector"}, clustered),
    ({"type": "vector"}, lambda r: tuple(float(r.randint(-2, 3)) for _ in range(4))),
    ({"type": "vector"}, lambda r: (r.gauss(0, 1), r.gauss(0, 1))),
]
OTHERS = [({"type": "number"}, lambda r: r.randint(0, 9)), ({"type": "category"}, lambda r: r.choice("xyz"))]


def lead_of(reasoner):
    with reasoner.workspace() as workspace:
        (lead,) = workspace.space.indexes.leads()
        return lead


@settings(max_examples=60)
@given(
    st.sampled_from(LEADS),
    st.lists(st.sampled_from(OTHERS) | st.sampled_from(LEADS), max_size=2),
    st.sampled_from(["mean", "mean", "euclidean", "min", "max"]),
    st.sampled_from([0, 3, 60, 400]),
    st.integers(0, 10**6),
)
def test_an_index_equals_the_reference_through_changes(lead, others, aggregation, size, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choosing, "LEAST_VALUES", 1)
        patch.setattr(choosing, "LEAST_TOGETHER", 1)
        World([lead, *others], aggregation, size, seed).run(4, 25)


@pytest.mark.parametrize("lead", LEADS, ids=lambda lead: lead[0].get("measure", "cosine"))
def test_each_index_leads_at_a_real_size_and_stays_exact(lead):
    world = World([lead], "mean", 900, 1)
    world.run(3, 12)
    assert lead_of(world.reasoners[0]).scored > 0


@pytest.mark.parametrize("lead", LEADS[:6], ids=lambda lead: lead[0].get("measure", "cosine"))
def test_a_mixed_batch_equals_the_scan(lead):
    world = World([lead, *OTHERS], "mean", 5000, 2)
    for _ in range(10):
        world.change()
    queries = [
        {name: draw(world.r) for name, draw in world.draws.items() if name == "a1" or world.r.random() < 0.8}
        for _ in range(300)
    ]
    cover, scan = (reasoner.retrieve_many(queries, k=7, weights={"a0": 8}) for reasoner in world.reasoners)
    assert (cover.ids == scan.ids).all()
    assert (cover.similarities == scan.similarities).all()


@pytest.mark.parametrize("measure", ["tfidf", "bm25"])
def test_a_rare_word_that_becomes_common_loses_no_match(measure):
    r = random.Random(0)
    texts = [f"{sentence(r)} n{number}" for number in range(3000)] + [
        f"outage {word}" for word in WORDS[20:60]
    ]
    cases = cbr.CaseBase.in_memory([{"text": text} for text in texts], types={"text": "text"})
    cover, scan = (cbr.Reasoner(cases, name, measures={"text": measure}) for name in ("cover", "scan"))
    queries = [{"text": f"{word} kab"} for word in WORDS[20:60]]
    for number in range(60):
        cases.add({"text": f"outage x{number} " + "padding " * number})
        assert (cover.retrieve_many(queries).ids == scan.retrieve_many(queries).ids).all()


def test_the_inverted_index_scores_few_of_the_texts():
    r = random.Random(0)
    cases = cbr.CaseBase.in_memory([{"text": f"{sentence(r)} {sentence(r)}"} for _ in range(20_000)])
    reasoner = cbr.Reasoner(cases)
    reasoner.retrieve_many([{"text": sentence(r)} for _ in range(50)])
    assert 0 < lead_of(reasoner).scored / 50 < len(cases) / 25


def clusters(count, seed, **more):
    random = np.random.default_rng(seed)
    centres, topics = np.random.default_rng(0).normal(size=(40, 48)), random.integers(40, size=count)
    vectors = centres[topics] + random.normal(size=(count, 48)) * 0.35
    return [
        {"v": vector, **dict.fromkeys(more, f"t{topic}")}
        for vector, topic in zip(vectors, topics, strict=True)
    ]


@pytest.mark.parametrize("solution", ["topic", None])
def test_the_covers_cut_the_cases_scored_with_classes_or_without(solution, monkeypatch):
    cases, queries = cbr.CaseBase.in_memory(clusters(6000, 1, topic=1), solution=solution), clusters(50, 2)
    covered = cbr.Reasoner(cases)
    found = covered.retrieve_many(queries)
    monkeypatch.setattr(covers, "covers_of", lambda points, _: np.array_split(np.arange(len(points)), 188))
    uncovered = cbr.Reasoner(cases)
    assert (uncovered.retrieve_many(queries).ids == found.ids).all()
    assert 3 * lead_of(covered).scored < lead_of(uncovered).scored


def test_a_retained_vector_joins_a_cover_of_its_class_or_founds_one():
    cases = cbr.CaseBase.in_memory(clusters(2000, 1, topic=1), solution="topic")
    reasoner = cbr.Reasoner(cases)
    built = lead_of(reasoner).index().covers
    count = built.caps.size
    for case in clusters(20, 2, topic=1):
        assert reasoner.retrieve({"v": case["v"] * 2}, 1) and (new := cases.add(case))
        assert reasoner.retrieve({"v": case["v"] * 2}, 1)[0].id == new
    assert built.caps.size < count + 10
    count, new = built.caps.size, cases.add({"v": np.ones(48), "topic": "t1"})
    assert reasoner.retrieve({"v": np.ones(48) * 3}, 1)[0].id == new
    assert lead_of(reasoner).index().covers is built and built.caps.size == count + 1


def test_cover_route_reads_only_the_nearest_covers_and_finds_nearly_all():
    cases, queries = cbr.CaseBase.in_memory(clusters(6000, 1, topic=1), solution="topic"), clusters(50, 2)
    exact = cbr.Reasoner(cases).retrieve_many(queries).ids
    recalls = []
    for probes in (1, 6):
        routed = cbr.Reasoner(cases, "cover-route", parameters={"probes": probes})
        found = routed.retrieve_many(queries).ids
        assert lead_of(routed).scored <= 50 * 32 * (probes + 1)
        recalls.append(np.mean([np.isin(*pair).mean() for pair in zip(found, exact, strict=True)]))
    assert recalls[0] < 0.9 and recalls[1] > 0.98
    assert len(routed.retrieve(queries[0], where={"topic": "t3"})) == 5
    assert routed.solve(queries[0]).solution == cbr.Reasoner(cases).solve(queries[0]).solution


@pytest.mark.parametrize("method", ["cnn", "footprint"])
@pytest.mark.parametrize("name", ["v", "text"])
def test_maintenance_plans_the_same_with_an_index_as_without(method, name, monkeypatch):
    r = random.Random(0)
    rows = [
        row | {"text": f"{sentence(r)} {row['topic']} {sentence(r)}"} for row in clusters(400, 1, topic=1)
    ]
    cases = cbr.CaseBase.in_memory(
        [{name: row[name], "topic": row["topic"]} for row in rows], solution="topic"
    )
    led = cbr.maintain(cases, "condense", method=method, score=False).removals
    monkeypatch.setattr(choosing, "LEAST_VALUES", 10**6)
    assert led and led == cbr.maintain(cases, "condense", method=method, score=False).removals


def test_few_vectors_of_many_dimensions_are_exact():
    vectors = np.random.default_rng(0).normal(size=(330, 2500))
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory([{"v": vector} for vector in vectors[:300]]))
    cosines = vectors[300:] @ vectors[:300].T / np.linalg.norm(vectors[:300], axis=1)
    assert (
        reasoner.retrieve_many([{"v": v} for v in vectors[300:]]).ids == np.argsort(-cosines)[:, :5] + 1
    ).all()


def test_a_copy_of_a_trial_keeps_its_codes_however_many_values_are_dead():
    cases = cbr.CaseBase.in_memory([{"text": f"note {number}"} for number in range(1500)])
    trial = trial_copy(cases)
    hide(trial, np.arange(1, 1400))
    assert trial_copy(trial).columns().values[1500, 0] == cases.columns().values[1500, 0]


def test_no_word_of_a_transaction_that_failed_is_cached(tmp_path):
    with cbr.CaseBase.create(tmp_path / "base", [{"text": "the first of all the tickets"}]) as cases:
        with pytest.raises(KeyError), cases.transaction():
            cases.add_many([{"text": f"secretword {number}"} for number in range(300)])
            raise KeyError(cbr.Reasoner(cases).retrieve({"text": "secretword"}))
        assert not any(b"secretword" in path.read_bytes() for path in (tmp_path / "base" / "cache").iterdir())


def test_indexes_come_back_from_the_cache_and_take_in_what_has_changed_since(tmp_path, monkeypatch):
    r = random.Random(0)
    rows = [row | {"text": f"{sentence(r)} {sentence(r)}"} for row in clusters(700, 1)]
    with cbr.CaseBase.create(tmp_path / "base", rows[:600]) as cases:
        cbr.Reasoner(cases).warm_up()
        cases.add_many(rows[600:650])
        cases.remove(3)
    monkeypatch.setattr(covers.Covers, "built", None)
    with cbr.CaseBase.open(tmp_path / "base") as cases:
        for name in ("v", "text"):
            queries = [{name: row[name]} for row in rows[::7]]
            found, scanned = cbr.Reasoner(cases), cbr.Reasoner(cases.fork(reread=True), "scan")
            assert (found.retrieve_many(queries).ids == scanned.retrieve_many(queries).ids).all()


def test_values_that_no_case_holds_leave_the_vocabulary(tmp_path):
    def text(number):
        return {"text": f"ticket number{number} about thing{number % 7} today", "team": "ab"[number % 2]}

    with cbr.CaseBase.create(tmp_path / "base", map(text, range(100)), solution="team") as cases:
        reasoner = cbr.Reasoner(cases)
        early = reasoner.solve_many([{"text": "thing3 number3"}] * 2)[0]
        for start in range(100, 3000, 100):
            cases.remove(cases.ids())
            cases.add_many(map(text, range(start, start + 100)))
            assert reasoner.retrieve({"text": f"number{start + 5}"})[0].id == start + 6
            assert len(cases.columns().vocabularies[0]) <= 1300
        assert early.matches[0].id == 4 and early.alternatives[0][0] == {"team": "b"}
    with cbr.CaseBase.open(tmp_path / "base") as cases:
        assert len(cases.columns().vocabularies[0]) <= 1300
