import json

import pytest

import cbr
from retrievers.checks import CHECKS
from retrievers.registry import make_retriever
from retrievers.scan import Scan
from retrievers.strategies.routed import Routed
from tests.shared_data import PENGUINS

STRATEGIES = ["cover-route", "bpc", "sr", "cloud", "piecewise"]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", ["cover", "scan", *STRATEGIES])
def test_conformance(name, check):
    check(lambda: make_retriever(name))


def test_the_checks_catch_a_retriever_that_ignores_filters():
    class Careless(Scan):
        def retrieve(self, queries):
            return super().retrieve(queries._replace(conditions=()))

    with pytest.raises(AssertionError, match="fails the filter"):
        cbr.check_retriever(Careless)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_answers_a_partial_query_with_cases_and_evidence(penguins, name):
    proposal = cbr.Reasoner(penguins, name).solve(
        {"flipper_length_mm": 222, "bill_depth_mm": 14.5, "bill_length_mm": 48}
    )
    assert proposal.solution == {"species": "Gentoo"} and len(proposal.matches) == 5
    assert proposal.evidence["class"] == "Gentoo" and not proposal.abstained
    assert json.loads(json.dumps(proposal.to_json()))["evidence"] == proposal.evidence


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_estimates_a_number(name):
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g")
    assert cbr.evaluate(cbr.Reasoner(cases, name), folds=2).mae < 400  # the mean alone is off by 680


@pytest.mark.parametrize("name", STRATEGIES)
def test_explain_speaks_in_the_users_names(penguins, name):
    text = " ".join(entry["text"] for entry in cbr.Reasoner(penguins, name).explain())
    assert "bill_length_mm" in text and "Chinstrap" in text


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_fitted_model_comes_from_the_cache(stored, name, monkeypatch):
    def solve():
        return (
            cbr.Reasoner(cbr.CaseBase.open(stored), name)
            .solve({"bill_length_mm": 44, "island": "Dream"})
            .to_json()
        )

    first = solve()
    monkeypatch.setattr(Routed, "_fit", None)
    assert solve() == first


def test_when_a_strategy_abstains_it_says_so_and_the_plain_search_answers(penguins):
    odd = {"bill_length_mm": 90, "bill_depth_mm": 5}
    proposal = cbr.Reasoner(penguins, "bpc").solve(odd)
    assert proposal.novel and proposal.abstained and "plain search answers" in proposal.evidence["text"]
    assert proposal.matches == cbr.Reasoner(penguins).retrieve(odd)


def test_refits_are_amortised(penguins, monkeypatch):
    reasoner, fits, fit = cbr.Reasoner(penguins, "cloud"), [], Routed._fit
    reasoner.assembly.prepare()
    monkeypatch.setattr(Routed, "_fit", lambda self: fits.append(fit(self)))
    for mass in range(7000, 7060):
        case_id = reasoner.retain({"body_mass_g": mass, "species": "Giant"})
        assert reasoner.retrieve({"body_mass_g": mass + 0.1})[0].id == case_id
    assert 1 <= len(fits) <= 4


def test_the_model_file_chooses_a_strategy_and_its_parameters():
    model = cbr.Model('[retrieve]\nretriever = "sr"\n[retrievers.sr]\nmin_support = 50')
    rules = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="species", model=model)).explain()
    assert rules and min(rule["cases"] for rule in rules) >= 50


def test_a_package_adds_a_retriever_through_its_entry_point(penguins, tmp_path, monkeypatch):
    info = tmp_path / "extra-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[cbr.retrievers]\nextra = retrievers.scan:Scan\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "extra" in cbr.retriever_names()
    assert cbr.Reasoner(penguins, "extra").retrieve(penguins[7].problem)[0].id == 7
