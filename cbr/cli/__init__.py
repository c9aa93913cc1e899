"""The ``cbr`` command. It only translates arguments and renders results.

Commands import the library when they run, so that ``--help`` and completion stay quick.
"""

import gc
import io
import sys
from typing import Any

import click

from casebase.errors import CbrError
from cbr.cli import asking, building, care, editing, learning, serving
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


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="covercbr")
def main() -> None:
    """Answer new problems from the most similar solved cases, with the reasons.

    BASE is a case-base folder. Commands that only read also take a data file, with --solution.

    \b
    Example:
      cbr solve examples/penguins.csv --solution species bill_length_mm=46 island=Dream
    """


for _module in (asking, building, care, editing, learning, serving):
    for _command in _module.COMMANDS:
        main.add_command(_command)
