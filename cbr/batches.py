"""Answer a whole source a partition at a time, here or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from casebase.columns.matrix import Problems
from casebase.errors import InputError
from casebase.exporting import require_a_free_file
from casebase.files.options import ReadOptions
from casebase.files.table import SourceTable
from casebase.progress import notices, report_progress
from casebase.schema.schema import Schema
from cbr.assembly import Assembly
from cbr.matches import Batch, Matches
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import request_for_table
from cbr.retrieve import retrieve
from cbr.tables import Columns, Proposals, beside, match_columns, proposal_columns
from retrievers.queries import Hits, joined

if TYPE_CHECKING:
    from casebase.files.own_columns import OwnColumns

# Matches in one partition, which bounds its working memory: as arrays, and as objects or on a cluster.
_ARRAY_MATCHES, _OBJECT_MATCHES = 250_000, 20_000
_MOST_RANKS = 1000  # in a table


class _Origin(NamedTuple):
    """Where a partition lies in a stretch of so many ``rows`` that was read at once."""

    own: OwnColumns
    rows: int
    start: int
    stop: int


class Partitioned:
    """The problems of one ``source``, to be answered by an ``assembly``. `Reasoner.retrieve_many` has the rest.

    If it is ``strict``, every column must be an attribute.
    """

    def __init__(
        self,
        assembly: Assembly,
        source: Any,
        k: int | None = None,
        client: Any = None,
        read: Mapping[str, Any] | None = None,
        strict: bool = False,
        **options: Any,
    ) -> None:
        self._assembly, self._source, self._client, self._read = assembly, source, client, read or {}
        self._options, self._strict = Options(k, **options).lasting(), strict

    def batch(self) -> Batch:
        """All the matches, as arrays."""
        parts = self._partitions(_hits, _OBJECT_MATCHES if self._client else _ARRAY_MATCHES)
        hits = joined([part for part, _ in parts])
        return Batch(hits.ids, hits.similarities)

    def matches(self) -> Iterator[Matches]:
        """Each problem's matches, as they are found."""
        for part, _ in self._partitions(_matches, _OBJECT_MATCHES):
            yield from part

    def proposals(self) -> Iterator[Proposal]:
        """Each problem's proposal, as it is made."""
        for part, _ in self._partitions(_proposals, _OBJECT_MATCHES):
            yield from part

    def all_proposals(self) -> Proposals:
        """Every proposal, in a list that can be a table."""
        proposals: list[Proposal] = []
        own = []
        for part, origin in self._partitions(_proposals, _OBJECT_MATCHES):
            proposals += part
            if origin.start == 0:
                own.append((origin.rows, origin.own.detached()))
        return Proposals(proposals, self._assembly.cases.schema, own)

    def write(self, path: Path, solving: bool, force: bool) -> int:
        """Write each row to ``path`` with its proposal if it is ``solving``, or else its matches. Returns how many.

        Only with ``force`` does it replace a file.
        """
        from casebase.files.columnar import write_parts

        require_a_free_file(path, self._assembly.cases.path, force)
        if not solving and self._assembly.configuration.settings.k_for(self._options) > _MOST_RANKS:
            raise InputError(
                f"a table has columns for at most {_MOST_RANKS:,} matches; give a smaller k", "k"
            )
        return write_parts(path, self._tables(_proposal_columns if solving else _match_columns))

    def _tables(self, work: Callable[..., list[tuple[str, list[Any]]]]) -> Iterator[Columns]:
        own: Columns = {}
        for gained, origin in self._partitions(work, _OBJECT_MATCHES):
            own = own if origin.start else origin.own.values()
            rows = slice(origin.start, origin.stop)
            yield beside({name: values[rows] for name, values in own.items()}, gained)

    def _partitions[T](
        self, work: Callable[[Assembly, SourceTable, Options], T], matches: int
    ) -> Iterator[tuple[T, _Origin]]:
        source, options = self._source, self._options
        with self._assembly.workspace() as workspace:
            schema, settings, columns = workspace.schema, workspace.settings, workspace.columns
            # Check before reading.
            settings.queries(columns, Problems(columns.values[:0]), options, None, False)
        origins: deque[_Origin] = deque()  # of the partitions that are under way

        def tasks() -> Iterator[tuple[SourceTable, Options]]:
            for table, origin in self._read_in_parts(schema, max(1, matches // settings.k_for(options))):
                origins.append(origin)
                yield table, options

        is_counted = isinstance(source, Sized) and not isinstance(source, str | os.PathLike)
        done, total = 0, len(source) if is_counted else 0
        for result in run(self._assembly, work, tasks(), self._client):
            origin = origins.popleft()
            done += origin.stop - origin.start
            report_progress("Answering", done, total)
            yield result, origin

    def _read_in_parts(self, schema: Schema, size: int) -> Iterator[tuple[SourceTable, _Origin]]:
        from casebase.files.problems import read_problems

        told: set[str] = set()
        for table, own in read_problems(self._source, schema, size, ReadOptions(**self._read)):
            if unknown := [name for name in own.unknown if name not in told]:
                if self._strict:
                    schema.position(unknown[0])
                told.update(unknown)
                notices.warning(
                    f"Not compared, since the model has no such attribute: {', '.join(unknown[:20])}."
                )
            if table.rows <= size:
                yield table, _Origin(own, table.rows, 0, table.rows)
                continue
            for start in range(0, table.rows, size):
                stop = min(start + size, table.rows)
                yield table.take(slice(start, stop)), _Origin(own, table.rows, start, stop)


def run[T](
    assembly: Assembly, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]], client: Any
) -> Iterator[T]:
    """``task(assembly, *each)`` for each of ``arguments``, in order: here, or on a Dask ``client``."""
    if client is None:
        return (task(assembly, *each) for each in arguments)
    from cbr.cluster import run_on

    return run_on(client, assembly, task, arguments)


def _hits(assembly: Assembly, table: SourceTable, options: Options) -> Hits:
    with assembly.workspace() as workspace:
        ids, similarities, _, _ = retrieve(request_for_table(workspace, table, options, local=False)).hits
        lacking = workspace.settings.k_for(options) - ids.shape[1]
    if lacking > 0:  # there are fewer than k cases
        ids = np.pad(ids, ((0, 0), (0, lacking)))
        similarities = np.pad(similarities, ((0, 0), (0, lacking)), constant_values=np.nan)
    return Hits(ids, similarities)


def _matches(assembly: Assembly, table: SourceTable, options: Options) -> list[Matches]:
    with assembly.workspace() as workspace:
        request = request_for_table(workspace, table, options, local=True)
        return retrieve(request).remembered(request.problems())


def _proposals(assembly: Assembly, table: SourceTable, options: Options) -> list[Proposal]:
    with assembly.workspace() as workspace:
        return assembly.solved(request_for_table(workspace, table, options, local=True))


def _proposal_columns(
    assembly: Assembly, table: SourceTable, options: Options
) -> list[tuple[str, list[Any]]]:
    return proposal_columns(assembly.cases.schema, _proposals(assembly, table, options))


def _match_columns(assembly: Assembly, table: SourceTable, options: Options) -> list[tuple[str, list[Any]]]:
    k = min(assembly.configuration.settings.k_for(options), max(len(assembly.cases), 1))
    return match_columns(assembly.cases.schema, _matches(assembly, table, options), k)
