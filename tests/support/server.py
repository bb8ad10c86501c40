"""The real server on loopback, in a thread of the test's process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from oxagen_curator.server.app import create_app


@contextmanager
def serving(context):
    """Yields the URL. The socket is listening before the server starts, so no request has to wait and retry."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(context), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
