"""The ``cbr`` command. It only translates arguments and renders results.

Commands import the library when they run, so that ``--help`` and completion stay quick.
"""

import gc
import io
import sys
from typing import Any

import click

from casebase.errors import CbrError
from cbr.cli.commands.accept_older import accept_older
from cbr.cli.commands.ask import ask
from cbr.cli.commands.attribute import attribute
from cbr.cli.commands.backup import backup
from cbr.cli.commands.check import check
from cbr.cli.commands.compact import compact
from cbr.cli.commands.discover import discover
from cbr.cli.commands.edit import edit
from cbr.cli.commands.evaluate import evaluate
from cbr.cli.commands.explain import explain
from cbr.cli.commands.export import export
from cbr.cli.commands.import_ import import_
from cbr.cli.commands.init import init
from cbr.cli.commands.list_ import list_
from cbr.cli.commands.maintain import maintain
from cbr.cli.commands.merge import merge
from cbr.cli.commands.plot import plot
from cbr.cli.commands.rejections import rejections
from cbr.cli.commands.remove import remove
from cbr.cli.commands.restore import restore
from cbr.cli.commands.retain import retain
from cbr.cli.commands.retrieve import retrieve
from cbr.cli.commands.serve import serve
from cbr.cli.commands.show import show
from cbr.cli.commands.solve import solve
from cbr.cli.commands.stats import stats
from cbr.cli.commands.tune import tune
from cbr.cli.commands.undo import undo
from cbr.cli.output import plain, terminal_feedback


class _Main(click.Group):
    def invoke(self, context: click.Context) -> Any:
        # Imports and batches make millions of objects with no cycles; looking for some often is a waste.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with terminal_feedback():
                return super().invoke(context)
        except CbrError as error:
            raise click.ClickException(plain(str(error))) from error


_COMMANDS = [
    accept_older,
    ask,
    attribute,
    backup,
    check,
    compact,
    discover,
    edit,
    evaluate,
    explain,
    export,
    import_,
    init,
    list_,
    maintain,
    merge,
    plot,
    rejections,
    remove,
    restore,
    retain,
    retrieve,
    serve,
    show,
    solve,
    stats,
    tune,
    undo,
]


@click.group(
    cls=_Main,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="covercbr")
def main() -> None:
    """Answer new problems from the most similar solved cases, with the reasons.

    BASE is a case-base folder. Commands that only read also take a data file, with --solution.

    \b
    Example:
      cbr solve examples/penguins.csv --solution species bill_length_mm=46 island=Dream
    """
