"""The index of small tables of categories, against a scan."""

import numpy as np
import polars as pl
import pytest

import cbr
from retrievers.indexes.checklist import Checklist


def survey(rows, seed, answers="abcde", columns=11):
    cells = np.random.default_rng(seed).choice([*answers, ""], (rows, columns))
    return pl.DataFrame(cells).with_columns(pl.all().replace("", None))


@pytest.fixture
def uses(monkeypatch):
    """How often a checklist has been asked."""
    calls, candidates = [], Checklist.candidates
    monkeypatch.setattr(Checklist, "candidates", lambda *given: calls.append(1) or candidates(*given))
    return calls


def assert_as_a_scan(cases, problems, choices=(), **options):
    ours, scanned = (
        cbr.Reasoner(cases, name, **dict(choices)).retrieve_many(problems, **options)
        for name in ("cover", "scan")
    )
    assert (ours.ids == scanned.ids).all()
    assert np.array_equal(ours.similarities, scanned.similarities, equal_nan=True)


@pytest.mark.parametrize(
    "options", [{"k": 1}, {"k": 7}, {"k": 500}, {"min_similarity": 0.5}, {"min_similarity": 4 / 11}]
)
@pytest.mark.parametrize("columns", [1, 11, 64])
def test_it_gives_what_a_scan_does_with_blanks_and_unseen_values(uses, columns, options):
    cases = cbr.CaseBase.in_memory(survey(333, 0, columns=columns))
    assert_as_a_scan(cases, survey(120, 1, "abcdez", columns), **options)
    assert uses


def test_it_is_made_anew_after_a_change(uses):
    cases, problems = cbr.CaseBase.in_memory(survey(200, 0)), survey(120, 1, "abz")
    reasoner = cbr.Reasoner(cases)
    cases.remove(int(reasoner.retrieve_many(problems).ids[1, 0]))
    added = cases.add(problems.row(0, named=True))
    found = reasoner.retrieve_many(problems)
    assert found.ids[0, 0] == added and len(uses) == 2
    assert (found.ids == cbr.Reasoner(cases, "scan").retrieve_many(problems).ids).all()


def test_a_case_that_is_left_out_is_not_its_own_match(uses):
    cases = cbr.CaseBase.in_memory(survey(200, 0))
    with cbr.Reasoner(cases).workspace() as workspace:
        ids, space = workspace.columns.ids(), workspace.space
        together = space.neighbours(ids, 3).ids
        assert uses and (together[:20] == space.neighbours(ids[:20], 3).ids).all()
        assert not (together == ids[:, None]).any()


@pytest.mark.parametrize(
    ("choices", "options"),
    [
        ({}, {"weights": {"column_0": 3}}),
        ({}, {"where": "column_1=a"}),
        ({"aggregation": "euclidean"}, {}),
        ({"measures": {"column_0": "edit-distance"}}, {}),
    ],
)
def test_any_other_similarity_or_a_filter_goes_to_the_boxes(uses, choices, options):
    assert_as_a_scan(cbr.CaseBase.in_memory(survey(200, 0)), survey(120, 1), choices, **options)
    assert not uses
