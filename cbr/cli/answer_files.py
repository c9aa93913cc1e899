"""What ``solve`` and ``retrieve`` do with ``--output``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from casebase.errors import counted
from cbr.cli.output import done

if TYPE_CHECKING:
    from cbr.reasoner import Reasoner


def write_answers(
    reasoner: Reasoner,
    source: Path,
    output: Path,
    *,
    solving: bool,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write the rows of ``source`` to ``output`` with their proposals or their matches, and say how many."""
    from cbr.batches import Partitioned

    rows = Partitioned(reasoner.assembly, source, **options).write(output, solving, force)
    done(as_json, {"rows": rows}, f"Wrote {counted(rows, 'row')} to {output}.")
