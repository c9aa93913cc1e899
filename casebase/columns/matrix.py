"""The cases as one matrix of numbers. Retrieval reads this, never the documents."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from casebase.arrays import with_room
from casebase.columns.changes import Feed
from casebase.columns.codec import Codec, Unseen
from casebase.columns.long_numbers import LongNumbers
from casebase.columns.problems import Problems
from casebase.columns.rejections import Rejections
from casebase.columns.vocabulary import Ledger
from casebase.files.table import Column, SourceTable
from casebase.later import Backlog
from casebase.schema.schema import Schema
from casebase.schema.values import LONG
from casebase.store.cache import Arrays, Cache

__all__ = ["Columns", "Problems"]
_TOLERATED = 1000  # values that no case holds, beyond one for each case


class Columns:
    """A row of cells for each case, and a column for each attribute. `Codec` says what a cell stands for.

    Two cells of a column are equal exactly when their values are.

    Args:
        schema: The attributes, in the order of the columns.
        saved: An earlier `state` to start from. Otherwise there are no cases.

    Attributes:
        values: ``values[id, position]`` is a cell. It has spare rows, and a removed case's row stays; see `ids`.
        confirmed: The position of one more column, which holds when a person last confirmed the case.
        support: ``support[id]`` is the case's weight times its observations: 1 for an ordinary case.
        accepted: ``accepted[id]`` is whether the case is only a proposal that people have accepted.
        coded: For each column, whether its cells are codes of a vocabulary.
        vocabularies: Those of the coded columns, by position.
        long_columns: The columns that have whole numbers too long for a float.
        rejections: The answers that were rejected, by problem. It is falsy if there are none.
        backlog: Work that reads rows of `values`. It is done before a row that was in use is overwritten.
        feed: Tells indexes which cases there are, and which have changed.
        cache: Where what is built on these columns may be kept for the next process, if anywhere.
        are_committed: False while they show a transaction, of which nothing should be cached.
        shelf: Where to keep what is too costly to work out twice, even in memory.
    """

    def __init__(self, schema: Schema, saved: Arrays | None = None) -> None:
        self.schema = schema
        self.values = saved["values"] if saved else np.full((1, len(schema) + 1), np.nan)
        self.confirmed = len(schema)
        self.support = saved["support"] if saved else np.ones(1)
        self.accepted = saved["accepted"] if saved else np.zeros(1, bool)
        self.coded = np.array([not attribute.numeric for attribute in schema] + [False])
        self.feed = Feed(saved["fingerprints"] if saved else None)
        self._codec = Codec(schema, saved)
        self.vocabularies, self.long_columns = self._codec.vocabularies, self._codec.long_columns
        self.backlog = Backlog()
        self.cache: Cache | None = None
        self.are_committed, self.shelf = True, Cache()
        self.rejections = Rejections(self._codec, schema)

    def state(self) -> Arrays:
        """The arrays to cache."""
        ledgers = {name: ledger.state() for name, ledger in self.ledgers().items()}
        by_id = {"values": self.values, "support": self.support, "accepted": self.accepted}
        respelled = [position for position, each in self.vocabularies.items() if each.is_respelled]
        return {
            **by_id,
            "fingerprints": self.feed.fingerprints,
            "respelled": np.array(respelled, int),
            "sizes": np.array(
                [len(self.vocabularies.get(position, ())) for position in range(len(self.schema))]
            ),
            **ledgers,
        }

    def ledgers(self) -> dict[str, Ledger]:
        """Everything that says what a cell stands for, by name."""
        return self._codec.ledgers()

    def marks(self) -> Arrays:
        """Identifies what each cell stands for now, for a cache that holds cells."""
        return {name: np.array(ledger.mark()) for name, ledger in self.ledgers().items()}

    def has_marks(self, marks: Arrays) -> bool:
        """Whether each cell still stands for what it did when `marks` gave these ``marks``."""
        ledgers = self.ledgers()
        return all(list(ledgers[name].mark(int(mark[0]))) == mark.tolist() for name, mark in marks.items())

    @property
    def recodings(self) -> int:
        """How often cases that did not change got other cells, which voids every index."""
        return self.long_columns.recodings

    @property
    def is_cluttered(self) -> bool:
        """Whether most values of some vocabulary are held by no case."""
        return max(map(len, self.vocabularies.values()), default=0) > 2 * self.count + _TOLERATED

    # The cases

    @property
    def count(self) -> int:
        """The number of cases."""
        return self.feed.size

    def ids(self) -> np.ndarray:
        """The rows of `values` that are current cases, in order."""
        return np.flatnonzero(self.feed.fingerprints)

    def counts(self, position: int) -> np.ndarray:
        """How many current cases have each code of the vocabulary at ``position``."""
        codes = self.values[self.ids(), position]
        return np.bincount(
            codes[~np.isnan(codes)].astype(np.int64), minlength=len(self.vocabularies[position])
        )

    def stated(self, ids: np.ndarray) -> np.ndarray:
        """For each of ``ids``, whether a person gave its solution, rather than accepted it."""
        return (self.values[ids, self.confirmed] > 0) & ~self.accepted[ids]

    def subset(self, ids: np.ndarray) -> Columns:
        """A view in which only the cases with these ``ids`` exist, for evaluation."""
        view = copy.copy(self)
        view.feed = Feed()
        view.feed.publish(ids, self.feed.fingerprints[ids])
        return view

    def put(self, ids: np.ndarray, table: SourceTable, confirmed: Any = np.nan) -> None:
        """Set the rows ``ids`` to those of ``table``. The caller then publishes the change on the feed.

        ``confirmed`` has each case's time of confirmation, as a cell.
        """
        for column in table.columns:
            if column.attribute.is_number:
                position = self.schema.position(column.attribute.name)
                may_be_long = column.levels is not None or LongNumbers.takes(column.values).any()
                if may_be_long or position in self.long_columns.shifted:
                    self._admit(position, column.factors().levels)
        self._set(ids, self._codec.rows_of_table(table, None), confirmed)

    def put_each(self, ids: np.ndarray, cases: Sequence[Mapping[str, Any]], confirmed: Any) -> None:
        """`put` for a few ``cases``, which are not worth a table. ``ids`` and ``confirmed`` are as there."""
        long_names = {
            name
            for case in cases
            for name, value in case.items()
            if type(value) in (int, float) and not -LONG < value < LONG
        }
        shifted = self.long_columns.shifted
        for name, position in self.schema.numbers.items():
            if name in long_names or position in shifted:
                self._admit(position, [case[name] for case in cases])
        self._set(ids, self._codec.rows_of_mappings(cases, None), confirmed)

    def _admit(self, position: int, numbers: list[Any]) -> None:
        self.backlog.finish()  # long numbers may give every case another cell
        self.long_columns.admit(position, numbers, self.values[:, position])

    def _set(self, ids: np.ndarray, rows: np.ndarray, confirmed: Any) -> None:
        if self.backlog and not np.isnan(self.values[ids[ids < len(self.values)]]).all():
            self.backlog.finish()
        length = int(ids.max(initial=0)) + 1
        self.values = with_room(self.values, length, np.nan)
        self.support = with_room(self.support, length, 1)
        self.accepted = with_room(self.accepted, length)
        self.support[ids], self.accepted[ids] = 1, False
        rows[:, self.confirmed] = confirmed
        self.values[ids] = rows

    # Queries

    def problems(self, ids: np.ndarray) -> Problems:
        """The stored cases with these ``ids``, as queries."""
        return Problems(self.values[ids])

    def encode(self, table: SourceTable) -> Problems:
        """The rows of a ``table`` as queries."""
        unseen: Unseen = {}
        return Problems(self._codec.rows_of_table(table, unseen), unseen)

    def encode_one(self, parsed: Mapping[str, Any]) -> Problems:
        """One problem, ``parsed`` by `Schema.parse`, as a batch of one query."""
        return self.encode_each([parsed])

    def encode_each(self, problems: Sequence[Mapping[str, Any]]) -> Problems:
        """A few parsed ``problems`` as queries. For many, `encode` is quicker."""
        unseen: Unseen = {}
        return Problems(self._codec.rows_of_mappings(problems, unseen), unseen)

    def decode(self, problems: Problems, positions: list[int]) -> list[Mapping[str, Any]]:
        """The values that each of ``problems`` gives for the attributes at these ``positions``, by name."""
        names, value = self.schema.names, self._codec.value
        return [
            {names[p]: value(p, row[p], problems.unseen) for p in positions if row[p] == row[p]}  # not NaN
            for row in problems.values.tolist()
        ]

    # Single cells

    def number(self, position: int, value: Any, unseen: Unseen | None) -> float:
        """The cell for a parsed ``value`` of the attribute at ``position``.

        A new value is noted in ``unseen``. With None there, it joins the vocabulary.
        """
        return self._codec.cell(position, value, unseen)

    def value(self, position: int, number: float, unseen: Mapping[int, list[Any]] | None = None) -> Any:
        """The value that a cell, ``number``, stands for at ``position``. ``unseen`` is as in `Problems`."""
        return self._codec.value(position, number, unseen)

    def numbers(self, position: int, cells: np.ndarray) -> list[Any]:
        """`value` for many ``cells`` of the number or date at ``position``."""
        attribute, long = self.schema.attributes[position], self.long_columns
        if attribute.is_number and position not in long.shifted and position not in long.spaced:
            return Column(attribute, cells).tolist()
        return [self.value(position, cell) for cell in cells.tolist()]

    def sort_keys(self, position: int, cells: np.ndarray) -> np.ndarray:
        """Numbers that sort as the values of these ``cells`` at ``position`` do. NaN stays NaN."""
        return self._codec.sort_keys(position, cells)
