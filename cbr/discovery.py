"""New-class discovery: gather the novel problems into groups, so that a person can name each."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from attrs import frozen

from casebase.base import CaseBase
from casebase.errors import InputError
from casebase.keywords import checks_keywords
from cbr.options import BatchKeywords
from cbr.proposal import Proposal
from cbr.reasoner import Reasoner
from retrievers.space import Space

_LINKS = 3


@frozen
class Group:
    """Novel problems that are close to each other. ``rows`` count from 0 in the source, beside ``proposals``."""

    rows: list[int]
    proposals: list[Proposal]
    _reasoner: Reasoner

    def label(self, solution: Mapping[str, Any]) -> list[int | None]:
        """Retain all of the group's problems with this ``solution``, as one change."""
        reasoner = self._reasoner
        with reasoner.cases.transaction():
            return [reasoner.retain(reasoner.revise(proposal, solution)) for proposal in self.proposals]


@checks_keywords
def discover(
    reasoner: Reasoner, problems: Any, k: int | None = None, **options: Unpack[BatchKeywords]
) -> list[Group]:
    """The groups among those ``problems`` that the ``reasoner`` finds novel, largest first.

    ``k`` and ``options`` are as for `Reasoner.retrieve_many`.
    """
    from scipy.sparse import coo_array, csgraph

    if not reasoner.cases.schema.problem:
        raise InputError("nothing is novel to a case base that has no attributes yet")
    novel = [
        (row, p) for row, p in enumerate(reasoner.iter_solve(problems, k, **options)) if p.novel and p.problem
    ]
    if not novel:
        return []
    # In a copy that also holds the novel problems, two are linked if one is among the other's nearest.
    both: CaseBase = reasoner.cases.fork()
    ids = np.array(both.add_many([proposal.problem for _, proposal in novel]))
    near = Space(both.columns(), reasoner.assembly.configuration.similarity).neighbours(ids, _LINKS).ids
    rows, places = (near >= ids[0]).nonzero()
    links = coo_array((np.ones(len(rows)), (rows, near[rows, places] - ids[0])), shape=(len(ids),) * 2)
    members: dict[int, list[tuple[int, Proposal]]] = {}
    for group, item in zip(
        csgraph.connected_components(links, directed=False)[1].tolist(), novel, strict=True
    ):
        members.setdefault(group, []).append(item)
    groups = [
        Group([row for row, _ in items], [proposal for _, proposal in items], reasoner)
        for items in members.values()
    ]
    return sorted(groups, key=lambda group: -len(group.rows))
