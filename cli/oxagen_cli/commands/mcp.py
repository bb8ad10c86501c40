from typing import Annotated

import typer

from oxagen_cli.version import installed_version
from oxagen_cli.wiring import connect_curator
from oxagen_steering.home import locate_home


def mcp(
    harness: Annotated[str, typer.Option(metavar="NAME", help="The client's name in the log of servings.")] = "mcp",
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also serve the records meant for this subagent.")
    ] = None,
) -> None:
    """Serve merged records to an MCP client on stdio.

    The client starts this itself; `oxagen init` registers it. Its tools read records and save waiting memories.
    """
    from oxagen_collector.mcp.server import build_server

    build_server(locate_home(), harness, agent, installed_version(), connect_curator).run("stdio")
