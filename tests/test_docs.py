"""The docs' samples and the examples run, and say what the product does."""

import re
import runpy
import shlex
import shutil

import pytest
from click.testing import CliRunner

import cbr
from casebase.schema.types import TYPES
from cbr.cli import main
from retrievers.registry import RETRIEVERS
from tests.shared_data import ROOT, data_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLE = re.compile(r"```(python|console|toml)\n(.*?)```", re.DOTALL)


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SAMPLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_samples_run(page, in_a_clone):
    names = {}
    for language, code in SAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            assert cbr.check(cbr.CaseBase.in_memory(model=cbr.Model(code))) == []
        else:
            for line in code.splitlines():
                assert run(line.removeprefix("$ cbr "))


def test_the_readme_shows_real_output_and_ci_runs_its_test_command(in_a_clone):
    readme = PAGES[0].read_text("utf-8")
    solving, testing = re.search(r"```sh\n(.*)\n(.*)\n", readme).groups()
    shown, printed = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1], run(solving.split("bin/cbr ")[1])
    # What is learned differs in its last digits from one linear algebra library to another.
    number = re.compile(r"\d+(?:\.\d+)?")
    assert number.sub("0", printed).split() == number.sub("0", shown).split()
    assert [*map(float, number.findall(printed))] == pytest.approx(
        [*map(float, number.findall(shown))], abs=1
    )
    assert testing in (ROOT / ".ci" / "run").read_text()


def test_links_lead_somewhere_and_every_page_is_listed():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
        assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text("utf-8")


def test_the_command_reference_is_current_and_every_command_has_an_example():
    generated = runpy.run_path(ROOT / "docs" / "make_commands.py")["page"]()
    assert generated.split() == (ROOT / "docs" / "commands.md").read_text("utf-8").split(), (
        "run: python docs/make_commands.py"
    )
    assert all("Example:" in section for section in generated.split("\n## ")[1:])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("diagnosis", "sr: {'diagnosis': 'benign'}"),
        ("estimate", "for flipper_length_mm"),
        ("guided_diagnosis", "It is the filter"),
        ("help_desk", "Next time: Switched the VPN client to TCP, which held"),
        ("learning", "The next one: {'species': 'Gentoo'}"),
        ("own_strategy", "median Gentoo"),
        ("own_type", "clear the cache"),
    ],
)
def test_the_examples_run(name, expected, capsys, monkeypatch):
    for registry in (RETRIEVERS, TYPES):
        monkeypatch.setattr(registry, "entries", dict(registry.entries))
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "data", "problem", "attribute", "check"),
    [
        (
            "used_cars",
            "cbrkit_cars.csv",
            {"manufacturer": "volkswagen group"},
            "manufacturer",
            {"audi", "porsche", "seat", "skoda"},
        ),
        (
            "travel",
            "travel.csv",
            {"season": "January", "price": 400},
            "season",
            {"December", "January", "February"},
        ),
        (
            "banking",
            "banking77.csv.gz",
            {"text": "when will my new card be delivered"},
            "category",
            {"card_arrival", "card_delivery_estimate"},
        ),
    ],
)
def test_the_example_models_run_from_the_file_alone(model, data, problem, attribute, check):
    cases = cbr.CaseBase.in_memory(data_file(data), model=ROOT / "examples" / "models" / f"{model}.toml")
    assert cbr.Reasoner(cases).solve(problem).matches[0].case[attribute] in check
