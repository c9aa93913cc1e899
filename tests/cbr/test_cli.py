import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

import cbr
from cbr.cli import main, output, views
from tests.shared_data import PENGUINS


@pytest.fixture
def run(stored, monkeypatch):
    monkeypatch.chdir(stored.parent)

    def invoke(line, status=0, **keywords):
        result = CliRunner().invoke(
            main, shlex.split(line), catch_exceptions=False, prog_name="cbr", **keywords
        )
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_a_data_file_gives_an_explained_answer_with_no_set_up(run):
    lines = run(
        f"solve {PENGUINS} --solution species bill_length_mm=46 island=dream -k 2"
    ).stdout.splitlines()
    assert lines[0].startswith("species = Chinstrap") and any(
        "most similar cases" in line for line in lines[1:3]
    )
    assert any(line.startswith("bill_length_mm") and "46 (1.00)" in line for line in lines)


def test_json_is_the_librarys_answer_a_line_for_each_query(run, penguins, tmp_path):
    (tmp_path / "ask.csv").write_text("year;bill_length_mm\n2008;40,5\n2009;\n")
    printed = run("solve penguins.cbr --from ask.csv -k 2 --weight year=3 --where sex=male --json").stdout
    expected = cbr.Reasoner(penguins).solve_many(
        tmp_path / "ask.csv", 2, weights={"year": 3}, where="sex=male"
    )
    assert list(map(json.loads, printed.splitlines())) == [proposal.to_json() for proposal in expected]
    (match,) = json.loads(run("retrieve penguins.cbr year=2008 -k 1 --json").stdout)["matches"]
    assert list(match) == ["id", "similarity", "case", "local"]


@pytest.mark.parametrize(
    ("typed", "species"), [("a\n", "Chinstrap"), ("what\nc\nKing\n", "King"), ("r\n", None)]
)
def test_review_retains_what_was_confirmed(run, stored, typed, species):
    run("solve penguins.cbr bill_length_mm=50 island=Dream --review", input=typed)
    assert [case["species"] for case in list(cbr.CaseBase.open(stored))[344:]] == [species] * bool(species)


def test_a_case_base_grows_from_empty(run):
    run("init faults --solution fault")
    assert "No solution" in run("solve faults noise=70").stdout
    assert run("retain faults noise=70 fault=belt").stdout == "Retained as case 1.\n"
    assert run("retain faults noise=70.0 fault=Belt").stdout.startswith("Already stored as case 1;")
    assert run("solve faults noise=70").stdout.startswith("fault = belt")
    run("retain faults noise=20 fault=fan")  # one case spans no range, so nothing else is like it
    assert run("solve faults noise=60").stdout.startswith("fault = belt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve nowhere x=1", "does not exist"),
        ("solve . x=1", "is not a case base"),
        ("solve penguins.cbr", "give one problem"),
        ("solve penguins.cbr 46", "expected NAME=VALUE"),
        ("solve penguins.cbr iland=Dream", "did you mean 'island'"),
        ("solve penguins.cbr year=soon", "year: expected a finite number"),
        ("solve penguins.cbr year=1 --weight year=much", "weight of year"),
        ("solve penguins.cbr year=1 --retriever bcp", "did you mean 'bpc'"),
        (
            "solve penguins.cbr year=1 --retriever sr --parameter max_order=9",
            "retrievers.sr.max_order",
        ),
        ("solve penguins.cbr --from absent.csv", "absent.csv: cannot read"),
        (f"solve {PENGUINS} year=1", "--solution"),
        (f"retain {PENGUINS} year=1", "cbr init"),
        ("init penguins.cbr", "already exists"),
        ("show penguins.cbr 999", "case 999 does not exist"),
        ("remove penguins.cbr", "either ids or --where"),
        ("restore penguins.cbr", "no case is retired"),
        ("export penguins.cbr out.docx", "unknown format"),
        ("export penguins.cbr penguins.cbr/cases.json --force", "inside the case base"),
        ("maintain penguins.cbr condense --method renn", "unknown condense method"),
        ("plot penguins.cbr island year", "unknown numeric attribute"),
        ("serve penguins.cbr --host 0.0.0.0", "needs a token"),
    ],
)
def test_a_mistake_gets_one_message(run, line, message):
    result = run(line, status=1)
    assert not result.stdout and result.stderr.count("\n") == 1 and message in result.stderr


def test_every_command_prints_json_and_text(run, stored):
    lines = [
        f"init other{{}} {PENGUINS} --solution species",
        "export BASE out{}.parquet --where island=Dream",
        "import BASE out{}.parquet",
        "merge BASE other{}",
        "list BASE --sort=-year --limit 3",
        "show BASE 12",
        "edit BASE 12 year=2001 sex=",
        "remove BASE --where year<2005",
        "list BASE --retired",
        "restore BASE",
        "attribute add BASE extra",
        "attribute rename BASE extra more",
        "attribute retype BASE more number",
        "attribute drop BASE more --yes",
        "stats BASE",
        "check BASE",
        "check BASE --salvage saved{}",
        "maintain BASE dedupe --apply",
        "evaluate BASE --method replay --sample 50",
        "tune BASE",
        "explain BASE --retriever cloud",
        "discover BASE out{}.parquet",
        "compact BASE",
        "backup BASE copy{}",
    ]
    for line in (line.replace("BASE", "penguins.cbr") for line in lines):
        undo = {"remove": "restore penguins.cbr", "restore": "remove penguins.cbr 12"}
        if line.startswith("attribute"):
            assert json.loads(run(f"{line} --json").stdout)["attributes"]
            continue
        assert all(map(json.loads, run(f"{line.format(1)} --json").stdout.splitlines()))
        if line.split()[0] in undo:
            run(undo[line.split()[0]])
        assert run(line.format(2)).stdout.strip()
    assert len(cbr.CaseBase.open(stored)) == 344


@pytest.mark.parametrize("retriever", ["cover", "bpc", "sr", "cloud", "piecewise"])
def test_plot_draws_each_strategy(run, tmp_path, retriever):
    run(f"plot penguins.cbr --retriever {retriever} -o out.svg")
    assert "flipper_length_mm" in (tmp_path / "out.svg").read_text()


def test_case_text_cannot_drive_the_terminal(run, stored):
    cbr.CaseBase.open(stored).add({"island": "\x1b[2J[bold]x", "species": "\x1b]0;title\x07"})
    for line in ("list penguins.cbr --offset 344", "solve penguins.cbr 'island=\x1b[2J[bold]x'"):
        printed = run(line, color=True).stdout
        assert "\x1b" not in printed and "[bold]x" in printed


def test_a_missing_extra_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert 'pip install ".[plot]"' in run("plot penguins.cbr", status=1).stderr


def test_the_shell_completes_attribute_names(run):
    environment = {
        "_CBR_COMPLETE": "bash_complete",
        "COMP_WORDS": "cbr solve penguins.cbr bill_",
        "COMP_CWORD": "3",
    }
    assert run("", env=environment).stdout.split() == ["plain,bill_length_mm=", "plain,bill_depth_mm="]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numba numpy"), (["solve", "BASE", "year=2008"], "polars sklearn pandas")],
)
def test_a_start_imports_only_what_it_needs(stored, arguments, unwanted):
    arguments = [str(stored) if argument == "BASE" else argument for argument in arguments]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cbr", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & set(unwanted.split())


@pytest.mark.parametrize(("option", "retired"), [("", " Retired 1 case: 345."), ("--no-replace", "")])
def test_a_correction_in_review_replaces_and_undo_takes_it_back(run, stored, option, retired):
    run("retain penguins.cbr year=1999 species=Knig")
    printed = run(f"solve penguins.cbr year=1999 --review {option}", input="c\nKing\n").stdout
    assert printed.endswith(f"Retained as case 346.{retired}\n")
    assert "only the latest" in run("undo penguins.cbr --change 1", status=1).stderr
    assert run("undo penguins.cbr").stdout.startswith("Undone. Retired case 346.")
    assert cbr.CaseBase.open(stored).ids()[344:] == [345]
    assert "no retain to undo" in run("undo penguins.cbr", status=1).stderr
    assert "--review" in run("solve penguins.cbr year=1999 --replace", status=1).stderr


def test_a_weight_is_set_and_shown_beside_an_attribute_of_that_name(run):
    run("init b --solution size")
    run("retain b weight=70.5 size=M")
    answer = json.loads(run("retain b weight=70.5 size=L --weight 3 --replace --json").stdout)
    assert (answer["id"], answer["retention"]["retired"]) == (2, [1])
    run("retain b weight=70.5 size=L")
    assert "Weight 3, 2 confirmations, support 6." in run("show b 2").stdout
    assert "from 0 to 1,000,000" in run("edit b 2 weight=1 --weight nan", status=1).stderr
    run("edit b 2 --weight 0")
    shown = run("show b 2").stdout
    assert "Weight 0, 2 confirmations" in shown and "weight = 70.5" in shown


def test_a_rejection_in_review_is_listed_counted_and_erased(run):
    assert (
        "on record" in run("solve penguins.cbr bill_length_mm=50 island=Dream --review", input="r\n").stdout
    )
    assert "species = Chinstrap" in run("rejections penguins.cbr").stdout
    assert "1 rejected answer" in run("stats penguins.cbr").stdout
    assert "rejection 2 does not exist" in run("rejections penguins.cbr --erase 2", status=1).stderr
    assert run("rejections penguins.cbr --erase 1").stdout == "Erased 1 rejection.\n"
    assert json.loads(run("rejections penguins.cbr --json").stdout) == {"total": 0, "rejections": []}


@pytest.mark.parametrize("command", ["solve", "retrieve"])
def test_a_typed_value_that_is_not_compared_gets_a_notice(run, tmp_path, command):
    (tmp_path / "cars.csv").write_text("year,price,seller\n2005,3000,ann\n2006,3500,bo\n2019,18000,ann\n")
    start = f"{command} cars.csv --solution price --ignore seller"
    assert run(f"{start} price=1000 year=2010").stderr.count("--where price=") == 1
    assert "--where seller=" in run(f"{start} seller=bo year=2010").stderr
    for ordinary in ("year=2010", "year=2006 price=3500 seller=bo", "--from cars.csv"):
        assert "--where" not in run(f"{start} {ordinary}").stderr


def test_list_and_remove_take_ids_and_history_and_list_shows_what_it_used(run):
    run("remove penguins.cbr --where id=12..14")
    header, _, *rows, _ = run(
        "list penguins.cbr --retired --where retired>2020-01-01 --sort=-id"
    ).stdout.splitlines()
    assert header.split()[:5] == ["id", "batch", "reason", "retired", "species"]
    assert [row.split()[0] for row in rows] == ["14", "13", "12"]


def test_solve_names_rivals_on_one_line_and_only_if_there_are_any(run):
    lines = run("solve penguins.cbr island=Dream").stdout.splitlines()
    assert lines[0].startswith("species = Chinstrap") and lines[1].startswith("Also possible: Adelie (45%)")
    assert "Also possible" not in run(f"solve {PENGUINS} --solution body_mass_g flipper_length_mm=233").stdout
    alternatives = json.loads(run("solve penguins.cbr island=Dream --json").stdout)["alternatives"]
    assert [each["solution"]["species"] for each in alternatives[:2]] == ["Chinstrap", "Adelie"]


def test_a_rival_shows_only_what_differs_and_needs_no_chance(penguins, capsys):
    answer = {"species": "King", "sex": "male"}
    alternatives = [(answer, None), (answer | {"species": "\x1b[2J"}, None)]
    views.show_proposal(penguins.schema, cbr.Proposal(problem={}, solution=answer, alternatives=alternatives))
    lines = capsys.readouterr().out.splitlines()
    assert lines[:2] == ["species = King, sex = male", r"Also possible: species = \x1b[2J"]


def test_solve_shows_each_matchs_share_of_the_vote_under_its_similarity(run, penguins):
    proposal = cbr.Reasoner(penguins).solve({"bill_length_mm": 43, "flipper_length_mm": 195})
    shares = dict(zip(proposal.evidence["voters"], proposal.evidence["shares"], strict=True))
    printed = run("solve penguins.cbr bill_length_mm=43 flipper_length_mm=195").stdout
    row = printed.split("\nsimilarity")[1].splitlines()[1]
    assert row.split() == ["share", "of", "vote", *(f"{shares[match.id]:.0%}" for match in proposal.matches)]
    assert "share of vote" not in run("retrieve penguins.cbr bill_length_mm=43").stdout


@pytest.mark.parametrize(("width", "parts"), [(120, [6]), (80, [3, 3]), (60, [2, 2, 2])])
def test_six_matches_are_split_evenly_to_fit_the_terminal(run, monkeypatch, width, parts):
    monkeypatch.setattr(output, "_width", lambda: width)
    printed = run("retrieve penguins.cbr bill_length_mm=43 flipper_length_mm=195 -k 6").stdout
    tables = [table.splitlines() for table in printed.split("\n\n")]
    assert [lines[0].count("case") for lines in tables] == parts
    assert all(len(lines) == 11 and max(map(len, lines)) <= width for lines in tables)  # no cell wraps


def test_a_problem_that_is_novel_for_one_value_is_not_called_far_from_the_cases(run):
    line = "solve penguins.cbr bill_length_mm=43 island=Dream year=3008 --weight year=0.001"
    printed = run(line).stdout
    assert json.loads(run(f"{line} --json").stdout)["matches"][0]["similarity"] > 0.99
    assert "novel" in printed and "in one of its values" in printed and "year = 3008" in printed


def test_only_a_k_that_is_given_narrows_the_vote(run, penguins):
    line = "solve penguins.cbr bill_length_mm=43 flipper_length_mm=195 --json"
    assert [json.loads(run(line + k).stdout)["evidence"]["votes"] for k in ("", " -k 5")] == [32, 5]
    report = json.loads(run("evaluate penguins.cbr --json").stdout)
    assert report["confidence"] == cbr.evaluate(penguins).confidence
    for command in ("solve", "evaluate"):
        assert "let only them vote" in " ".join(run(f"{command} --help").stdout.split())


def test_giving_folds_means_kfold(run, penguins):
    assert cbr.evaluate(penguins, folds=2, sample=10).method == "kfold"
    for option, method in (("", "loo"), ("--folds 2", "kfold")):
        assert (
            json.loads(run(f"evaluate penguins.cbr --sample 10 --json {option}").stdout)["method"] == method
        )
    assert "for the method kfold" in run("evaluate penguins.cbr --method loo --folds 2", status=1).stderr


def test_check_names_an_allowed_class_that_no_case_has(run, stored):
    with (stored / "model.toml").open("a") as model:
        model.write('\n[constraints.species]\nallowed = ["adelie", "Gento", "King"]\n')
    assert run("check penguins.cbr").stdout.splitlines() == [
        "2 findings.",
        "warning: constraints.species.allowed lists 'Gento', which no case has; did you mean 'Gentoo'?",
        "warning: constraints.species.allowed lists 'King', which no case has",
    ]


def test_tune_says_what_it_learns(run):
    assert "Learn weights, ranges and category tables." in run("tune --help").stdout
