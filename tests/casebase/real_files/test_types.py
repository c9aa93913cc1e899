"""What a column's cells and name show it to be: a text, a set, a boolean, a code or a row number."""

import itertools

import pytest

import cbr
from tests.casebase.real_files.support import answer, column, values


def test_short_titles_are_text(base, caplog):
    cases = base(
        "title,team / Printer jams,hw / Screen flickers,hw / Password reset needed,id / Password expired,id"
    )
    assert cases.schema["title"].type == "text" and answer(cases, {"title": "password reset"}) == "id"
    assert "--type title=category" in caplog.text


@pytest.mark.parametrize(
    ("text", "asked", "expected"),
    [
        (
            "现象,部门 / 打印机卡纸了不能打印,硬件 / 显示器一直黑屏,硬件 / 忘记密码无法登录邮箱,账号",
            "忘记密码无法登录",
            "账号",
        ),
        (
            "症状,担当 / プリンターの紙詰まり,機器 / 画面がちらつく,機器 / パスワードを忘れた,認証",
            "パスワード再設定",
            "認証",
        ),
    ],
)
def test_short_texts_without_spaces_are_text(base, text, asked, expected):
    assert answer(base(text), {text[:2]: asked}) == expected


def test_names_that_repeat_stay_a_category(base):
    assert column(base, ["New York", "San Diego", "Los Angeles"] * 3).schema["x"].type == "category"


@pytest.mark.parametrize(
    "spelling",
    [
        "{};{}",
        "{},{}",
        "{}; {}",
        "{}, {}",
        "{}|{}",
        "['{}', '{}']",
        '["{}", "{}"]',
        "{{'{}', '{}'}}",
        "[{}, {}]",
    ],
)
def test_a_list_in_a_cell_is_a_set(base, spelling):
    pairs = [("drip", "rust"), ("noise", "drip"), ("rust", "heat")]
    cases = column(base, [spelling.format(*pair) for pair in pairs])
    assert values(cases) == list(map(frozenset, pairs))
    assert cbr.Reasoner(cases).retrieve({"x": "rust;drip"})[0].local == {"x": 1}


@pytest.mark.parametrize(
    "cells",
    [
        ["Austin, TX", "Dallas, TX", "Reno, NV"] * 2,
        ["Smith, Ann", "Smith, Bo", "Lee, Ann"] * 2,
        ["It drips, and then the pump stops for a while", "It hums, but the motor does not start at all"],
        ["[urgent] printer", "[low] mouse"] * 2,
        ["(none)", "(other)"],
        ["48.1,11.5", "52.5,13.4", "50.9,6.9"],
    ],
)
def test_other_commas_and_brackets_make_no_set(base, cells):
    assert values(column(base, cells)) == cells


@pytest.mark.parametrize("names", ["sign_1,sign_2", "Fault 1,Fault 2", "part1,part2", "part,part.1"])
def test_numbered_columns_that_share_their_values_are_one_set(base, names, tmp_path):
    cases = base(f"{names},cause / drip,rust,seal / noise,heat,bearing / rust,noise,case / heat,none,fan")
    (whole,), (first, second) = cases.schema.problem_names, names.split(",")
    assert values(cases, whole) == [{"drip", "rust"}, {"noise", "heat"}, {"rust", "noise"}, {"heat"}]
    reasoner, problem = cbr.Reasoner(cases), {first: "rust", second: "drip"}
    assert (
        reasoner.retrieve(problem)[0].similarity == reasoner.retrieve_many([problem]).similarities[0, 0] == 1
    )
    (new,) = cases.add_many([{f"{whole}_3": "smoke", f"{whole}_1": "heat", "cause": "wire"}])
    assert cases[new][whole] == {"smoke", "heat"}


@pytest.mark.parametrize(
    "text",
    [
        "q1,q2,y / agree,agree,a / agree,disagree,b / disagree,agree,a",
        "size1,size2,y / 1,2,a / 2,3,b / 3,1,a",
        "line1,line2,y / Elm Road,Leeds,a / Oak Lane,York,b",
    ],
)
def test_other_numbered_columns_stay_apart(base, text):
    assert len(base(text).schema.problem) == 2


def test_a_stated_type_keeps_numbered_columns_apart_or_joins_them(base):
    assert (
        len(base("p1,p2,y / ann,bo,a / bo,ann,b", solution="y", types={"p1": "category"}).schema.problem) == 2
    )
    assert values(base("dx1,dx2,y / 401,250,a", solution="y", types={"dx": "set"}), "dx") == [{"401", "250"}]


@pytest.mark.parametrize("cells", [["yes", "no"], ["Yes", "NO"], ["Y", "N"], ["t", "f"], ["TRUE", "no"]])
def test_yes_and_no_are_a_boolean(base, cells):
    cases = column(base, cells)
    assert values(cases) == [True, False]
    assert cases.ids("x=false") == cases.ids("x=no") == [2]


def test_a_solution_keeps_its_yes_and_no_and_letters_may_mean_other_things(base):
    assert answer(base("x,y / 1.5,yes / 9,no"), {"x": 1.5}) == "yes"
    assert values(column(base, ["f", "m", "f"])) == ["f", "m", "f"]


@pytest.mark.parametrize(
    ("name", "rows", "first"), [("Nomor", 24, 1), ("Baris", 12, 1), ("Lp", 24, 0), ("No.", 4, 1)]
)
def test_a_row_number_is_not_compared(base, name, rows, first, caplog):
    lines = [f"{first + row},{row % 2},{'a' if 2 * row < rows else 'b'}" for row in range(rows)]
    cases = base(" / ".join([f"{name},v,y", *lines]))
    assert cases.schema.problem_names == ["v"] and "looks like a row id" in caplog.text


def test_the_only_column_is_compared_though_it_counts_up(base):
    assert column(base, range(1, 41), "dose").schema.problem_names == ["dose"]


@pytest.mark.parametrize("name", ["zip", "Postal Code", "PLZ", "error_code", "store_id"])
def test_a_code_is_not_near_another(base, name):
    cases = column(base, [19999, 20001, 90210, 19999], name)
    assert [match.similarity for match in cbr.Reasoner(cases).retrieve({name: 20001}, k=2)] == [1, 0]


def test_numbered_columns_whose_order_decides_stay_apart():
    pairs = list(itertools.permutations(["ann", "bo", "cy", "di"], 2))
    rows = [{"side1": a, "side2": b, "y": a < b} for a, b in pairs for _ in range(2)]
    assert cbr.CaseBase.in_memory(rows, solution="y").schema.problem_names == ["side1", "side2"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("part", ["102E5", "10E2", "1E3"]),
        ("host", ["192.168.100.200", "192.168.100.201"]),
        ("icd9", ["250.00", "401.9"]),
    ],
)
def test_codes_that_would_pass_for_numbers_stay_as_typed(base, name, cells):
    assert values(column(base, cells, name), name) == cells


@pytest.mark.parametrize("names", ["Symptom_1,Symptom_2", "症状一,症状二"])
def test_a_zero_pads_numbered_columns(base, names):
    cases = base(f"{names},y / fever,0,flu / cough,fever,tb")
    assert [next(iter(case.problem.values())) for case in cases] == [{"fever"}, {"cough", "fever"}]


def test_the_lines_of_a_cell_can_be_a_set():
    cases = cbr.CaseBase.in_memory([{"x": text} for text in ("fever\ncough", "cough\nrash", "fever")])
    assert cases[2]["x"] == {"cough", "rash"}
