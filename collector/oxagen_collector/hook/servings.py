"""The log of what was served. Each collection hands it to the curator; being served is never a use."""

import os
import time

from oxagen_collector.hook import layout
from oxagen_steering.recall.query import Hit


def log_servings(home: str, harness: str, run: str, moment: str, hits: list[Hit]) -> None:
    """A line a record: seconds since 1970, harness, run, moment and lineage, with tabs between."""
    rows = ((str(int(time.time())), harness, run, moment, hit.lineage) for hit in hits)
    text = "".join("\t".join(field.replace("\t", " ").replace("\n", " ") for field in row) + "\n" for row in rows)
    # One appending write, so that the lines of hooks that run at once do not mix.
    descriptor = os.open(os.path.join(home, layout.SERVINGS), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, text.encode(errors="replace"))
    finally:
        os.close(descriptor)
