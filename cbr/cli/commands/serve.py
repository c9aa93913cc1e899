"""``cbr serve``: start the HTTP server."""

import os
from pathlib import Path
from typing import Any

import click

from casebase.errors import require
from cbr.cli import options
from cbr.cli.opening import open_any, reasoner_on


@click.command()
@options.base
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port."
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token."
)
@click.option(
    "--token", envvar="CBR_TOKEN", show_envvar=True, help="Clients send it as: Authorization: Bearer TOKEN."
)
@click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="NAME",
    help="A further name that clients reach the server by. Needs a token.",
)
@click.option("--public-url", metavar="URL", help="The address that a proxy serves it at. Needs a token.")
@click.option("--read-only", is_flag=True, help="Refuse every change. A data file is always served so.")
@options.retriever
@options.roles
@options.reading
def serve(
    base: Path,
    token: str | None,
    read_only: bool,
    choices: dict[str, Any],
    roles: dict[str, Any],
    read: dict[str, Any],
    **address: Any,
) -> None:
    """Serve the HTTP API and the workbench.

    \b
    Example:
      cbr serve penguins.cbr --port 8000
    """
    require("fastapi", "serve")
    from cbr.server.run import serve as run

    if token is None:
        # Click takes an empty variable for an unset one, which would turn the protection off unnoticed.
        token = os.environ.get("CBR_TOKEN")
    run(
        reasoner_on(open_any(base, roles, read), choices),
        token=token,
        read_only=read_only or base.is_file(),
        **address,
    )
