from typing import Annotated

import typer

from oxagen_cli import terminal
from oxagen_cli.administration import DatabaseUrl, open_store


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")] = 8750,
    database: DatabaseUrl = None,
) -> None:
    """Serve every workspace in the store to a team, until stopped."""
    import ipaddress

    from oxagen_curator.server.running import address_of, listen, serve_until_stopped
    from oxagen_curator.server.state import Server

    if not host.strip():
        raise typer.BadParameter("it is empty. For every address, give 0.0.0.0.", param_hint="--host")
    with open_store(database) as context, listen(host, port) as listener:
        server = Server(context)
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            terminal.warn("This is plain HTTP. Put a proxy with TLS in front, or tokens cross the network readable.")
        serve_until_stopped(server, listener, ready=lambda: terminal.say(f"Serving at {address_of(listener)}"))
