"""The review pages on a server, where they take a curator's token."""

import socket
from contextlib import AbstractContextManager, nullcontext

from starlette.applications import Starlette

from oxagen_curator.server.access import curator_for
from oxagen_curator.server.state import Server
from oxagen_curator.ui.app import create_pages
from oxagen_curator.ui.gate import LOOPBACK_NAMES, Gate
from oxagen_steering.errors import Forbidden, Unauthenticated
from oxagen_steering.interface import Curator


def pages_for(server: Server) -> Starlette:
    def open_curator(token: str, address: str) -> AbstractContextManager[Curator]:
        if not token:
            raise Unauthenticated("Give a curator's token.")
        curator = curator_for(server, token, address=address)
        if (role := curator.identify_caller().role) != "curator":
            raise Forbidden(f"These pages take a curator token, and this is a {role} token.")
        return nullcontext(curator)

    named = server.settings.host_names.lower().replace(",", " ").split()
    return create_pages(Gate(open_curator, {*LOOPBACK_NAMES, socket.gethostname().lower(), *named}))
