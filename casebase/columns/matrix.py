"""The cases as one matrix of numbers. Retrieval reads this, never the documents."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from casebase.arrays import with_room
from casebase.columns.changes import Feed
from casebase.columns.long_numbers import LONG, LongNumbers, Shifted
from casebase.columns.vocabulary import Ledger, Vocabulary
from casebase.files.table import Column, SourceTable
from casebase.schema.attributes import Schema
from casebase.store.cache import Arrays

Unseen = dict[int, list[Any]]


class Problems(NamedTuple):
    """Queries in the columns' terms. A value that no case has gets the code -1 - i, and is number i in ``unseen``."""

    values: np.ndarray
    unseen: Mapping[int, list[Any]] = {}

    def take(self, rows: Any) -> "Problems":
        return Problems(self.values[rows], self.unseen)


class Columns:
    """``values[id, position]`` is a number, a date in microseconds, a vocabulary code, or NaN for missing.

    One more column, ``confirmed``, holds when a person last confirmed the case. Two cells of a column are equal
    exactly when their values are; `long_numbers` keeps that true of whole numbers too long for a float.
    """

    def __init__(self, schema: Schema, saved: Arrays | None = None) -> None:
        self.schema = schema
        self.confirmed = len(schema)
        self.coded = np.array([not attribute.numeric for attribute in schema] + [False])
        self.values = saved["values"] if saved else np.full((1, len(schema) + 1), np.nan)
        self.feed = Feed(saved["fingerprints"] if saved else None)
        self.vocabularies = {
            position: Vocabulary(attribute, saved[f"vocabulary{position}"] if saved else None)
            for position, attribute in enumerate(schema)
            if not attribute.numeric
        }
        self.long_numbers = {
            position: LongNumbers(saved[f"long{position}"])
            for position in schema.numbers.values()
            if saved and f"long{position}" in saved
        }
        self.shifted = {
            position: Shifted(saved[f"shifted{position}"])
            for position in schema.numbers.values()
            if saved and f"shifted{position}" in saved
        }
        self.recodings = 0  # how often cases that did not change got other cells, which voids every index

    def state(self) -> Arrays:
        """The arrays to cache."""
        ledgers = {name: ledger.state() for name, ledger in self.ledgers().items()}
        return {"values": self.values, "fingerprints": self.feed.fingerprints, **ledgers}

    def ledgers(self) -> dict[str, Ledger]:
        """Everything that says what a cell stands for, by name."""
        ledgers: dict[str, Ledger] = {f"vocabulary{p}": v for p, v in self.vocabularies.items()}
        ledgers |= {f"long{position}": numbers for position, numbers in self.long_numbers.items()}
        return ledgers | {f"shifted{position}": numbers for position, numbers in self.shifted.items()}

    @property
    def count(self) -> int:
        """The number of cases."""
        return self.feed.size

    def ids(self) -> np.ndarray:
        return np.flatnonzero(self.feed.fingerprints)

    def counts(self, position: int) -> np.ndarray:
        """How many current cases have each code of a column's vocabulary."""
        codes = self.values[self.ids(), position]
        return np.bincount(
            codes[~np.isnan(codes)].astype(np.int64), minlength=len(self.vocabularies[position])
        )

    def put(self, ids: np.ndarray, table: SourceTable, confirmed: Any = np.nan) -> None:
        """Set the values of these cases. The feed then tells the indexes."""
        self._set(ids, self._encode(table, None), confirmed)

    def put_each(self, ids: np.ndarray, cases: Sequence[Mapping[str, Any]], confirmed: Any) -> None:
        """`put` for a few cases."""
        unusual = {
            name
            for case in cases
            for name, value in case.items()
            if type(value) in (int, float) and not -LONG < value < LONG
        }
        for name, position in self.schema.numbers.items():
            if name in unusual or position in self.shifted:
                self._prepare_for(position, [case[name] for case in cases])
        self._set(ids, self._encode_each(cases, None), confirmed)

    def _set(self, ids: np.ndarray, rows: np.ndarray, confirmed: Any) -> None:
        self.values = with_room(self.values, int(ids.max(initial=0)) + 1, np.nan)
        rows[:, self.confirmed] = confirmed
        self.values[ids] = rows

    def subset(self, ids: np.ndarray) -> "Columns":
        """A view in which only these cases exist, for evaluation."""
        view = copy.copy(self)
        view.feed = Feed()
        view.feed.publish(ids, self.feed.fingerprints[ids])
        return view

    def problems(self, ids: np.ndarray) -> Problems:
        """Stored cases as queries."""
        return Problems(self.values[ids])

    def encode(self, table: SourceTable) -> Problems:
        unseen: Unseen = {}
        return Problems(self._encode(table, unseen), unseen)

    def encode_one(self, parsed: Mapping[str, Any]) -> Problems:
        return self.encode_each([parsed])

    def encode_each(self, problems: Sequence[Mapping[str, Any]]) -> Problems:
        """For a few parsed problems; a table is quicker for many."""
        unseen: Unseen = {}
        return Problems(self._encode_each(problems, unseen), unseen)

    def decode(self, problems: Problems, positions: list[int]) -> list[Mapping[str, Any]]:
        """The values that each problem gives for these attributes."""
        names = self.schema.names
        return [
            {names[p]: self.value(p, row[p], problems.unseen) for p in positions if row[p] == row[p]}
            for row in problems.values.tolist()
        ]

    def number(self, position: int, value: Any, unseen: Unseen | None) -> float:
        """A parsed value as a cell of the matrix. Without ``unseen``, a new value joins the vocabulary."""
        if value is None:
            return np.nan
        attribute = self.schema.attributes[position]
        if position in self.shifted:
            return self.shifted[position].cell(value)
        if position in self.long_numbers and LongNumbers.takes(value):
            return self.long_numbers[position].cell(value)
        kind = attribute.kind
        if attribute.numeric:
            return kind.to_number(value)
        key, vocabulary = kind.key(value), self.vocabularies[position]
        if unseen is None:
            return vocabulary.add(key, value)
        code = vocabulary.codes.get(key)
        if code is None:
            unseen.setdefault(position, []).append(value)
            return -len(unseen[position])
        return code

    def value(self, position: int, number: float, unseen: Mapping[int, list[Any]] | None = None) -> Any:
        """The inverse of `number`."""
        if number != number:
            return None
        if position in self.vocabularies:
            return (
                unseen[position][-1 - int(number)]
                if unseen and number < 0
                else self.vocabularies[position].value(number)
            )
        if position in self.shifted:
            return self.shifted[position].number(number)
        if abs(number) >= LONG and position in self.long_numbers:
            return self.long_numbers[position].number(float(number))
        return self.schema.attributes[position].kind.from_number(number)

    def sort_keys(self, position: int, cells: np.ndarray) -> np.ndarray:
        """Numbers that sort as the values of these cells do. NaN stays NaN."""
        if position not in self.vocabularies and position not in self.long_numbers:
            return cells
        known = ~np.isnan(cells)
        distinct, places = np.unique(cells[known], return_inverse=True)
        if position in self.vocabularies:
            keys = [self.vocabularies[position].sort_key(code) for code in distinct.tolist()]
        else:
            keys = [self.value(position, cell) for cell in distinct.tolist()]
        ranks = np.full(len(cells), np.nan)
        ranks[known] = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[places]
        return ranks

    def _prepare_for(self, position: int, numbers: list[Any]) -> None:
        """Give exact cells to the long ones among these numbers, which are about to be stored."""
        given = [number for number in numbers if number is not None]
        if given and position not in self.shifted and self._may_shift(position, given[0]):
            self.shifted[position] = Shifted.around(given[0])
        if position in self.shifted and not all(map(self.shifted[position].holds, given)):
            self._unshift(position)
        if position not in self.shifted:
            # Taken in order of size, neighbouring numbers get neighbouring cells.
            for number in sorted(filter(LongNumbers.takes, given), key=abs):
                if position not in self.long_numbers:
                    self.long_numbers[position] = LongNumbers()
                self.long_numbers[position].add(number)

    def _may_shift(self, position: int, first: float) -> bool:
        """Only a column with no value yet, and not a solution, whose size matters to its adaptation."""
        if not LongNumbers.takes(first) or position in self.long_numbers:
            return False
        is_solution = self.schema.attributes[position].role == "solution"
        return not is_solution and bool(np.isnan(self.values[:, position]).all())

    def _unshift(self, position: int) -> None:
        numbers = [self.value(position, cell) for cell in self.values[:, position].tolist()]
        del self.shifted[position]
        self.long_numbers[position] = LongNumbers()
        self._prepare_for(position, numbers)
        self.values[:, position] = [self.number(position, number, None) for number in numbers]
        self.recodings += 1

    def _encode_each(self, problems: Sequence[Mapping[str, Any]], unseen: Unseen | None) -> np.ndarray:
        rows = [[np.nan] * (self.confirmed + 1) for _ in problems]
        numbers = self.schema.numbers
        if self.shifted:
            numbers = {name: position for name, position in numbers.items() if position not in self.shifted}
        for row, parsed in zip(rows, problems, strict=True):
            for name, value in parsed.items():
                if name in numbers and value is not None and -LONG < value < LONG:
                    row[numbers[name]] = value
                else:
                    position = self.schema.position(name)
                    row[position] = self.number(position, value, unseen)
        return np.array(rows, float)

    def _encode(self, table: SourceTable, unseen: Unseen | None) -> np.ndarray:
        rows = np.full((table.rows, self.confirmed + 1), np.nan)
        cells = [(self.schema.position(column.attribute.name), column) for column in table.columns]
        numbers = [(position, self._numbers(position, column, unseen)) for position, column in cells]
        for start in range(0, table.rows, 4096):  # a stretch of rows that stays in the processor's cache
            for position, values in numbers:
                rows[start : start + 4096, position] = values[start : start + 4096]
        return rows

    def _numbers(self, position: int, column: Column, unseen: Unseen | None) -> np.ndarray:
        levels, places = column.levels, column.values
        if levels is None:
            may_differ = unseen is None or position in self.long_numbers
            if position not in self.shifted and not (may_differ and LongNumbers.takes(places).any()):
                return places
            distinct, places = np.unique(places, return_inverse=True)
            levels = [None if number != number else number for number in distinct.tolist()]
        if unseen is None and column.attribute.is_number:
            self._prepare_for(position, levels)
        return np.array([self.number(position, level, unseen) for level in levels], float)[places]
