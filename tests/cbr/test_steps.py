"""Solve is retrieve and then reuse, and a user's reuser takes the place of the default one."""

import copy
import gc
import pickle
import random
import weakref

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cbr
from tests.shared_data import PENGUINS

PROBLEM = {"bill_length_mm": 38, "flipper_length_mm": 185, "island": "Torgersen"}
RETRIEVERS = ["cover", "scan", "cover-route", "bpc", "sr", "cloud", "piecewise"]


def by_mass(**sections):
    return cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g", model=sections)


def small_world(r, numeric):
    """So few values that ties and identical cases are common. Some cases are partial, and some unsolved."""

    def problem():
        values = {"size": r.randint(0, 4), "shade": r.choice([0.5, 1.5]), "colour": r.choice("rgb")}
        return {name: values[name] for name in r.sample(list(values), r.choice([1, 2, 3, 3]))}

    def solution():
        return {"y": r.choice([1.5, 20.5, 22.5] if numeric else "abc")}

    unsolved = r.choice([0, 0.3, 0.8])
    rows = [{"size": 0, "shade": 0.5, "colour": "r"} | solution()]
    rows += [problem() | ({} if r.random() < unsolved else solution()) for _ in range(r.choice([2, 25, 90]))]
    constraint = r.choice([{}, {"max": 21} if numeric else {"allowed": ["a", "b"]}])
    model = {"constraints": {"y": constraint}}
    return cbr.CaseBase.in_memory(rows, solution="y", model=model), problem, solution


@pytest.mark.parametrize("retriever", RETRIEVERS)
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.booleans())
@example(5190, False)  # exact ties between two classes, for bpc and for piecewise
@example(22059, False)
def test_solve_equals_the_two_steps_and_a_batch(retriever, seed, numeric):
    r = random.Random(seed)
    cases, problem, solution = small_world(r, numeric)
    reuse = r.choice([None, None, "best", lambda _, matches: matches[-1].case.solution if matches else None])
    rerank = r.choice([None, None, None, lambda _, matches: matches[::-1]])
    reasoner = cbr.Reasoner(cases, retriever, reuse=reuse, rerank=rerank)
    for _ in range(6):
        asked = problem()
        choices = {
            "k": r.choice([1, 3, 200]),
            "weights": {"size": 3},
            "where": r.choice(["size>=1", {"colour": ["r", "g"]}]),
            "min_similarity": 0.7,
            "diversity": 0.5,
        }
        options = {name: value for name, value in choices.items() if r.random() < 0.3}
        expected = reasoner.solve(asked, **options)
        assert reasoner.reuse(asked, reasoner.retrieve(asked, **options)) == expected
        assert reasoner.reuse(asked, next(reasoner.iter_retrieve([asked], **options))) == expected
        assert reasoner.solve_many([asked], **options) == [expected]
        among_others = reasoner.solve_many([problem(), asked, problem()], **options)[1]
        assert (among_others.solution, among_others.matches) == (expected.solution, expected.matches)
        assert among_others.confidence == pytest.approx(expected.confidence)
        assert all(match.case["y"] is not None for match in expected.matches)
        reasoner.retain(reasoner.revise(expected, solution()))


def test_a_correction_decides_in_two_steps_too(penguins):
    reasoner, problem = cbr.Reasoner(penguins), {"island": "Dream", "body_mass_g": 3300}
    reasoner.retain(reasoner.revise(reasoner.solve(problem), {"species": "Emperor"}))
    matches = reasoner.retrieve(problem)
    assert reasoner.reuse(problem, matches).solution == {"species": "Emperor"}
    for copied in (pickle.loads(pickle.dumps(matches)), copy.deepcopy(matches), copy.copy(matches)):
        assert reasoner.reuse(problem, copied) == reasoner.solve(problem)


def test_any_other_list_is_just_the_cases_to_use(penguins):
    reasoner, problem = cbr.Reasoner(penguins), {"island": "Dream"}
    reasoner.retain(problem | {"species": "Emperor"})
    matches, shortened = reasoner.retrieve(problem), reasoner.retrieve(problem)
    shortened.pop()
    for chosen in (list(matches), matches[:2], shortened):
        proposal = reasoner.reuse(problem, chosen)
        assert (proposal.solution, proposal.matches) == ({"species": "Adelie"}, chosen)
    assert reasoner.reuse(problem, matches[:2] * 3).evidence["text"].startswith("2 of the 2 given cases")
    assert reasoner.reuse(problem, []).solution is None
    with pytest.raises(cbr.InputError, match="the matches that retrieve gives"):
        reasoner.reuse(problem, [1, 2])


def test_matches_of_another_problem_or_of_changed_cases_are_scored_again(penguins):
    reasoner, other = cbr.Reasoner(penguins), {"body_mass_g": 6000, "island": "Biscoe"}
    matches = reasoner.retrieve(PROBLEM)
    proposal = reasoner.reuse(other, matches)
    ids = {match.id for match in matches}
    assert proposal.novel and proposal.matches == [m for m in reasoner.retrieve(other, 344) if m.id in ids]
    penguins.update(matches[0].id, {"bill_length_mm": 55, "species": "King"})
    assert reasoner.reuse(PROBLEM, matches) == reasoner.solve(PROBLEM)
    assert reasoner.reuse(PROBLEM, matches[:]).matches[-1].id == matches[0].id
    weighted = reasoner.retrieve(PROBLEM, weights={"island": 9})[:3]
    assert reasoner.reuse(PROBLEM, weighted).matches == weighted


def test_a_confirmed_twin_is_as_sure_under_a_strategy():
    cases = cbr.CaseBase.in_memory([{"x": x / 2, "y": "ab"[x > 9]} for x in range(20)], solution="y")
    reasoner = cbr.Reasoner(cases, "sr", k=1)
    reasoner.retain({"x": 1.25, "y": "b"})
    proposal = reasoner.solve({"x": 1.25})
    assert proposal.solution == {"y": "b"} and proposal.confidence > 0.9


def test_a_strategy_gives_no_reason_for_cases_that_it_did_not_pick(penguins):
    others = cbr.Reasoner(penguins).retrieve(PROBLEM, where={"species": "Gentoo"})[:]
    proposal = cbr.Reasoner(penguins, "sr").reuse(PROBLEM, others)
    assert proposal.solution == {"species": "Gentoo"} and proposal.confidence < 0.2
    assert "Adelie" not in str(proposal.evidence)


def test_matches_remember_their_filter_as_it_was():
    rows = [{"x": 1.5, "tag": "a"}, {"x": 2.5, "tag": "b", "y": "p"}, {"x": 7.5, "tag": "a", "y": "q"}]
    rows.append({"x": 9.5, "tag": "b", "y": "p"})
    reasoner, where = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"), k=1), {"tag": ["a"]}
    lists = [reasoner.retrieve({"x": 1}, where=where), reasoner.retrieve({"x": 1}, where=iter(["tag=a"]))]
    where["tag"][0] = "b"
    assert [reasoner.reuse({"x": 1}, matches).solution for matches in lists] == [{"y": "q"}] * 2


def test_the_default_reuser_is_an_ordinary_one(penguins):
    plain = cbr.Reasoner(penguins)
    assert cbr.Blend().reuse(PROBLEM, plain.retrieve(PROBLEM)) == plain.solve(PROBLEM)
    wrapping = cbr.Reasoner(penguins, reuse=lambda problem, matches: cbr.Blend().reuse(problem, matches))
    assert wrapping.solve(PROBLEM, weights={"island": 3}) == plain.solve(PROBLEM, weights={"island": 3})
    ours, theirs = cbr.evaluate(plain), cbr.evaluate(wrapping)
    assert (theirs.scores, theirs.confidence) == (ours.scores, pytest.approx(ours.confidence))
    assert ours.accuracy < 1  # so a left-out case did not come back to answer itself


def test_a_wrapped_blend_knows_the_models_constraints():
    model = {"constraints": {"species": {"allowed": ["Adelie", "Gentoo"]}}}
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="species", model=model)
    plain = cbr.Reasoner(cases)
    wrapping = cbr.Reasoner(cases, reuse=lambda problem, matches: cbr.Blend().reuse(problem, matches))
    forbidden = cases[cases.ids("species=Chinstrap")[0]].problem
    assert wrapping.solve(forbidden) == plain.solve(forbidden)
    assert cbr.evaluate(wrapping).confidence == pytest.approx(cbr.evaluate(plain).confidence)


def test_a_subclass_of_blend_is_called(penguins):
    class FirstOnly(cbr.Blend):
        def reuse(self, problem, matches):
            return super().reuse(problem, matches[:1])

    assert len(cbr.Reasoner(penguins, reuse=FirstOnly()).solve(PROBLEM).matches) == 1


def test_a_reuser_that_wraps_the_default_keeps_to_the_cases_it_was_given(penguins):
    def after_a_removal(problem, matches):
        penguins.remove(matches[0].id)
        return cbr.Blend().reuse(problem, matches)

    assert cbr.Reasoner(penguins, reuse=after_a_removal).solve(PROBLEM).solution == {"species": "Adelie"}


@pytest.mark.parametrize("retriever", ["cover", "sr"])
def test_an_own_answer_has_no_evidence_for_another(penguins, retriever):
    proposal = cbr.Reasoner(penguins, retriever, reuse=lambda *_: {"species": "Gentoo"}).solve(PROBLEM)
    assert proposal.solution == {"species": "Gentoo"} and len(proposal.matches) == 5
    assert proposal.confidence is None and "Adelie" not in str(proposal.evidence)


def test_an_own_reuser_is_called_once_a_problem_and_scored_by_its_own_figures():
    calls = []

    def one_gram(problem, matches):
        calls.append(problem)
        return {"body_mass_g": 1}

    reasoner = cbr.Reasoner(by_mass(), reuse=one_gram)
    proposal = reasoner.solve(PROBLEM)
    assert (proposal.confidence, proposal.intervals, proposal.novel, len(calls)) == (None, {}, False, 1)
    assert reasoner.solve({"flipper_length_mm": 900}).novel
    calls.clear()
    report = cbr.evaluate(reasoner)
    assert (report.confidence, report.main.within_interval, len(calls)) == (None, None, report.tested)
    assert report.mae == pytest.approx(4200.75, abs=0.01)


def test_the_figures_that_a_reuser_gives_are_kept_and_scored():
    def wide(problem, matches):
        intervals = {"body_mass_g": ("0", 4000)}
        return cbr.Proposal(
            problem=problem, solution={"Body_Mass_G": "3000"}, confidence=0.25, intervals=intervals
        )

    reasoner = cbr.Reasoner(by_mass(), reuse=wide)
    proposal, report = reasoner.solve(PROBLEM), cbr.evaluate(reasoner)
    assert (proposal.solution, proposal.intervals) == ({"body_mass_g": 3000}, {"body_mass_g": (0, 4000)})
    light = len(reasoner.cases.ids("body_mass_g<=4000"))
    assert (report.confidence, report.main.within_interval) == (0.25, light / report.tested)


def too_heavy(problem, matches):
    intervals = {"body_mass_g": (3500, 6000)}
    return cbr.Proposal(problem=problem, solution={"body_mass_g": 5700}, confidence=0.9, intervals=intervals)


@pytest.mark.parametrize(
    "reuse", [lambda *_: {"body_mass_g": 5700}, too_heavy, cbr.Blend(method="best"), None]
)
def test_constraints_hold_after_any_reuser(reuse):
    reasoner = cbr.Reasoner(by_mass(constraints={"body_mass_g": {"max": 4000}}), reuse=reuse)
    proposal = reasoner.solve({"flipper_length_mm": 230})
    assert proposal.solution == {"body_mass_g": 4000} and proposal.adjustments[-1].reason == "constraint"
    assert all(high <= 4000 for _, high in proposal.intervals.values())
    assert proposal.confidence is None or not callable(reuse)


def test_a_class_that_is_not_allowed_is_no_answer_and_one_that_no_case_has_may_be():
    model = {"constraints": {"species": {"allowed": ["Adelie", "King"]}}}
    cases = cbr.CaseBase.in_memory(PENGUINS, solution="species", model=model)
    for name, expected in [("Gentoo", None), ("Emperor", None), ("king", {"species": "king"})]:
        assert (
            cbr.Reasoner(cases, reuse=lambda *_, n=name: {"species": n}).solve(PROBLEM).solution == expected
        )


def test_checks_hold_after_any_reuser():
    cbr.register_function("light", lambda problem, solution: solution["body_mass_g"] < 5000)
    proposal = cbr.Reasoner(by_mass(reuse={"checks": ["light"]}), reuse=too_heavy).solve(PROBLEM)
    assert (
        proposal.solution == proposal.matches[0].case.solution
        and "fails a check" in proposal.evidence["text"]
    )
    assert (proposal.confidence, proposal.intervals) == (None, {})
    blending = cbr.Reasoner(by_mass(reuse={"checks": ["light"]}), reuse=cbr.Blend(method="median"))
    assert blending.solve({"flipper_length_mm": 230}).solution is None


@pytest.mark.parametrize(
    ("result", "message"),
    [("Gentoo", "must return a mapping"), ({"island": "Dream"}, "not a solution attribute")],
)
def test_a_reusers_bad_result_is_named(penguins, result, message):
    with pytest.raises(cbr.InputError, match=message):
        cbr.Reasoner(penguins, reuse=lambda *_: result).solve(PROBLEM)


def answering(**figures):
    return {"reuse": lambda problem, _: cbr.Proposal(problem=problem, solution={"body_mass_g": 1}, **figures)}


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        (answering(confidence=90), "confidence: expected a number from 0 to 1"),
        (answering(intervals={"body_mass_g": (700, 500)}), "low and high end"),
        (answering(intervals={"body_mass_g": 5}), "low and high end"),
        ({"measures": {"year": cbr.Linear}}, "Linear is a class"),
        ({"measures": ["year"]}, "measures: expected a mapping"),
        ({"parameters": 3}, "parameters: expected a mapping"),
        ({"rerank": lambda problem, matches: matches.reverse()}, "rerank must return"),
        ({"retain": "capacity"}, "KeepWithin"),
    ],
)
def test_a_step_of_the_wrong_kind_is_named(choices, message):
    with pytest.raises(cbr.InputError, match=message):
        cbr.Reasoner(by_mass(), **choices).solve(PROBLEM)


def test_blend_takes_tables_as_the_model_file_has_them():
    tables = cbr.Blend(constraints={"price": {"max": 5}}, adaptation={"price": "differences"})
    assert tables == cbr.Blend(
        constraints={"price": cbr.Constraint(max=5)}, adaptation={"price": cbr.Differences()}
    )


def test_a_named_policy_takes_its_keys_from_the_model():
    def size_after_a_retain(policy):
        cases = cbr.CaseBase.in_memory(PENGUINS, solution="species", model={"retain": {"capacity": 300}})
        cbr.Reasoner(cases, retain=policy).retain(PROBLEM | {"species": "King"})
        return len(cases)

    assert [size_after_a_retain(policy) for policy in ("capacity", "all", "surprising")] == [300, 345, 345]
    with pytest.raises(cbr.ModelError, match="did you mean 'capacity'"):
        size_after_a_retain("capacty")


def test_a_reasoner_that_is_dropped_takes_its_index_with_it(penguins):
    reasoner = cbr.Reasoner(penguins)
    reasoner.solve(PROBLEM)
    with reasoner.workspace() as workspace:
        space = weakref.ref(workspace.space)
    del reasoner, workspace
    gc.collect()
    gc.collect()
    assert space() is None
