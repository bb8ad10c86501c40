"""The real server on loopback, in a thread of the test's process. Its schedule does not run."""

import threading
from contextlib import contextmanager

from oxagen_curator.server.running import address_of, listen, web_server
from oxagen_curator.server.state import Server


@contextmanager
def serving(context):
    """Takes a `Context` or a `Server`, and yields the URL. The socket listens first, so no request has to retry."""
    web = web_server(context if isinstance(context, Server) else Server(context))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=web.run, args=([listener],))
        url = address_of(listener)
        thread.start()
        try:
            yield url
        finally:
            web.should_exit = True
            thread.join()
