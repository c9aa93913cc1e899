"""The next best question, and what would change an answer."""

import itertools
import json
import re
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import cbr
from cbr.cli import main
from cbr.dialogue.fewest import fewest
from tests.shared_data import PENGUINS, ROOT

FAULTS = {
    "seal": {"drip", "rust"},
    "bearing": {"noise", "heat"},
    "gasket": {"drip"},
    "filter": {"noise", "low flow"},
    "coupling": {"noise", "heat", "wobble"},
}


def machines(count=1200, **attributes):
    """The fault is the part, but in a red machine of part b it is x. The hint mostly names the part."""
    random, rows = np.random.default_rng(0), []
    for number in range(count):
        part, colour = str(random.choice(list("abc"))), str(random.choice(["red", "blue"]))
        hint = part if random.random() < 0.7 else str(random.choice(list("abc")))
        fault = "x" if (part, colour) == ("b", "red") else part
        rows.append(
            {
                "owner": f"o{number}x",
                "noise": random.random(),
                "hint": hint,
                "part": part,
                "colour": colour,
                "y": fault,
            }
        )
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y", model={"attributes": attributes}))


@pytest.fixture(scope="module")
def workshop():
    return machines()


def names(questions):
    return [question.attribute for question in questions]


def test_the_gain_is_the_mutual_information(workshop):
    questions, cases = workshop.questions({}, n=5), list(workshop.cases)
    assert names(questions)[:3] == ["part", "hint", "colour"]
    for question in questions[:3]:
        bits = mutual_info_score(
            [case[question.attribute] for case in cases], [case["y"] for case in cases]
        ) / np.log(2)
        assert question.gain == pytest.approx(bits, abs=0.02)
    assert all(question.gain < 0.02 for question in questions[3:])


def test_the_next_question_depends_on_the_last_answer(workshop):
    assert workshop.questions({"part": "a"}) == []
    assert names(workshop.questions({"part": "b"}))[0] == "colour"
    assert workshop.questions({"part": "b", "colour": "red"}) == []


def test_replies_say_what_solve_would_give(workshop):
    for problem in ({}, {}, {"hint": "b"}):
        for question in workshop.questions(problem):
            assert sum(reply.chance for reply in question.replies) == pytest.approx(1, abs=0.02)
            for reply in question.replies:
                proposal = workshop.solve(problem | {question.attribute: reply.value})
                assert (reply.solution, reply.confidence) == (proposal.solution, proposal.confidence)


@pytest.mark.parametrize("copies", [1, 600])
def test_the_opening_replies_follow_a_change(copies):
    rows = [{"x": "p", "y": "a"}, {"x": "q", "y": "b"}] * copies
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"))
    before = reasoner.questions({})[0].replies
    reasoner.cases.add_many([{"x": "p", "y": "b"}] * 2)
    after = reasoner.questions({})[0].replies
    assert after[0].confidence == reasoner.solve({"x": "p"}).confidence != before[0].confidence


def test_what_is_not_known_or_not_compared_is_not_asked(workshop):
    assert names(workshop.questions({"part": None}))[0] == "hint"
    assert "part" not in names(workshop.questions({}, weights={"part": 0}))
    assert workshop.questions(dict.fromkeys(workshop.cases.schema.problem_names)) == []


def test_a_filter_narrows_what_is_worth_asking(workshop):
    assert names(workshop.questions({}, where="part=b"))[0] == "colour"
    assert workshop.questions({}, where="noise>2") == []


def test_a_cheap_question_comes_before_a_costly_one():
    first = machines(300, part={"cost": 10}, hint={"question": "What does it smell of?"}).questions({})[0]
    assert (first.attribute, first.text) == ("hint", "What does it smell of?")


@pytest.mark.parametrize("key", [{"cost": -1}, {"cost": "dear"}, {"question": 3}, {"fixed": "yes"}])
def test_a_mistake_in_those_keys_is_named(key):
    with pytest.raises(cbr.ModelError, match=f"attributes.x.{next(iter(key))}"):
        cbr.Model({"attributes": {"x": key}})


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("fault", FAULTS)
def test_symptoms_are_asked_one_at_a_time_until_the_fault_is_found(fault, copies):
    rows = [{"signs": signs, "y": name} for name, signs in FAULTS.items()] * copies
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"))
    for start in ({}, *({"signs": [sign]} for sign in FAULTS[fault])):
        dialogue, asked = cbr.Dialogue(reasoner, start), []
        while question := dialogue.question:
            asked.append(question.member)
            dialogue.answer(question.member in FAULTS[fault])
        assert dialogue.proposal.solution == {"y": fault} and len(set(asked)) == len(asked)


def test_a_text_is_asked_for_when_it_tells():
    reasoner = cbr.Reasoner(
        cbr.CaseBase.in_memory(
            ROOT / "examples" / "tickets.csv", solution="resolution", ignore=["ticket", "team"]
        )
    )
    question = reasoner.questions({})[0]
    assert question.attribute == "message" and not question.replies


def test_a_number_is_estimated_from_what_moves_it():
    random = np.random.default_rng(0)
    rows = [
        {"a": a, "b": b, "c": c, "price": round(1000 * a + 300 * b)} for a, b, c in random.random((600, 3))
    ]
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="price"))
    assert names(reasoner.questions({}))[0] == "a" and names(reasoner.questions({"a": 0.5}))[0] == "b"
    assert reasoner.questions({"a": 0.5, "b": 0.5}) == []
    contrast = reasoner.contrast({"a": 0.2, "b": 0.5, "c": 0.5}, cbr.Between(800, 900))
    assert "a" in contrast.changes and 800 <= contrast.proposal.solution["price"] <= 900
    for wanted in ("800..900", (800, 900), {"min": 800, "max": 900}, {"price": {"min": 800, "max": 900}}):
        assert reasoner.contrast({"a": 0.2, "b": 0.5, "c": 0.5}, wanted).changes == contrast.changes


def test_a_dialogue_goes_back_and_survives_a_bad_answer(penguins):
    dialogue = cbr.Dialogue(cbr.Reasoner(penguins), {"island": "Dream"})
    first = dialogue.question
    with pytest.raises(cbr.InputError):
        dialogue.answer("long")
    dialogue.answer(None)
    assert dialogue.question.attribute != first.attribute and dialogue.asked == 1
    dialogue.back(), dialogue.back()
    assert dialogue.question == first and dialogue.problem == {"island": "Dream"}


def test_an_empty_base_has_nothing_to_ask_or_contrast():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(solution="y"))
    assert reasoner.questions({}) == [] and reasoner.contrast({"x": 1}) is None


def test_an_evaluation_counts_the_questions(workshop, penguins):
    report = cbr.evaluate(workshop, dialogue=True, sample=60)
    assert report.accuracy == 1 and report.dialogue.most == 2 and 1 < report.dialogue.questions < 1.6
    report = cbr.evaluate(penguins, dialogue=True, test=PENGUINS, sample=40)
    assert report.tested == 40 and abs(report.confidence - report.accuracy) < 0.05


@given(
    st.lists(st.sets(st.integers(0, 13), min_size=1, max_size=6), min_size=1, max_size=3), st.integers(6, 14)
)
def test_the_fewest_changes_pass_and_none_can_go(needs, count):
    needs = [[place % count for place in need] for need in needs]

    def reaches(made):
        return np.any([made[:, need].all(axis=1) for need in needs], axis=0)

    made = fewest(reaches, count)
    assert reaches(made[None])[0] and not reaches(made & ~np.eye(count, dtype=bool))[made].any()
    assert count > 9 or made.sum() == min(len(set(need)) for need in needs)


@pytest.fixture(scope="module", params=["species", "body_mass_g"])
def birds(request):
    return cbr.Reasoner(
        cbr.CaseBase.in_memory(
            PENGUINS, solution=request.param, model={"attributes": {"sex": {"fixed": True}}}
        )
    )


@settings(max_examples=40)
@given(
    st.integers(1, 344),
    st.sets(st.integers(0, 6), min_size=1),
    st.sampled_from([None, 1, 200, 300]),
    st.sampled_from([None, 3]),
)
def test_every_contrast_changes_the_answer_and_needs_each_change(birds, case_id, places, like, k):
    (name,) = birds.cases[1].solution
    problem = {
        key: value
        for place, (key, value) in enumerate(birds.cases[case_id].problem.items())
        if place in places
    }
    problem["year"] = birds.cases[case_id]["year"]
    wanted = like and birds.cases[like][name]
    with birds.workspace() as workspace:
        tolerance = workspace.tolerance.of(workspace.schema.position(name))

    def answer(changes):
        return birds.solve(problem | changes, k).solution[name]

    def is_reached(value):
        if name == "species":
            return value == contrast.case[name] == (wanted or value) and value != before
        if wanted:
            return abs(value - wanted) <= tolerance
        return (value - before) * np.sign(contrast.case[name] - before) > tolerance

    before, contrast = answer({}), birds.contrast(problem, wanted, k=k)
    if contrast is None:
        assert wanted
        return
    changes = contrast.changes
    assert answer(changes) == contrast.proposal.solution[name] != before and is_reached(answer(changes))
    assert "sex" not in changes and all(contrast.case[key] == value for key, value in changes.items())
    for kept in itertools.combinations(changes, len(changes) - 1):
        assert not is_reached(answer({key: changes[key] for key in kept}))


def test_a_contrast_takes_the_nearest_case_and_respects_what_is_fixed(workshop):
    problem = {"part": "b", "colour": "blue", "hint": "b", "noise": 0.5}
    contrast = workshop.contrast(problem, "x")
    assert (
        contrast.changes == {"colour": "red"}
        and contrast.case.id == workshop.retrieve(problem, where="y=x")[0].id
    )
    assert workshop.contrast(problem, "b") is None and workshop.contrast(problem, "never") is None
    assert machines(300, colour={"fixed": True}).contrast(problem, "x") is None


@pytest.fixture
def run(stored, monkeypatch):
    monkeypatch.chdir(stored.parent)

    def invoke(line, *typed):
        result = CliRunner().invoke(
            main, shlex.split(line), catch_exceptions=False, input="\n".join([*typed, ""])
        )
        assert result.exit_code == 0, result.output
        return result.output

    return invoke


def test_ask_holds_the_dialogue_and_retains(run, stored):
    output = run("ask penguins.cbr island=Dream", "long", "?", "<", "50.25", "accept")
    assert output.count("1. bill_length_mm?") == 2 and "expected a finite number" in output
    assert "So far: species = " in output and "Retained as case 345" in output
    assert dict(cbr.CaseBase.open(stored)[345].solution) == {"species": "Chinstrap"}


def test_ask_takes_the_start_of_a_category_and_may_retain_nothing(run):
    only_the_island = " ".join(
        f"{name}=" for name in ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
    )
    output = run(f"ask penguins.cbr {only_the_island}", "Mars", "tor", "skip")
    assert (
        "unknown value 'Mars'" in output and "species = Adelie" in output and "Nothing was retained" in output
    )
    assert "no answer" in run("ask penguins.cbr", "!")


def test_why_not_from_the_command_line(run):
    line = "solve penguins.cbr bill_length_mm=46 island=Dream"
    assert re.search(r"changes? toward case \d+: species = Adelie", run(f"{line} --why-not Adelie"))
    assert json.loads(run(f"{line} --json --why-not"))["contrast"]["solution"] != {"species": "Chinstrap"}
    assert "That is the answer already" in run(f"{line} --why-not species=Chinstrap")
    assert "questions on average" in run("evaluate penguins.cbr --dialogue --sample 10")


def test_over_http_it_is_the_librarys_answer(client, penguins):
    reasoner, problem = cbr.Reasoner(penguins), {"island": "Dream", "bill_length_mm": None}
    assert client.post("/api/questions", json={}).json()["proposal"] is None
    turn = client.post("/api/questions", json={"problem": problem, "n": 2}).json()
    assert turn["questions"] == [question.to_json() for question in reasoner.questions(problem, 2)]
    found = client.post("/api/contrast", json={"problem": problem, "solution": "Gentoo"}).json()
    assert found == {"contrast": reasoner.contrast(problem, "Gentoo").to_json(), "reason": None}
    assert client.post("/api/questions", json={"members": {"island": {"x": False}}}).status_code == 422


def consulted(reasoner, truth, start=None):
    dialogue = cbr.Dialogue(reasoner, start)
    while question := dialogue.question:
        value = truth.get(question.attribute)
        dialogue.answer(value if question.member is None else question.member in value)
    return dialogue


def catalogue(rows):
    return cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="y"))


def test_a_list_of_faults_is_done_soon_after_one_is_left():
    random = np.random.default_rng(2)
    rows = [
        {**{f"s{sign}": bool(random.random() < 0.25) for sign in range(25)}, "y": f"f{n}"} for n in range(40)
    ]
    reasoner = catalogue(rows)
    dialogues = [consulted(reasoner, row) for row in rows]
    assert [each.proposal.solution["y"] for each in dialogues] == [row["y"] for row in rows]
    assert [reasoner.solve(each.problem).solution["y"] for each in dialogues] == [row["y"] for row in rows]
    assert (
        np.mean([each.asked for each in dialogues]) < 10
        and min(each.proposal.confidence for each in dialogues) > 0.9
    )


PRINTER = [
    {"light": "off", "y": "power"},
    {"light": "on", "feeds": "no", "y": "jam"},
    {"light": "on", "feeds": "yes", "streaks": "yes", "y": "drum"},
    {"light": "on", "wifi": "no", "y": "network"},
    {"light": "on", "feeds": "yes", "wifi": "yes", "y": "firmware"},
]


@pytest.mark.parametrize("row", PRINTER)
def test_a_contradiction_counts_for_more_than_a_blank(row):
    truth = {"light": "on", "feeds": "yes", "streaks": "no", "wifi": "yes"} | row
    assert consulted(catalogue(PRINTER), truth).proposal.solution == {"y": row["y"]}


def test_a_contrast_may_take_a_value_away():
    reasoner, problem = catalogue(PRINTER), {"light": "on", "feeds": "yes", "wifi": "yes"}
    contrast = reasoner.contrast(problem, "power")
    assert None in contrast.changes.values() and reasoner.solve(problem | contrast.changes).solution == {
        "y": "power"
    }


@pytest.mark.parametrize("copies", [1, 10])
def test_a_no_counts_against_the_cases_that_have_the_sign(copies):
    signs = {"flu": ["cough", "fever"], "cold": ["cough", "sneezing", "sniffles"], "rash": ["spots"]}
    reasoner = catalogue([{"signs": each, "y": name} for name, each in signs.items()] * copies)
    assert reasoner.solve({"signs": ["cough"]}).solution == {"y": "flu"}
    dialogue = cbr.Dialogue(reasoner, {"signs": ["cough"]})
    while dialogue.question:
        dialogue.answer(False if dialogue.question.member == "fever" else None)
    assert dialogue.proposal.solution == {"y": "cold"}


def test_every_solution_attribute_is_asked_about():
    rows = [
        {"kind": kind, "size": size, "team": kind.upper(), "urgent": size == "big"}
        for kind in "ab"
        for size in ("big", "small")
    ]
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows * 5, solution=["team", "urgent"]))
    assert consulted(reasoner, rows[0]).proposal.solution == {"team": "A", "urgent": True}
    assert names(reasoner.questions({"kind": "a"})) == ["size"]


def test_a_filter_that_leaves_one_case_still_gets_an_answer():
    dialogue = cbr.Dialogue(catalogue(PRINTER), where="y=power")
    dialogue.answer("off")
    assert dialogue.proposal.solution == {"y": "power"}


def test_a_case_that_was_denied_is_no_sure_answer():
    reasoner = catalogue([{"signs": signs, "y": name} for name, signs in FAULTS.items()])
    proposal = consulted(reasoner, {"signs": {"noise"}}, {"signs": ["noise"]}).proposal
    assert (
        proposal.novel
        and proposal.confidence < 0.5
        and "the answer to that was no" in proposal.evidence["text"]
    )
