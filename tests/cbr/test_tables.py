"""Answers as a table, in a file, a frame or a notebook; and reasoners that travel to other processes."""

import csv
import json
import multiprocessing
import pickle
import shlex
from datetime import date

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

import cbr
from casebase.files.read import read_table
from cbr import batches
from cbr.cli import main
from tests.cbr.serving import client_for
from tests.shared_data import PENGUINS

ASKED = 'ring,bill_length_mm,island,note\n007,46.5,Dream,=1+1\n008,38,,-2.50\n009,,,"a, b"\n'
PROBLEMS = [{"bill_length_mm": 46.5, "island": "Dream"}, {"bill_length_mm": 38}]


@pytest.fixture
def run(stored, monkeypatch):
    monkeypatch.chdir(stored.parent)
    (stored.parent / "ask.csv").write_text(ASKED)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, prog_name="cbr")
        assert result.exit_code == status, result.output
        return result.output

    return invoke


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "json", "jsonl", "parquet", "xlsx"])
def test_each_row_keeps_its_columns_and_gains_its_answer(run, penguins, suffix, monkeypatch):
    monkeypatch.setattr(batches, "_OBJECT_MATCHES", 10)
    assert "Wrote 3 rows" in run(f"solve penguins.cbr --from ask.csv -o out.{suffix}")
    rows = read_table(f"out.{suffix}", types={"best_cases": "category", "note": "category"}).records()
    assert [row["ring"] for row in rows] == ["007", "008", "009"] and rows[0]["note"] == "=1+1"
    for row, proposal in zip(rows, map(cbr.Reasoner(penguins).solve, PROBLEMS), strict=False):
        assert (row["species"], row["novel"]) == (proposal.solution["species"], proposal.novel)
        assert row["confidence"] == pytest.approx(proposal.confidence)
        assert row["best_cases"] == "; ".join(str(match.id) for match in proposal.matches)
    assert "species" not in rows[2]


def test_text_stays_text_in_a_spreadsheet(run, tmp_path):
    run("solve penguins.cbr --from ask.csv -o out.csv")
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["note"] == "'=1+1"


def test_retrieve_writes_columns_for_each_rank(run, penguins):
    run("retrieve penguins.cbr --from ask.csv -k 2 -o out.parquet")
    row, second = (
        pl.read_parquet("out.parquet").row(0, named=True),
        cbr.Reasoner(penguins).retrieve(PROBLEMS[0])[1],
    )
    assert (row["case_2"], row["similarity_2"], row["species_2"]) == (
        second.id,
        second.similarity,
        second.case["species"],
    )


def test_a_column_that_appears_late_is_kept(run, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_OBJECT_MATCHES", 5)
    rows = [{"year": 2008, "tag": 1}, {"year": 2009, "tag": "b", "late": 1.5}]
    (tmp_path / "ask.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        run(f"solve penguins.cbr --from ask.jsonl -o {name}")
        assert read(name).select("tag", pl.col("late").cast(float, strict=False)).rows() == [
            ("1", None),
            ("b", 1.5),
        ]


@pytest.mark.parametrize(
    ("asked", "out", "message"),
    [
        ("iland,year\nDream,2008\n", "out.csv", "did you mean 'island'"),
        ("Bill Length,year\n40,2008\n", "out.csv", "did you mean 'bill_length_mm'"),
        ("colour\nred\n", "out.csv", "unknown attribute 'colour'"),
        ("year,n\n" + "2008,1\n" * 30 + "soon,1\n", "out.csv", "line 32, column year"),
        (ASKED, "out.yaml", "unknown format"),
        (ASKED, "ask.csv", "already exists"),
        (ASKED, "nowhere/out.csv", "cannot write"),
    ],
    ids=range(7),
)
def test_a_mistake_leaves_no_file(run, tmp_path, asked, out, message, monkeypatch):
    monkeypatch.setattr(batches, "_OBJECT_MATCHES", 50)
    (tmp_path / "ask.csv").write_text(asked)
    assert message in run(f"solve penguins.cbr --from ask.csv -o {out}", 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ask.csv", "penguins.cbr"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_numbers_has_intervals_and_keeps_the_known_solution(kind, monkeypatch):
    monkeypatch.setattr(batches, "_OBJECT_MATCHES", 10)
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="body_mass_g"))
    given = {
        "flipper_length_mm": [180, 200, 220],
        "body_mass_g": ["?", "4000", None],
        "seen": [date(2024, 1, 2)] * 3,
    }
    proposals = reasoner.solve_many(kind(given))
    frame = proposals.to_frame()
    assert frame.select(*given).to_dict(as_series=False) == given
    assert frame["cbr_body_mass_g"].to_list() == [each.solution["body_mass_g"] for each in proposals]
    assert frame.select("body_mass_g_low", "body_mass_g_high").rows() == [
        p.intervals["body_mass_g"] for p in proposals
    ]
    assert pickle.loads(pickle.dumps(proposals)).to_frame().equals(frame)


def test_matches_and_batches_are_frames_too(penguins):
    reasoner = cbr.Reasoner(penguins)
    matches, batch = reasoner.retrieve(PROBLEMS[1], k=2), reasoner.retrieve_many(PROBLEMS, k=2)
    assert matches.to_frame().select("case", "island").rows() == [(m.id, m.case["island"]) for m in matches]
    assert batch.to_frame().rows()[2:] == [(1, rank, m.id, m.similarity) for rank, m in enumerate(matches, 1)]


def test_reprs_are_short_and_notebook_tables_escape_text():
    rows = [{"n": n, "x": n / 2, "y": "<script>"} for n in (1, 2, 3)]
    cases = cbr.CaseBase.in_memory(rows, solution="y", key="n")
    reasoner = cbr.Reasoner(cases)
    proposal = reasoner.solve({"x": 1})
    assert repr(proposal).startswith("Proposal({'y': '<script>'}, confidence=") and len(repr(proposal)) < 100
    assert repr(reasoner) == "Reasoner(CaseBase(in memory, 3 cases), 'cover')"
    assert "accuracy 100.0%" in repr(cbr.evaluate(cases))
    many, matches = reasoner.solve_many(rows * 20), reasoner.retrieve({"x": 1})
    for each in (
        proposal,
        many,
        matches,
        matches[0],
        cbr.evaluate(cases),
        cases.sync([rows[0] | {"y": "b"}]),
    ):
        assert "&lt;script&gt;" in each._repr_html_() and "<script>" not in each._repr_html_()
    assert many._repr_html_().count("<tr>") == 32 and repr(many).endswith("and 55 more]")


def solve_and_teach(reasoner):
    reasoner.retain({"bill_length_mm": 90, "species": "Emperor"})
    return reasoner.solve(PROBLEMS[0]).solution


def test_a_pickled_folder_is_shared_with_a_worker(stored):
    reasoner = cbr.Reasoner(cbr.CaseBase.open(stored))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(solve_and_teach, [reasoner]) == {"species": "Chinstrap"}
    assert reasoner.cases[345]["species"] == "Emperor"


def test_a_pickled_base_in_memory_is_a_whole_copy(penguins):
    reasoner = cbr.Reasoner(penguins, weights={"island": 3}, k=7)
    penguins.remove(1), penguins.remove(344, purge=True)
    proposal = reasoner.solve(PROBLEMS[0])
    cases, copy = pickle.loads(pickle.dumps((penguins, reasoner)))
    assert copy.cases is cases and copy.solve(PROBLEMS[0]) == proposal
    assert cases.remove(2) == cases.restore() and cases.restore() == [1] and cases.add({"year": 2010}) == 345
    assert len(penguins) == 342


def test_a_feed_from_the_command_line(run, tmp_path):
    (tmp_path / "mon.csv").write_text("ticket,size,team\n101,1.5,hw\n102,9,id\n")
    (tmp_path / "tue.csv").write_text("ticket,size,team\n101,2,hw\n102,9,id\n103,5,net\n")
    run("init desk.cbr mon.csv --solution team --key ticket")
    assert "--key ticket" in run("import desk.cbr tue.csv", 1)
    run("edit desk.cbr ticket=102 team=net")
    assert "Preview: 1 added, 1 changed, 0 unchanged, 0 retired, 1 kept" in run(
        "import desk.cbr tue.csv --key ticket --preview"
    )
    assert "that makes 3 cases" in run("import desk.cbr tue.csv --key ticket")
    assert "Case 3:" in run("show desk.cbr ticket=103") and "ticket=103" in run("show desk.cbr 103", 1)
    run("retain desk.cbr size=4 smoke=yes team=fire --new-columns")
    run("solve desk.cbr --from tue.csv -o out.json")
    assert json.loads((tmp_path / "out.json").read_text())[2]["best_keys"].startswith("103; ")
    assert "Retired 1 case" in run("remove desk.cbr ticket=101")


def test_keys_and_new_columns_over_http(tmp_path):
    cbr.CaseBase.create(
        tmp_path, [{"ticket": "A/1", "size": 1.5, "team": "hw"}], solution="team", key="ticket"
    ).close()
    client, case = client_for(tmp_path), {"ticket": "A/2", "smoke": True, "team": "fire"}
    assert client.post("/api/cases", json=case).status_code == 422
    assert client.post("/api/cases", json=case | {"_cbr": {"new_columns": True}}).status_code == 201
    assert client.get("/api/keys/A/2").json()["id"] == 2 and client.get("/api/keys/B").status_code == 404


def test_a_worksheet_gets_dates_and_telephone_numbers_as_they_were(run, tmp_path):
    (tmp_path / "ask.csv").write_text("year,seen,phone\n2008,2024-03-01,+49 176 123\n")
    run("solve penguins.cbr --from ask.csv -o out.xlsx")
    sheet = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1][:3] == [2008, date(2024, 3, 1), "+49 176 123"]


def test_a_named_index_and_a_misfit_that_is_not_compared_pass_through():
    reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(PENGUINS, solution="species", ignore="year"))
    asked = pd.DataFrame({"island": ["Dream"], "year": ["soon"]}, pd.Index(["A7"], name="ring"))
    assert reasoner.solve_many(asked).to_frame().row(0)[:3] == ("A7", "Dream", "soon")
