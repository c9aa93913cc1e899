"""The ranking of the matches, by class and by judgements."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import ndcg_score

import cbr
from cbr.cli import main

SIZES = [1.0, 2.1, 3.3, 4.6, 6.0, 7.5, 9.1, 10.8]
ROWS = [
    {"name": f"n{i}", "size": size, "kind": kind}
    for i, (size, kind) in enumerate(zip(SIZES, "aababbca", strict=True))
]


@pytest.fixture
def reasoner():
    return cbr.Reasoner(cbr.CaseBase.in_memory(ROWS, solution="kind", ignore="name"), k=3)


def test_ranking_by_class_equals_scikit_learns(reasoner):
    kinds, others = np.array([row["kind"] for row in ROWS]), ~np.eye(8, dtype=bool)
    relevant = (kinds[:, None] == kinds)[others].reshape(8, 7)
    nearness = -np.abs(np.subtract.outer(SIZES, SIZES))[others].reshape(8, 7)
    found = np.take_along_axis(relevant, np.argsort(-nearness)[:, :3], axis=1)
    ranking = cbr.evaluate(reasoner).ranking
    assert ranking.k == 3 and ranking.hit_rate == found.any(axis=1).mean()
    assert ranking.mrr == pytest.approx(np.mean([row.any() / (row.argmax() + 1) for row in found]))
    assert ranking.ndcg == pytest.approx(ndcg_score(relevant, nearness, k=3))


def test_graded_judgements_name_cases_by_id_or_by_an_ignored_attribute(reasoner):
    graded = [(2.0, 1, 2), (2.0, 8, 3), (2.0, 2, 0), (9.0, 1, 1)]
    by_id = [{"size": size, "case": case, "relevance": grade} for size, case, grade in graded]
    by_name = [{"Size": size, "name": f"N{case - 1}", "Relevance": grade} for size, case, grade in graded]
    report = cbr.evaluate(reasoner, judgements=by_id)
    assert report.ranking == cbr.evaluate(reasoner, judgements=by_name).ranking
    assert (report.tested, report.ranking.hit_rate, report.ranking.mrr) == (2, 0.5, 0.25)
    expected = ndcg_score([[2, 0, 0, 0, 0, 0, 0, 3]], [-np.abs(np.array(SIZES) - 2)], k=3)
    assert report.ranking.ndcg == pytest.approx(expected / 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"size": 2}], "need a column that names a case"),
        ([{"size": 2, "case": 99}], "row 1 of the judgements names no case: case is 99"),
        ([{"size": 2, "case": "n1"}], "give it that attribute's name"),
        ([{"size": 2, "case": 1}, {"case": 2}], "row 2 gives none"),
        ([{"size": 2, "case": 1, "relevance": -1}], "relevance of 0 or more"),
        ([{"size": 2, "case": 1, "relevance": 0}], "no judgement has a relevance above 0"),
        ([{"size": 2, "case": 1, "relevence": 2}], "relevance"),
    ],
)
def test_bad_judgements_are_named(reasoner, rows, message):
    with pytest.raises(cbr.InputError, match=message):
        cbr.evaluate(reasoner, judgements=rows)


def test_one_problem_may_be_typed_in_several_ways_and_graded_with_a_decimal_comma(tmp_path):
    cases = cbr.CaseBase.in_memory(
        [{"text": "the printer jams on every page"}, {"text": "the wifi is down in the hall"}]
    )
    (tmp_path / "judged.csv").write_text("text;case;relevance\nPrinter  jam?;1;1,5\nprinter jam;2;0,5\n")
    report = cbr.evaluate(cases, judgements=tmp_path / "judged.csv")
    assert (report.tested, report.ranking.ndcg) == (1, 1)


def test_pure_search_is_measured_from_the_command_line(tmp_path):
    cbr.CaseBase.create(tmp_path / "base", ROWS, ignore=["name", "kind"]).close()
    (tmp_path / "judged.csv").write_text("size,case,relevance\n2,2,yes\n9,8,no\n9,1,1\n")
    arguments = ["evaluate", str(tmp_path / "base"), "--judgements", str(tmp_path / "judged.csv"), "-k", "2"]
    assert "hit rate 50.0%, MRR 0.500" in CliRunner().invoke(main, arguments).stdout
    assert json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["ranking"]["ndcg"] == 0.5
