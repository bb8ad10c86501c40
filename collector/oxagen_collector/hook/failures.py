"""The hook's latest failure, kept for `oxagen status`."""

import os

from oxagen_collector.hook import layout


def note_failure(home: str, message: str) -> None:
    try:
        with open(os.path.join(home, layout.FAILURE), "w", encoding="utf-8", errors="replace") as file:
            file.write(message)
    except OSError:
        return
