"""When a shape of query has earned layouts of its own. Work is counted in groups opened, and never timed.

Layouts are built once the work wasted without them would have paid for them. So no run of queries costs much more
than twice the best choice in hindsight.
"""

from typing import NamedTuple

from retrievers.indexes.boxes.jobs import Job
from retrievers.indexes.boxes.shapes import Cut

# What these cost, in groups opened.
_BUILD, _BUILD_A_CASE = 20_000, 6
_A_FURTHER_LEG = 400

# A new route must do with this share of the work over its first queries. Otherwise the next try costs more.
_GAIN, _TRIAL_QUERIES, _BACK_OFF = 0.8, 32, 8


class Route(NamedTuple):
    """How the queries of one shape are searched for.

    Attributes:
        columns: The splintering ones. There is a leg for each, and one more.
        legs: For each leg the cut of its side layout, or None for the main one.
    """

    columns: tuple[int, ...]
    legs: list[Cut | None]

    @property
    def cuts(self) -> list[Cut]:
        """Those of the side layouts that it needs."""
        return [cut for cut in self.legs if cut is not None]


class Account:
    """The work of one shape. Threads may lose some of each other's counts, which only delays a decision.

    Attributes:
        route: Its own, if it has one.
        queries: How many it has asked of the main layout.
    """

    def __init__(self, markup: int = 1) -> None:
        self.route: Route | None = None
        self._markup = markup
        self.queries = self._opened = self._wasted = 0
        self._queries_on_trial = self._opened_on_trial = 0

    def afresh(self, *, after_a_failure: bool) -> Account:
        """A new account for the same shape. ``after_a_failure`` it takes longer to be due."""
        return Account(self._markup * _BACK_OFF if after_a_failure else self._markup)

    def charge(self, job: Job, opened: int) -> None:
        """Count a ``job`` that ``opened`` this many groups of the main layout."""
        self.queries += len(job.queries)
        self._opened += opened
        self._wasted += max(opened - least_work(job), 0)

    def is_due(self, cases: int, to_come: int) -> bool:
        """Whether it pays for a layout of this many ``cases``, if the queries ``to_come`` do as the earlier ones."""
        if not self.queries:
            return False
        return self._wasted * (1 + to_come / self.queries) >= price_of_a_layout(cases) * self._markup

    def fails_its_trial(self, job: Job, opened: int) -> bool:
        """Count a ``job`` that ``opened`` this many groups on the route. True if that has proved no better."""
        if self.route is None or self._queries_on_trial >= _TRIAL_QUERIES:
            return False
        self._queries_on_trial += len(job.queries)
        self._opened_on_trial += opened + _A_FURTHER_LEG * len(self.route.columns)
        saves_enough = self._opened_on_trial / self._queries_on_trial <= _GAIN * self._opened / self.queries
        return self._queries_on_trial >= _TRIAL_QUERIES and not saves_enough


def price_of_a_layout(cases: int) -> int:
    """What building one for this many ``cases`` costs."""
    return _BUILD + _BUILD_A_CASE * cases


def least_work(job: Job) -> int:
    """About how many groups a ``job`` opens on a layout that suits it perfectly."""
    return len(job.queries) * (4 + job.k // 8)
