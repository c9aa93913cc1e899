"""Two long-lived reasoners on one folder, against a dict and against a fresh reasoner, through every mishap."""

import copy
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import cbr
from tests.interrupts import interrupted

USER = 1234567890123456789
WORDS = st.sampled_from(["drip", "rust", "noise", "heat", "smoke"])
VALUES = st.fixed_dictionaries(
    {
        "x": st.integers(-5, 5),
        "user": st.integers(USER, USER + 3),
        "signs": st.frozensets(WORDS, min_size=1, max_size=3),
        "note": st.lists(WORDS, min_size=1, max_size=3).map(" ".join),
        "y": st.sampled_from(["a", "b", 'é\n"}']),
    }
)
MODEL = """
[attributes]
x = { type = "number" }
user = { type = "number", measure = "equal" }
signs = { type = "set" }
note = { type = "text" }
y = { type = "category", role = "solution" }
"""
PROBLEM = {"x": 1, "user": USER + 1, "signs": {"rust", "heat"}, "note": "rust and smoke"}
HANDLE = st.integers(0, 1)
# Whether an interrupted change landed can depend on timing, so what is drawn must not depend on the cases.
PICK = st.integers(0, 99)
POINT = st.none() | st.integers(1, 100) | st.integers(100, 700)  # None lets the call finish


def stored(cases):
    return {case.id: dict(case) for case in cases}, {case.id: dict(case) for case in cases.retired()}


def voting(cases):
    """The plain vote, since what the default learns is renewed only now and then."""
    return cbr.Reasoner(cases, reuse="vote")


def answers(reasoner):
    proposal = reasoner.solve(PROBLEM)
    return proposal.solution, proposal.matches, reasoner.retrieve({"note": "drip heat"}, k=1000)


class Mishaps(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.folder = self.root / "base"
        cbr.CaseBase.create(self.folder, model=cbr.Model(MODEL)).close()
        self.reasoners = [voting(cbr.CaseBase.open(self.folder)) for _ in range(2)]
        self.live, self.retired, self.highest = {}, {}, 0
        self.saved, self.tracebacks = [], []

    def teardown(self):
        shutil.rmtree(self.root)

    def attempt(self, call, point, live, retired):
        """Make a change. If it is interrupted it may be whole or absent."""
        interrupt = interrupted(call, point)
        self.tracebacks.append(interrupt)
        found = stored(cbr.CaseBase.open(self.folder))
        assert found == (live, retired) or (interrupt and found == (self.live, self.retired))
        self.live, self.retired = found
        self.highest = max([self.highest, *self.live])

    @rule(handle=HANDLE, rows=st.lists(VALUES, min_size=1, max_size=3), point=POINT, at_once=st.booleans())
    def add(self, handle, rows, point, at_once):
        reasoner = self.reasoners[handle]

        def one_by_one():
            with reasoner.cases.transaction():
                for row in rows:
                    reasoner.cases.add(row)
                reasoner.retrieve(PROBLEM)  # the indexes take in cases that may never be committed

        call = (lambda: reasoner.cases.add_many(rows)) if at_once else one_by_one
        self.attempt(call, point, self.live | dict(enumerate(rows, self.highest + 1)), self.retired)

    @rule(handle=HANDLE, pick=PICK, values=VALUES, point=POINT)
    def update(self, handle, pick, values, point):
        if not self.live:
            return
        cases, case_id = self.reasoners[handle].cases, sorted(self.live)[pick % len(self.live)]
        self.attempt(
            lambda: cases.update(case_id, values), point, self.live | {case_id: values}, self.retired
        )

    @rule(handle=HANDLE, pick=PICK, purge=st.booleans(), point=POINT)
    def remove(self, handle, pick, purge, point):
        if not self.live:
            return
        cases, live = self.reasoners[handle].cases, dict(self.live)
        case_id = sorted(live)[pick % len(live)]
        gone = live.pop(case_id)
        retired = self.retired if purge else self.retired | {case_id: gone}
        self.attempt(lambda: cases.remove(case_id, purge=purge), point, live, retired)

    @rule(handle=HANDLE, point=POINT)
    def restore(self, handle, point):
        if not self.retired:
            return
        cases, retired = self.reasoners[handle].cases, dict(self.retired)
        case_id, values = retired.popitem()
        self.attempt(lambda: cases.restore(case_id), point, self.live | {case_id: values}, retired)

    @rule(handle=HANDLE, point=POINT)
    def compact(self, handle, point):
        self.attempt(self.reasoners[handle].cases.compact, point, self.live, self.retired)

    @rule(handle=HANDLE, values=VALUES, point=st.integers(1, 1200))
    def interrupt_the_query_after_a_change(self, handle, values, point):
        self.add(1 - handle, [values], None, at_once=True)
        self.attempt(lambda: self.reasoners[handle].solve(PROBLEM), point, self.live, self.retired)

    @rule(handle=HANDLE, close=st.booleans(), drop_cache=st.booleans())
    def reopen(self, handle, close, drop_cache):
        if close:
            self.reasoners[handle].cases.close()
        if drop_cache:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        self.reasoners[handle] = voting(cbr.CaseBase.open(self.folder))

    @rule(as_backup=st.booleans())
    def save_a_copy(self, as_backup):
        target = self.root / f"copy{len(self.saved)}"
        if as_backup:
            self.reasoners[0].cases.backup(target)
        else:
            shutil.copytree(self.folder, target)
        self.saved.append((target, copy.deepcopy((self.live, self.retired, self.highest))))

    @precondition(lambda self: self.saved)
    @rule(data=st.data(), way=st.sampled_from(["cp", "cp -p", "mv"]))
    def swap_for_a_copy(self, data, way):
        """The state that is left is saved too, so that later swaps go to siblings as well as to ancestors."""
        source, state = data.draw(st.sampled_from(self.saved))
        self.save_a_copy(as_backup=False)
        if way == "mv":
            shutil.rmtree(self.folder)
        copier = shutil.copyfile if way == "cp" else shutil.copy2
        shutil.copytree(source, self.folder, copy_function=copier, dirs_exist_ok=True)
        self.live, self.retired, self.highest = copy.deepcopy(state)

    @rule(handle=HANDLE, x=st.integers(-5, 5), user=st.integers(USER, USER + 3))
    def query(self, handle, x, user):
        passing = {i: values for i, values in self.live.items() if values["user"] >= user}
        found = self.reasoners[handle].retrieve({"x": x}, k=1000, where={"user": cbr.Between(user)})
        assert {match.id: dict(match.case) for match in found} == passing
        if found and found[0].similarity > 0:
            assert found[0].id == min(passing, key=lambda i: (abs(passing[i]["x"] - x), i))

    @invariant()
    def a_long_lived_reasoner_equals_a_fresh_one(self):
        """Only one is asked, so that the other falls many steps behind."""
        fresh = voting(cbr.CaseBase.open(self.folder).fork(reread=True))
        assert stored(self.reasoners[0].cases) == stored(fresh.cases) == (self.live, self.retired)
        assert len(self.reasoners[0].cases) == len(self.live)
        assert answers(self.reasoners[0]) == answers(fresh)


TestMishaps = pytest.mark.filterwarnings("ignore::ResourceWarning")(Mishaps.TestCase)
TestMishaps.settings = settings(max_examples=30, stateful_step_count=30)
