"""The strategies on inputs that are noisy, curved, dirty or in another order."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import cbr
from retrievers.strategies.bpc.classifier import BasePoints
from retrievers.strategies.piecewise.classifier import Piecewise
from retrievers.strategies.sr.classifier import SetRules
from retrievers.training import Training


def drawn(rule, count, seed, noise=0.0, columns=6):
    random = np.random.default_rng(seed)
    values = random.normal(size=(count, columns))
    return Training.of(values, rule(values) ^ (random.random(count) < noise))


def corner(values):
    return (values[:, 0] > -0.5) & (values[:, 1] > -0.5)


def accuracy(classifier, known, tested):
    classifier.fit(known)
    return (classifier.classify(tested.values).labels == tested.labels).mean()


@pytest.mark.parametrize("noise", [0, 0.2])
def test_sr_is_level_with_a_decision_tree(noise):
    known, tested = drawn(corner, 400, 0, noise), drawn(corner, 2000, 1)
    tree = DecisionTreeClassifier(random_state=0).fit(known.values, known.labels)
    assert accuracy(SetRules(), known, tested) >= max(tree.score(tested.values, tested.labels) - 0.01, 0.9)


def test_sr_has_exceptions_only_where_the_cases_are_noisy():
    clean, noisy = SetRules(), SetRules()
    clean.fit(drawn(corner, 400, 0))
    noisy.fit(drawn(corner, 400, 0, 0.2))
    assert not clean.rules.exceptions.any() and noisy.rules.exceptions.any()
    assert clean.rules.supports.sum() == noisy.rules.supports.sum() == 400


def test_sr_states_a_rules_exceptions_and_abstains_on_a_weak_rule():
    rows = [{"colour": "red", "kind": kind} for kind in "a" * 18 + "b" * 2]
    rows += [{"colour": "blue", "kind": kind} for kind in "b" * 11 + "a" * 9]
    cases = cbr.CaseBase.in_memory([row | {"size": 1.5} for row in rows], solution="kind")
    reasoner = cbr.Reasoner(cases, "sr")
    red, blue = (reasoner.solve({"colour": colour, "size": 2}) for colour in ("red", "blue"))
    assert "18 of 20 cases" in red.evidence["text"] and not red.abstained
    assert blue.abstained


def test_srs_closing_rule_does_not_speak_for_an_unseen_category():
    rows = [{"colour": "red", "kind": "a"}, {"colour": "blue", "kind": "b"}] * 4
    proposal = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="kind"), "sr").solve({"colour": "green"})
    assert proposal.abstained and "No rule fits" in proposal.evidence["text"]


def test_piecewise_takes_several_planes_for_a_bent_boundary():
    piecewise = Piecewise()
    assert accuracy(piecewise, drawn(corner, 400, 0, 0.05), drawn(corner, 2000, 1)) > 0.93
    assert len(piecewise.duels.planes) > 1


def test_one_stray_case_does_not_claim_another_class_for_bpc():
    random = np.random.default_rng(0)
    values, labels = random.normal(size=(2000, 2)), np.arange(2000) % 2
    values[labels == 1, 0] += 6
    tested = Training.of(values.copy(), labels)
    values[0] = 300, 0
    assert accuracy(BasePoints(parts=1), Training.of(values, labels), tested) > 0.95
    bpc = BasePoints(parts=1)
    bpc.fit(tested)
    bpc.learn(Training.of(values[:1], labels[:1]))
    assert (bpc.classify(tested.values).labels == labels).mean() > 0.98


def priced(count, seed):
    random = np.random.default_rng(seed)
    rows = []
    for size, *others in random.random((count, 5)).tolist():
        rows.append({"size": size, "price": 1000 * size**2} | dict(zip("abcd", others, strict=True)))
    return rows


def test_bpc_estimates_a_number_about_as_well_as_the_plain_search():
    cases, tested = cbr.CaseBase.in_memory(priced(1500, 0), solution="price"), priced(400, 1)
    plain, bpc = (
        cbr.evaluate(cbr.Reasoner(cases, name, reuse="vote"), test=tested) for name in ("scan", "bpc")
    )
    assert bpc.mae < 1.25 * plain.mae


def test_bpc_names_the_range_that_the_nearest_cases_chose():
    cases = cbr.CaseBase.in_memory(priced(1500, 0), solution="price")
    reasoner = cbr.Reasoner(cases, "bpc")
    proposals = reasoner.solve_many(
        [{key: row[key] for key in row if key != "price"} for row in priced(100, 1)]
    )
    assert any("most similar cases choose" in proposal.evidence["text"] for proposal in proposals)
    with reasoner.workspace() as workspace:
        classes = workspace.retriever.fitted().features.classes
        for proposal in proposals:
            labels = classes.of(np.array([match.id for match in proposal.matches]))
            assert proposal.abstained or set(map(classes.name, labels.tolist())) == {
                proposal.evidence["class"]
            }


def tied(count, seed):
    """Few distinct values, so that many choices in a fit are ties."""
    random = np.random.default_rng(seed)
    return [
        {
            "a": "pqr"[a],
            "b": "stu"[b],
            "c": "vwx"[c],
            "size": size + 0.5,
            "kind": "klm"[(a + b * c + slip // 2) % 3],
        }
        for a, b, c, size, slip in random.integers(3, size=(count, 5)).tolist()
    ]


@pytest.mark.parametrize("name", ["cover-route", "bpc", "sr", "cloud", "piecewise"])
def test_a_strategys_reasons_do_not_depend_on_row_order(name):
    rows = tied(120, 0)
    problems = [
        {"a": row["a"], "b": row["b"], "c": row["c"], "size": row["size"] + 0.2} for row in tied(60, 1)
    ]

    def reasons(rows):
        reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="kind"), name)
        verdicts = [(each.evidence.get("class"), each.abstained) for each in reasoner.solve_many(problems)]
        return verdicts, reasoner.explain()

    assert reasons(rows) == reasons(rows[::-1]) == reasons(sorted(rows, key=lambda row: row["kind"]))
