"""Answer a whole source a partition at a time, here or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any, TypeVar

import numpy as np

from casebase.columns.matrix import Problems
from casebase.files.table import SourceTable
from casebase.progress import report_progress
from cbr.assembly import Assembly
from cbr.matches import Batch, Matches
from cbr.options import Options
from cbr.proposal import Proposal
from cbr.request import request_for_table
from cbr.retrieve import retrieve
from retrievers.queries import Hits, joined

T = TypeVar("T")
# Matches in one partition, which bounds its working memory: as arrays, and as objects or on a cluster.
_ARRAY_MATCHES, _OBJECT_MATCHES = 250_000, 20_000


class Partitioned:
    """The problems of one ``source``, to be answered by an ``assembly``. `Reasoner.retrieve_many` has the rest."""

    def __init__(
        self,
        assembly: Assembly,
        source: Any,
        k: int | None = None,
        client: Any = None,
        read: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._assembly, self._source, self._client, self._read = assembly, source, client, read or {}
        self._options = Options(k, **options).lasting()

    def batch(self) -> Batch:
        """All the matches, as arrays."""
        hits = joined(list(self._partitions(_hits, _OBJECT_MATCHES if self._client else _ARRAY_MATCHES)))
        return Batch(hits.ids, hits.similarities)

    def matches(self) -> Iterator[Matches]:
        """Each problem's matches, as they are found."""
        for part in self._partitions(_matches, _OBJECT_MATCHES):
            yield from part

    def proposals(self) -> Iterator[Proposal]:
        """Each problem's proposal, as it is made."""
        for part in self._partitions(_proposals, _OBJECT_MATCHES):
            yield from part

    def _partitions(self, work: Callable[[Assembly, SourceTable, Options], T], matches: int) -> Iterator[T]:
        from casebase.files.read import read_batches

        source, options = self._source, self._options
        with self._assembly.workspace() as workspace:
            schema, settings, columns = workspace.schema, workspace.settings, workspace.columns
            # Check before reading.
            settings.queries(columns, Problems(columns.values[:0]), options, None, False)
        tables = read_batches(source, schema, max(1, matches // settings.k_for(options)), **self._read)
        is_counted = isinstance(source, Sized) and not isinstance(source, str | os.PathLike)
        done, total = 0, len(source) if is_counted else 0
        tasks = ((work, table, options) for table in tables)
        for result, rows in run(self._assembly, _counted, tasks, self._client):
            done += rows
            report_progress("Answering", done, total)
            yield result


def run(
    assembly: Assembly, task: Callable[..., T], arguments: Iterable[tuple[Any, ...]], client: Any
) -> Iterator[T]:
    """``task(assembly, *each)`` for each of ``arguments``, in order: here, or on a Dask ``client``."""
    if client is None:
        return (task(assembly, *each) for each in arguments)
    from cbr.cluster import run_on

    return run_on(client, assembly, task, arguments)


def _counted(
    assembly: Assembly, work: Callable[..., T], table: SourceTable, options: Options
) -> tuple[T, int]:
    return work(assembly, table, options), table.rows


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
