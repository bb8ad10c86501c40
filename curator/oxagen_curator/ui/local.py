"""The pages for one person, on loopback, behind a link that only they were shown."""

import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import uvicorn

from oxagen_curator.ui.app import create_pages
from oxagen_curator.ui.gate import LOOPBACK_NAMES, Gate, same_secret
from oxagen_steering.errors import Unauthenticated, Unavailable
from oxagen_steering.interface import Curator


class LocalPages:
    def __init__(self, curator: Curator, port: int, after_change: Callable[[], None] = lambda: None) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise Unavailable(
                f"Port {port} cannot be used: {error.strerror}.", "Choose another with --port."
            ) from error
        self._curator = curator
        self._key, self._secret = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/?key={self._key}"
        # Cookies are shared between ports, so each instance names its own.
        gate = Gate(self._open_curator, LOOPBACK_NAMES, f"oxagen-{port}", self._redeem, after_change)
        self.server = uvicorn.Server(uvicorn.Config(create_pages(gate), log_level="warning", access_log=False))

    def run(self) -> None:
        with self._listener:
            self.server.run([self._listener])

    def _redeem(self, key: str) -> str | None:
        return self._secret if same_secret(key, self._key) else None

    def _open_curator(self, secret: str, _address: str) -> AbstractContextManager[Curator]:
        if not same_secret(secret, self._secret):
            raise Unauthenticated("Open the link that `oxagen ui` printed.")
        return nullcontext(self._curator)
