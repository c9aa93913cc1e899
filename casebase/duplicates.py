"""Pass a retired duplicate's support to the case that stays, and back again when it is restored."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from attrs import evolve

from casebase.case import MAX_COUNT, History
from casebase.schema.attributes import HISTORY_KEY
from casebase.store.contents import Contents
from casebase.store.documents import CASES, GONE, Changes, Entry

_PASSED_ON = ("copies", "merged_into", "merged_as")  # the fields of a history that this module sets


class Duplicate(str):
    """Why a case should go, in words. ``keeper`` is the case that stands for it.

    `CaseBase.remove` finds these among the values of a mapping by id.
    """

    keeper: int

    @classmethod
    def of(cls, keeper: int, text: str) -> Duplicate:
        """The reason ``text``, for a duplicate of the case ``keeper``."""
        reason = cls(text)
        reason.keeper = keeper
        return reason


class _Histories(dict[int, History]):
    """The histories of some cases, read when first asked for, to be changed and written together."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def __missing__(self, case_id: int) -> History:
        return History.from_json(orjson.loads(self._contents.data_of(case_id)).get(HISTORY_KEY, {}))

    def add_copies(self, case_id: int, observations: float) -> None:
        total = round(self[case_id].copies + observations, 12)  # so that giving all back leaves 0
        self[case_id] = evolve(self[case_id], copies=min(max(total, 0), MAX_COUNT))

    def changes(self) -> Changes:
        changes = {}
        for case_id, history in self.items():
            table, data = self._contents.entry(case_id)
            document = orjson.loads(data)
            stored = {k: v for k, v in document.pop(HISTORY_KEY, {}).items() if k not in _PASSED_ON}
            stored |= history.to_json()
            changes[case_id] = Entry.of(table, document | {HISTORY_KEY: stored} if stored else document)
        return changes


def handed_over(contents: Contents, leaving: Mapping[int, Any]) -> Changes:
    """The changes by which keepers take over the support of those of ``leaving`` that have a `Duplicate`."""
    keepers = {case_id: why.keeper for case_id, why in leaving.items() if isinstance(why, Duplicate)}
    histories = _Histories(contents)
    for case_id, keeper in keepers.items():
        while keeper in keepers:  # the keeper of an exact duplicate may itself go as a near one
            keeper = keepers[keeper]
        if contents.table_of(keeper) == CASES:
            copy, weight = histories[case_id], histories[keeper].weight
            # In the keeper's own terms, so that its support grows by just the copy's.
            observations = min(copy.support / weight, MAX_COUNT) if weight else copy.observations
            histories.add_copies(keeper, observations)
            histories[case_id] = evolve(copy, merged_into=keeper, merged_as=observations)
    return histories.changes()


def taken_back(contents: Contents, returning: Iterable[int]) -> Changes:
    """The changes by which retired duplicates, those with the ids ``returning``, get their support back."""
    histories = _Histories(contents)
    for case_id in returning:
        keeper, observations = histories[case_id].merged_into, histories[case_id].merged_as
        histories[case_id] = evolve(histories[case_id], merged_into=None, merged_as=0)
        passed = {case_id}
        # A keeper that has since been retired as a duplicate has passed them on, with its own.
        while keeper and keeper not in passed and contents.table_of(keeper) != GONE:
            passed.add(keeper)
            held = histories[keeper]
            passed_on = held.merged_as * min(observations / held.observations, 1)
            histories[keeper] = evolve(held, merged_as=held.merged_as - passed_on)
            histories.add_copies(keeper, -observations)
            keeper, observations = held.merged_into, passed_on
    return histories.changes()
