"""Answers as a table: each problem's own columns, and what was found for it."""

from collections.abc import Iterable, Sequence
from typing import Any

from casebase.display import MOST_ROWS, html_table
from casebase.errors import counted
from casebase.schema.schema import Schema
from casebase.schema.values import caseless, jsonable
from cbr.matches import Match
from cbr.proposal import Proposal

Columns = dict[str, list[Any]]
_PREFIX = "cbr_"  # for a column whose name the input has


def proposal_columns(schema: Schema, proposals: Sequence[Proposal]) -> list[tuple[str, list[Any]]]:
    """The solutions of ``proposals``, how far to trust them, and their best cases."""
    columns: list[tuple[str, list[Any]]] = [
        (attribute.name, [(each.solution or {}).get(attribute.name) for each in proposals])
        for attribute in schema.solution
    ]
    columns.append(("confidence", [each.confidence for each in proposals]))
    for name in (attribute.name for attribute in schema.solution if attribute.numeric):
        intervals = [each.intervals.get(name, (None, None)) for each in proposals]
        columns.append((f"{name}_low", [low for low, _ in intervals]))
        columns.append((f"{name}_high", [high for _, high in intervals]))
    columns.append(("novel", [each.novel for each in proposals]))
    found = [[match for match in each.matches if match.similarity > 0] for each in proposals]
    columns.append(("best_similarity", [matches[0].similarity if matches else None for matches in found]))
    columns.append(("best_cases", [_listed(match.id for match in matches) for matches in found]))
    if key := schema.key:
        columns.append(("best_keys", [_listed(match.case[key.name] for match in each) for each in found]))
    return columns


def match_columns(schema: Schema, found: Sequence[Sequence[Match]], k: int) -> list[tuple[str, list[Any]]]:
    """For each of ``k`` ranks, the id, similarity, key and solution of the matches that were ``found``."""
    names = [attribute.name for attribute in schema if attribute.is_key or attribute.role == "solution"]
    columns: list[tuple[str, list[Any]]] = []
    for rank in range(k):
        matches = [each[rank] if rank < len(each) else None for each in found]
        columns.append((f"case_{rank + 1}", [match and match.id for match in matches]))
        columns.append((f"similarity_{rank + 1}", [match and match.similarity for match in matches]))
        columns += [
            (f"{name}_{rank + 1}", [match and match.case[name] for match in matches]) for name in names
        ]
    return columns


def beside(own: Columns, gained: list[tuple[str, list[Any]]]) -> Columns:
    """The input's ``own`` columns, and then the ``gained`` ones. None takes another's name."""
    table, taken = dict(own), set(map(caseless, own))
    for name, values in gained:
        while caseless(name) in taken:
            name = _PREFIX + name
        taken.add(caseless(name))
        table[name] = values
    return table


def _listed(values: Iterable[Any]) -> str | None:
    return "; ".join("?" if value is None else str(jsonable(value)) for value in values) or None


class Proposals(list[Proposal]):
    """A list of the ``proposals`` for a table of problems. It remembers their ``schema``, and their ``own`` columns."""

    def __init__(self, proposals: Iterable[Proposal], schema: Schema, own: Sequence[tuple[int, Any]]) -> None:
        super().__init__(proposals)
        self._solved, self._schema, self._own = self.copy(), schema, own

    def to_frame(self) -> Any:
        """A polars frame with a row for each problem, in the input's order, as ``cbr solve -o`` writes it.

        >>> import cbr
        >>> rows = [{"fever": 39.5, "illness": "flu"}, {"fever": 36.8, "illness": "none"}]
        >>> reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(rows, solution="illness"))
        >>> reasoner.solve_many([{"ward": "B", "fever": 39}]).to_frame().select("ward", "illness").rows()
        [('B', 'flu')]
        """
        from casebase.files.columnar import as_frame

        return as_frame(self._table(len(self._solved)))

    def _table(self, most: int) -> Columns:
        own: Columns = {}
        done = 0
        for rows, part in self._own:
            for name, values in part.values().items():
                own.setdefault(name, [None] * done).extend(values)
            done += rows
            for values in own.values():  # a part may lack a column of the others
                values.extend([None] * (done - len(values)))
            if done >= most:
                break
        own = {name: values[:most] for name, values in own.items()}
        return beside(own, proposal_columns(self._schema, self._solved[:most]))

    def __repr__(self) -> str:
        shown = [*map(repr, self[:5]), *([f"and {len(self) - 5:,} more"] if len(self) > 5 else [])]
        return "[" + ",\n ".join(shown) + "]"

    def _repr_html_(self) -> str:
        table = self._table(MOST_ROWS + 1)
        return html_table(table, zip(*table.values(), strict=True), counted(len(self._solved), "proposal"))
