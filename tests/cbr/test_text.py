"""A help desk: any script, learning from the words, text beside other attributes, and solutions that are free text."""

import random

import numpy as np
import polars as pl
import pytest
from sklearn.svm import LinearSVC

import cbr
from casebase.schema.words import words_of
from cbr.reuse.prose.fitting import fitted_weights
from cbr.reuse.prose.grams import Rows, grams_in
from tests.shared_data import PENGUINS, ROOT, data_file

TICKETS = ROOT / "examples" / "tickets.csv"
TOPICS = {
    "print": ["printer", "toner", "paper"],
    "login": ["password", "locked", "account"],
    "net": ["wifi", "vpn", "router"],
}
FILLER = [f"word{number}" for number in range(40)]


def tickets(count, seed=0):
    """One word of each tells its topic, and the rest mislead the nearest cases."""
    r, rows = random.Random(seed), []
    for _ in range(count):
        topic = r.choice(list(TOPICS))
        words = [r.choice(TOPICS[topic]), *r.sample(FILLER, 9)]
        rows.append({"text": " ".join(r.sample(words, len(words))), "topic": topic})
    return rows


def with_noise(rows):
    r = random.Random(1)
    return [
        row | {"a": r.random(), "b": r.random(), "c": r.choice("xyz"), "d": r.choice("uv")} for row in rows
    ]


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["打印机卡纸了不能打印", "显示器一直黑屏", "忘记密码无法登录邮箱"], "忘记密码无法登录"),
        (
            ["プリンターが紙詰まりしています", "画面が真っ暗です", "パスワードを忘れてログインできません"],
            "ﾊﾟｽﾜｰﾄﾞを忘れた",
        ),
        (["프린터에 종이가 걸렸어요", "화면이 꺼집니다", "비밀번호를 잊어버렸어요"], "비밀번호가 틀려요"),
        (["เครื่องพิมพ์กระดาษติด", "หน้าจอดับ", "ลืมรหัสผ่านเข้าระบบไม่ได้"], "ลืมรหัสผ่าน"),
        (["कल काला कागज़", "स्क्रीन बंद है", "मेरी कील खो गई"], "कील"),
        (["打印机卡纸", "显示器黑屏", "我的VPN断了"], "vpn"),
    ],
)
def test_any_script_is_matched(texts, query):
    rows = [{"text": text, "team": team} for text, team in zip(texts, "aab", strict=True)]
    proposal = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="team", types={"text": "text"})).solve(
        {"text": query}
    )
    assert proposal.solution == {"team": "b"} and proposal.matches[0].id == 3


def test_words_keep_their_marks_and_unspaced_sentences_are_inferred_as_text():
    assert words_of("Straße, naïve कील ❤️ l’été") == ["strasse", "naïve", "कील", "l", "été"]
    rows = [
        {"现象": text, "城市": "北京市"}
        for text in ("打印机卡纸了不能打印", "显示器一直黑屏", "忘记密码无法登录邮箱")
    ]
    assert [attribute.type for attribute in cbr.CaseBase.in_memory(rows).schema] == ["text", "category"]


def test_grams_are_counted_as_plain_python_counts_them():
    for text in ["a", "card card", "to be or not to be", "?"]:
        words = words_of(text)
        spaced = f" {' '.join(words)} " if words else ""
        runs = [spaced[at : at + size] for size in range(2, 6) for at in range(len(spaced) - size + 1)]
        grams = [*runs, *zip(words), *zip([None, *words], words, strict=False)]
        assert sorted(grams_in(["other", text]).amounts[grams_in(["other"]).starts[1] :]) == sorted(
            map(grams.count, set(grams))
        )


def test_the_machine_is_scikit_learns():
    points = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32) / 12**0.5
    labels = points[:, :3].argmax(axis=1) * 1.0
    rows = Rows(np.arange(301) * 12, np.tile(np.arange(12, dtype=np.int32), 300), points.ravel())
    theirs = LinearSVC(C=0.7, fit_intercept=False).fit(points, labels).coef_.T
    assert fitted_weights(rows, labels, np.arange(300), 12, 3) == pytest.approx(theirs, abs=0.1)


def test_reuse_learns_from_the_words_and_names_them():
    cases, test = cbr.CaseBase.in_memory(tickets(300), solution="topic"), tickets(200, 1)
    assert cbr.evaluate(cbr.Reasoner(cases, reuse="vote"), test=test).accuracy < 0.9
    report = cbr.evaluate(cases, test=test)
    assert report.accuracy > 0.99 and report.confidence > 0.95
    proposal = cbr.Reasoner(cases).solve({"text": "word1 word2 toner word3 word4"})
    odds = proposal.evidence["odds"]
    assert (
        odds["words"] == {"text": ["toner"]} and "text (“toner”) raises the odds" in proposal.evidence["text"]
    )
    product = (
        odds["vote"] * odds["attributes"]["text"] * odds["base rate"] * odds["exact matches and feedback"]
    )
    assert product > 10 and odds["base rate"] == pytest.approx(1, abs=0.01)


def test_a_number_is_learned_from_the_words_too_and_a_correction_stands():
    hours = {"print": 2.5, "login": 10.5, "net": 30.5}
    train, test = (
        [
            {"text": row["text"], "hours": hours[row["topic"]] + n % 3}
            for n, row in enumerate(tickets(400, seed))
        ]
        for seed in (0, 1)
    )
    cases = cbr.CaseBase.in_memory(train, solution="hours")
    assert (
        cbr.evaluate(cases, test=test).mae
        < 0.5 * cbr.evaluate(cbr.Reasoner(cases, reuse="vote"), test=test).mae
    )
    reasoner, problem = cbr.Reasoner(cases), {"text": " ".join(["wifi", *FILLER[:9]])}
    proposal = reasoner.solve(problem)
    moved = proposal.evidence["start"] + proposal.evidence["effects"]["text"]
    assert moved == pytest.approx(proposal.solution["hours"], abs=0.2)
    reasoner.retain(reasoner.revise(proposal, {"hours": 5}))
    assert reasoner.solve(problem).solution == {"hours": 5}


def test_words_that_say_nothing_give_no_confidence():
    r = random.Random(0)
    rows = [row | {"topic": r.choice("ab")} for row in tickets(600)]
    report = cbr.evaluate(cbr.CaseBase.in_memory(rows, solution="topic"))
    assert report.accuracy < 0.57 and report.confidence < 0.58


def test_a_text_that_shares_one_small_word_gets_less_confidence_and_no_unseen_word_is_named():
    texts = [
        "The printer is not working today",
        "There is a paper jam in the printer",
        "The printer is out of toner",
    ]
    texts += [
        "I have forgotten my password again",
        "My account is locked since noon",
        "Please reset my password for me",
    ]
    rows = [{"text": text, "team": team} for text, team in zip(texts, "aaabbb", strict=True)]
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="team"))
    faint, clear = (reasoner.solve({"text": text}) for text in ("my keyboard broke", "I forgot my password"))
    assert faint.confidence < 0.95 < clear.confidence and "keyboard" not in faint.evidence["text"]


@pytest.mark.parametrize(
    "texts",
    [["C++ does not start", "C# does not start"], ["move from savings to card", "move from card to savings"]],
)
def test_the_same_words_are_not_yet_the_same_problem(texts):
    rows = [{"text": text, "team": team} for text, team in zip(texts, "ab", strict=True)]
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="team", types={"text": "text"}))
    for row in rows:
        proposal = reasoner.solve({"text": row["text"] + "!"})
        assert proposal.solution == {"team": row["team"]} and "conflict" not in proposal.evidence


def test_messages_that_repeat_are_still_text_and_a_phrase_in_a_category_names_the_remedy():
    frame = pl.read_csv(TICKETS).select("message", "resolution")
    cases = cbr.CaseBase.in_memory(pl.concat([frame] * 3), solution="resolution")
    assert (cases.schema["message"].type, cases.schema["resolution"].type) == ("text", "category")
    titles = cbr.CaseBase.in_memory([{"title": "Printer broken", "team": "a"}], solution="team")
    assert (
        "give it the type text" in cbr.Reasoner(titles).solve({"title": "my printer jams"}).evidence["text"]
    )


def test_covers_that_know_nothing_of_the_text_are_no_reason_and_a_strategy_says_so(caplog):
    cases = cbr.CaseBase.in_memory(TICKETS, solution="team", ignore=["ticket", "resolution"])
    problem = {"message": "I cannot sign in to my account", "channel": "email"}
    assert "cover" not in cbr.Reasoner(cases).solve(problem).evidence["text"]
    cbr.Reasoner(cases, "sr").solve(problem)
    assert "sr chooses its class without message" in caplog.text


def test_a_stored_ticket_is_far_surer_than_nonsense_when_other_attributes_are_left_out():
    cases = cbr.CaseBase.in_memory(TICKETS, solution="resolution", ignore=["ticket", "team"])
    same, other = cbr.Reasoner(cases).solve_many(
        [{"message": cases[3]["message"]}, {"message": "I want a pay rise"}]
    )
    assert same.confidence > 0.7 and other.confidence < 0.25


def test_row_order_and_batches_change_no_answer():
    rows, problems = (
        with_noise(tickets(150)),
        [{"text": row["text"][:40], "c": "x"} for row in tickets(20, 1)],
    )
    forward, backward = (
        cbr.Reasoner(cbr.CaseBase.in_memory(each, solution="topic")) for each in (rows, rows[::-1])
    )
    confidences = [proposal.confidence for proposal in forward.solve_many(problems)]
    assert [backward.solve(problem).confidence for problem in problems] == pytest.approx(
        confidences, abs=1e-4
    )


def test_a_new_class_and_a_correction_answer_before_anything_is_learned_again():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(tickets(300), solution="topic"))
    for text, topic in [
        ("my chair is broken and wobbles", "furniture"),
        ("printer password prompt on the display", "login"),
    ]:
        reasoner.retain(reasoner.revise(reasoner.solve({"text": text}), {"topic": topic}))
        assert reasoner.solve({"text": f"{text} again"}).solution == {"topic": topic}


def test_unrelated_columns_do_not_bury_a_new_text(caplog):
    frame = pl.read_csv(TICKETS).select("message", "team")
    alone = cbr.evaluate(cbr.CaseBase.in_memory(frame, solution="team")).ranking
    cases = cbr.CaseBase.in_memory(with_noise(frame.to_dicts()), solution="team")
    assert cases.schema["message"].settings["weight"] >= 16 and "message is free text" in caplog.text
    assert cbr.evaluate(cases).ranking.mrr > alone.mrr - 0.1


def test_a_text_that_says_nothing_does_not_bury_the_columns():
    frame = pl.read_csv(PENGUINS)
    frame = frame.with_columns(note=pl.Series([row["text"] for row in tickets(len(frame))]))
    cases = cbr.CaseBase.in_memory(frame, solution="species")
    assert cases.schema["note"].settings.get("weight", 1) <= 2
    assert cbr.evaluate(cases).accuracy > 0.97


def test_a_model_with_a_weight_is_left_alone_and_an_empty_base_weighs_its_first_text():
    rows = with_noise(tickets(50))
    stated = cbr.CaseBase.in_memory(rows, solution="topic", model={"attributes": {"a": {"weight": 2}}})
    assert "weight" not in stated.schema["text"].settings
    empty = cbr.CaseBase.in_memory(solution="topic")
    empty.add(rows[0])
    assert empty.schema["text"].settings["weight"] == 16


@pytest.fixture
def resolved():
    return cbr.CaseBase.in_memory(TICKETS, solution="resolution", ignore=["ticket", "team", "channel"])


def test_a_free_text_solution_is_the_best_cases_with_the_next_as_alternatives(resolved):
    reasoner, problem = cbr.Reasoner(resolved), {"message": "the printer has a paper jam"}
    proposal = reasoner.solve(problem)
    assert [each for each, _ in proposal.alternatives] == [match.case.solution for match in proposal.matches]
    assert proposal.evidence["text"] == "The answer comes from case 8."
    assert sum(chance for _, chance in proposal.alternatives) <= 1
    assert proposal.confidence > reasoner.solve({"message": "the chair is wobbly"}).confidence
    assert reasoner.solve({"message": resolved[1]["message"]}).confidence > 0.9
    for _ in range(8):
        reasoner.retain(reasoner.revise(proposal, False))
    assert reasoner.solve(problem).solution != proposal.solution


def test_free_text_is_evaluated_and_tuned_by_likeness():
    r = random.Random(0)
    rows = [
        {
            "text": f"{' '.join(r.choices(TOPICS[topic], k=4))} {r.choice(FILLER)}",
            "fix": f"mended the {topic} fault{number}",
        }
        for number, topic in enumerate(r.choices(list(TOPICS), k=200))
    ]
    model = {"attributes": {"text": {"type": "text", "weight": 1}}}
    cases = cbr.CaseBase.in_memory(with_noise(rows), solution="fix", model=model)
    tuning = cbr.tune(cases)
    assert tuning.before.accuracy == 0 and tuning.improved
    rarities = np.log(201 / np.array([201, 201, 200 / 3, 2])) + 1
    assert tuning.after.main.likeness == pytest.approx(
        (rarities[:3] ** 2).sum() / (rarities**2).sum(), rel=0.25
    )


def test_banking77_is_91_percent_right_with_no_download():
    frame = pl.read_csv(data_file("banking77.csv.gz"))
    train, test = (frame.filter(pl.col("split") == split).drop("split") for split in ("train", "test"))
    assert cbr.evaluate(cbr.CaseBase.in_memory(train, solution="category"), test=test).accuracy > 0.91
