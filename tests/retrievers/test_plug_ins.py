"""A user's retriever or classifier: its cache, and its being shared."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cbr
from retrievers.registry import RETRIEVERS
from tests.shared_data import PENGUINS

PROBLEM = {"bill_length_mm": 46, "flipper_length_mm": 195}
builds = []


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(RETRIEVERS, "entries", dict(RETRIEVERS.entries))
    builds.clear()


@pytest.fixture
def folder(tmp_path):
    cbr.CaseBase.create(tmp_path / "birds", PENGUINS, solution="species").close()
    return tmp_path / "birds"


class Always:
    """Answers with case n, and caches that."""

    def __init__(self, n=1):
        self.n = n

    def build(self, space):
        builds.append(self.n)
        self.restore(space, {"case": np.array([self.n])})

    def retrieve(self, queries):
        return self.space.score(queries, np.tile(self.case, (queries.size, 1)))

    def add(self, ids):
        pass

    def remove(self, ids):
        pass

    def state(self):
        return {"case": self.case}

    def restore(self, space, state):
        self.space, self.case = space, state["case"]


def by_parameter(n):
    cbr.register_retriever("always", Always)
    return {"retriever": "always", "parameters": {"n": n}}


def by_factory(n):
    cbr.register_retriever("always", lambda: Always(n))
    return {"retriever": "always"}


def by_closure(n):
    class Closed(Always):
        def build(self, space):
            self.restore(space, {"case": np.array([n])})

    return {"retriever": Closed()}


@pytest.mark.parametrize("choose", [by_parameter, by_factory, by_closure, lambda n: {"retriever": Always(n)}])
def test_a_plug_in_is_restored_from_its_own_state_only(folder, choose):
    found = [
        cbr.Reasoner(cbr.CaseBase.open(folder), **choose(n)).retrieve(PROBLEM, 1)[0].id for n in (1, 2, 2, 1)
    ]
    assert found == [1, 2, 2, 1]
    assert builds == ([] if choose is by_closure else [1, 2, 1])


class InDatabase:
    """Keeps the ids in a table, and scores whatever that lists."""

    exact = True

    def __init__(self):
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.database.execute("create table cases (id integer primary key)")

    def __del__(self):
        self.database.close()

    def build(self, space):
        self.space = space
        self.database.execute("delete from cases")
        self.add(space.columns.ids())

    def add(self, ids):
        self.database.executemany("insert into cases values (?)", ids[:, None].tolist())

    def remove(self, ids):
        self.database.executemany("delete from cases where id = ?", ids[:, None].tolist())

    def retrieve(self, queries):
        return self.space.search(queries, index=self)

    def candidates(self, queries, count):
        ids = [row[0] for row in self.database.execute("select id from cases order by id limit ?", [count])]
        ids = np.tile(ids + [0] * (count - len(ids)), (queries.size, 1))
        return cbr.Candidates(ids, np.ones(ids.shape))


def test_a_retriever_with_a_connection_works_and_outlives_an_evaluation():
    cbr.check_retriever(InDatabase)
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="species")
    own, plain = cbr.Reasoner(cases, InDatabase()), cbr.Reasoner(cases)
    assert own.retrieve(PROBLEM) == plain.retrieve(PROBLEM)
    assert cbr.evaluate(own, "kfold").scores == cbr.evaluate(plain, "kfold").scores
    case_id = own.retain({"body_mass_g": 9000, "species": "King"})
    assert (
        own.retrieve(PROBLEM, 400) == plain.retrieve(PROBLEM, 400)
        and own.retrieve({"body_mass_g": 9000})[0].id == case_id
    )


class Majority(cbr.Classifier):
    def __init__(self):
        self.lock = threading.Lock()  # which cannot be copied

    def fit(self, training):
        self.label = np.bincount(training.labels).argmax()

    def classify(self, values):
        return cbr.Verdicts(np.full(len(values), self.label), np.zeros(len(values), bool))

    def evidence(self, values, names):
        return [{"text": "It is the commonest."} for _ in values]


@pytest.mark.parametrize("shareable", [False, True])
def test_one_object_serves_two_case_bases_from_several_threads(shareable):
    class Plain(cbr.BaseRetriever):
        def retrieve(self, queries):
            return self.space.search(queries)

    retriever, classifier = Plain(), Majority()
    retriever.shareable = shareable
    bases = [
        cbr.CaseBase.in_memory([{"x": 0.5, "y": name}, {"x": 2.5, "y": name}], solution="y") for name in "ab"
    ]
    bases[1].add({"x": 1.25, "y": "b"})
    for shared in (retriever, classifier):
        reasoners = [cbr.Reasoner(cases, shared) for cases in bases] * 40
        with ThreadPoolExecutor(4) as pool:
            proposals = list(pool.map(lambda reasoner: reasoner.solve({"x": 1}), reasoners))
        assert [(p.solution["y"], len(p.matches)) for p in proposals] == [("a", 2), ("b", 3)] * 40


def test_a_result_of_the_wrong_kind_is_named():
    class Listing(cbr.BaseRetriever):
        def retrieve(self, queries):
            return [1, 2]

    naming, telling = Majority(), Majority()
    naming.classify = lambda values: cbr.Verdicts(["Adelie"], [False])
    telling.evidence = lambda values, names: ["It is the commonest."]
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="species")
    for plug_in, message in [
        (Listing(), "must return Hits"),
        (naming, "training's labels"),
        (telling, "a dict"),
    ]:
        with pytest.raises(cbr.InputError, match=message):
            cbr.Reasoner(cases, plug_in).solve(PROBLEM)


def test_a_class_in_place_of_an_object_is_named():
    with pytest.raises(cbr.InputError, match="an object with build"):
        cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS), Always)
