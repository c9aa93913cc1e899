"""The rejections of a case base, by problem and in the columns' terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from casebase.columns.codec import Codec, Unseen
from casebase.columns.problems import Problems
from casebase.errors import InputError
from casebase.rejection import Rejection
from casebase.schema.schema import Schema
from casebase.schema.values import LONG
from casebase.store.notes import REJECTIONS, Notes

_Key = tuple[Any, ...]
_SOME_LONG_NUMBER = np.inf  # its cell may move as cases arrive, so a key cannot hold that


class Rejections:
    """Finds what was rejected for a problem. It is falsy while nothing was.

    Only `follow` changes it, which a mirror calls while nobody reads. It adds nothing to the vocabularies.

    Args:
        codec: That of the columns.
        schema: Their attributes.
    """

    def __init__(self, codec: Codec, schema: Schema) -> None:
        self._codec, self._schema = codec, schema
        self._notes = Notes()
        self._shifted: set[int] = set()
        self._by_problem: dict[_Key, dict[int, Rejection]] = {}
        self._keys: dict[int, _Key] = {}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def of(self, problems: Problems, row: int) -> list[tuple[np.ndarray, int]]:
        """Each solution that was rejected for the problem in one ``row`` of ``problems``, with how many times.

        A solution is cells in the order of `Schema.solution_positions`: NaN where it has no value, and negative
        for a class that no case has.
        """
        found: dict[_Key, tuple[np.ndarray, int]] = {}
        for rejection in self._about(problems, row):
            solution = [(a, rejection.solution.get(a.name)) for a in self._schema.solution]
            # Two rejections are of one answer if they differed only in an attribute that has gone since.
            same = tuple(attribute.compared(value) for attribute, value in solution)
            cells = [self._codec.cell(self._schema.position(a.name), value, {}) for a, value in solution]
            earlier = found[same][1] if same in found else 0
            found[same] = np.array(cells, float), earlier + rejection.count
        return list(found.values())

    def find(self, problem: Mapping[str, Any], solution: Mapping[str, Any]) -> Rejection | None:
        """The rejection of this very ``solution`` for this ``problem``, both parsed."""
        schema = self._schema
        for rejection in self._about(self._encoded(problem), 0):
            # Long numbers that no case has may share a cell.
            same_numbers = all(problem.get(name) == rejection.problem.get(name) for name in schema.numbers)
            if same_numbers and schema.same_answers(solution, rejection.solution):
                return rejection
        return None

    def follow(self, notes: Notes, schema: Schema) -> None:
        """Catch up with these ``notes``, and with any change of ``schema`` that the columns have followed."""
        shifted = set(self._codec.long_columns.shifted)
        if schema.problem_positions != self._schema.problem_positions or shifted != self._shifted:
            self._notes, self._by_problem, self._keys = Notes(), {}, {}  # every key is another now
        self._schema, self._shifted = schema, shifted
        for key, entry in notes.changes_since(self._notes).items():
            self._forget(key)
            if entry.table == REJECTIONS:
                self._learn(Rejection.from_document(key, entry.data))
        self._notes = notes

    def _learn(self, stored: Rejection) -> None:
        try:
            rejection = stored.parsed(self._schema)
        except InputError:
            return  # the model was edited, and such a problem or answer can no longer come up
        if any(rejection.solution.get(attribute.name) is not None for attribute in self._schema.solution):
            key = self._keys[rejection.id] = self._key(self._encoded(rejection.problem), 0)
            self._by_problem.setdefault(key, {})[rejection.id] = rejection

    def _forget(self, rejection_id: int) -> None:
        if rejection_id in self._keys:
            key = self._keys.pop(rejection_id)
            del self._by_problem[key][rejection_id]
            if not self._by_problem[key]:
                del self._by_problem[key]

    def _encoded(self, problem: Mapping[str, Any]) -> Problems:
        unseen: Unseen = {}
        return Problems(self._codec.rows_of_mappings([problem], unseen), unseen)

    def _about(self, problems: Problems, row: int) -> list[Rejection]:
        """The rejections whose problem is the one in this row, oldest first."""
        key = self._key(problems, row)
        found = [rejection for _, rejection in sorted(self._by_problem.get(key, {}).items())]
        if found and _SOME_LONG_NUMBER in key:
            places = zip(self._schema.problem_positions, key, strict=True)
            long = [position for position, part in places if part == _SOME_LONG_NUMBER]
            asked = problems.values[row, long]
            found = [each for each in found if (self._encoded(each.problem).values[0, long] == asked).all()]
        return found

    def _key(self, problems: Problems, row: int) -> _Key:
        """What equal problems share, whichever of their values the cases have."""
        cells, vocabularies = problems.values[row].tolist(), self._codec.vocabularies
        parts: list[Any] = []
        for position in self._schema.problem_positions:
            cell = cells[position]
            if cell != cell:
                parts.append(None)
            elif position not in vocabularies:
                parts.append(cell if abs(cell) < LONG else _SOME_LONG_NUMBER)
            elif cell >= 0:
                parts.append(vocabularies[position].keys[int(cell)])
            else:
                value = self._codec.value(position, cell, problems.unseen)
                parts.append(self._schema.attributes[position].kind.key(value))
        return tuple(parts)
