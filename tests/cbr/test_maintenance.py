"""Each algorithm on cases along a line, where the answer can be worked out on paper."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.neighbors import NearestNeighbors

import cbr
from cbr.maintenance.plan import TASKS

# ids:            1   2   3   4     5    6    7
TWO_GROUPS = {"a": [0, 1, 3, 7], "b": [12, 18, 20.5]}


def along(groups):
    return cbr.CaseBase.in_memory([{"x": x, "y": y} for y, xs in groups.items() for x in xs], solution="y")


def removed(cases, task, method, **options):
    return sorted(cbr.maintain(cases, task, method, score=False, **options).removals)


def test_coverage_and_reachability():
    model = cbr.competence(along(TWO_GROUPS))
    # Case 4 at 7 meets 3 first, then the other class at 12. Case 5 at 12 meets the other class first.
    assert [model.reachability(i) for i in range(1, 8)] == [
        [2, 3, 4],
        [1, 3, 4],
        [2, 1, 4],
        [3],
        [],
        [7, 5],
        [6, 5],
    ]
    assert [model.coverage(i) for i in (3, 5)] == [[1, 2, 4], [6, 7]]
    assert model.relative_coverage()[2] == pytest.approx(3 / 4 + 1 / 2)


def test_exact_and_near_duplicates_need_the_same_solution():
    cases = along({"a": [0, 0, 0.5, 50], "b": [50, 100]})
    assert removed(cases, "dedupe", "exact") == [2]
    assert removed(cases, "dedupe", "near") == [2, 3]


def test_a_crowd_of_near_duplicates_leaves_one():
    reasoner = cbr.Reasoner(along({"a": [*np.linspace(0, 0.5, 100), 100]}), measures={"x": cbr.Linear(100)})
    assert removed(reasoner, "dedupe", "near") == list(range(2, 101))


def test_renn_repeats_until_nothing_is_outvoted():
    # The a at 9.6 and the b at 9 are each other's nearest and go first. That leaves the b at 8 next to an a.
    cases = along({"a": [0, 1, 6, 6.5, 9.6], "b": [8, 9, 30, 31]})
    assert removed(cases, "denoise", "renn", k=1, rounds=1) == [5, 7]
    assert removed(cases, "denoise", "renn", k=1) == [5, 6, 7]


def test_bbnr_removes_the_case_to_blame_and_keeps_those_it_misled():
    # The b at 5 misleads both neighbours and helps none. Once it is gone, they harm nobody.
    assert removed(along({"a": [4, 6.2], "b": [5, 20, 21]}), "denoise", "bbnr", k=1) == [3]


def test_cnn_keeps_what_the_kept_cases_get_wrong():
    # The first pass keeps 0 and 12. On the second, 7 is nearer to 12.
    assert removed(along(TWO_GROUPS), "condense", "cnn", k=1, shuffle=False) == [2, 3, 6, 7]


def test_the_footprint_starts_from_the_case_that_covers_most():
    # 12 has the greatest relative coverage, and 3 the greatest of its class. Those two solve all others.
    assert removed(along(TWO_GROUPS), "condense", "footprint", k=1) == [1, 2, 4, 6, 7]


def test_icf_drops_cases_that_more_reach_than_they_cover():
    # 12 is noise. Then all of a class reach each other, except that 10 sees only 3 before the other class.
    cases = along({"a": [0, 1, 3, 10], "b": [18, 20.5]})
    assert removed(cases, "condense", "icf", k=1) == [1, 2]


def test_crr_keeps_the_cases_that_cover_least():
    # Coverage: 1 {2}, 2 {1, 3}, 3 {4}, 6 {7}, 7 {6}. 4 and 5 cover none and stay; 1 takes out 2, and 6 takes out 7.
    assert removed(along(TWO_GROUPS), "condense", "crr", k=1) == [2, 7]


def test_boundary_keeps_the_cases_that_face_the_other_class():
    assert removed(along({"a": [0, 1, 2, 3], "b": [10, 11, 12, 13]}), "condense", "boundary", k=1) == [
        1,
        2,
        3,
        6,
        7,
        8,
    ]


def test_renn_agrees_with_editing_by_scikit_learns_neighbours():
    x, y = make_classification(
        600, 4, n_redundant=0, weights=[0.7], flip_y=0.05, class_sep=1.5, random_state=0
    )
    scaled, kept, rounds = x / np.ptp(x, axis=0), np.arange(600), 0
    while True:
        neighbours = NearestNeighbors(n_neighbors=3).fit(scaled[kept]).kneighbors(return_distance=False)
        agrees = (y[kept][neighbours] == y[kept, None]).all(axis=1)
        if agrees.all():
            break
        kept, rounds = kept[agrees], rounds + 1
    cases = cbr.CaseBase.in_memory(
        [dict(zip("abcdy", [*row, label], strict=True)) for row, label in zip(x, y, strict=True)],
        solution="y",
    )
    ours = removed(cbr.Reasoner(cases, aggregation="euclidean"), "denoise", "renn", k=3, unanimous=True)
    assert ours == sorted(set(range(1, 601)) - set(kept + 1)) and rounds > 1


@pytest.mark.parametrize(("task", "method"), [(task, method) for task in TASKS for method in TASKS[task]])
def test_a_preview_changes_nothing_and_one_restore_undoes_a_run(penguins, task, method):
    rare = penguins.add(dict(penguins[1]) | {"species": "Rare"})
    penguins.add(penguins[2])
    before = list(penguins)
    plan = cbr.maintain(penguins, task, method)
    assert plan.removals and plan.after.accuracy > 0.85 and list(penguins) == before
    assert (
        plan.apply() == list(plan.removals) and rare in penguins and len(penguins) == 346 - len(plan.removals)
    )
    penguins.restore()
    assert list(penguins) == before


def test_a_stale_plan_is_refused(penguins):
    plan = cbr.maintain(penguins, "condense", score=False)
    penguins.remove(next(case_id for case_id in penguins.ids() if case_id not in plan.removals))
    with pytest.raises(cbr.StoreError, match="preview again"):
        plan.apply()


def test_numeric_solutions_agree_within_a_tolerance():
    cases = cbr.CaseBase.in_memory(
        [{"x": x / 2, "y": 500.5 if x == 9 else 100.5 + x} for x in range(20)], solution="y"
    )
    assert removed(cases, "denoise", "renn", tolerance=10) == [10]
    assert not removed(cases, "denoise", "renn", tolerance=1000)


def test_check_reports_duplicates_conflicts_outliers_and_unsolved_cases(penguins):
    assert cbr.check(penguins) == []
    penguins.add_many(
        [dict(penguins[1]), dict(penguins[2]) | {"species": "Gentoo"}, {"body_mass_g": 375_000}]
    )
    found = {finding.kind: finding.ids for finding in cbr.check(penguins)}
    assert found == {"duplicate": (345,), "conflict": (2, 346), "outlier": (347,), "unsolved": (347,)}


def test_pages_sort_with_missing_values_last(penguins):
    assert [
        case["body_mass_g"] for case in cbr.page(penguins, sort="-body_mass_g", limit=2, offset=1).cases
    ] == [6050, 6000]
    found = cbr.page(penguins, "island=Torgersen", sort="sex", limit=100)
    assert [case["sex"] for case in found.cases] == ["female"] * 24 + ["male"] * 23 + [None] * 5


def test_stats_and_a_cases_profile(penguins):
    reasoner = cbr.Reasoner(penguins)
    reasoner.retain({"year": 2020, "species": "King"})
    stats = cbr.stats(reasoner)
    assert stats["classes"]["species"] == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68, "King": 1}
    assert stats["attributes"]["sex"]["missing"] == 12 and list(stats["growth"].values()) == [344, 1]
    assert cbr.profile(reasoner, 12).solves == cbr.competence(penguins).coverage(12)
