"""How soon a change to a file calls for a pass."""

from oxagen_collector.service.stamps import file_stamp

# Long enough for a file to be written whole, and for its neighbours to join the same pass.
AT_ONCE = 0.1
# Transcripts grow all the time, and only use counts wait on them.
LATER = 15.0
_NOTES = (".md", ".mdc")
_DATABASES = (".db", ".sqlite", ".sqlite3", ".vscdb", "-wal")
_SCRATCH = ("-shm", "-journal", ".lock")


class Urgency:
    def __init__(self) -> None:
        self._databases: dict[str, tuple[object, float]] = {}

    def of(self, path: str, now: float, *, folder: bool = False) -> float | None:
        """Seconds, or None for a change that means nothing."""
        name = path.lower()
        if name.endswith(_SCRATCH):
            return None
        if folder:
            return AT_ONCE
        if name.endswith(_DATABASES):
            return self._of_database(path, now)
        return AT_ONCE if name.endswith(_NOTES) else LATER

    def _of_database(self, path: str, now: float) -> float | None:
        """A commit may show in the write-ahead log alone. A reader only creates, touches and deletes that."""
        stamp = file_stamp(path)
        if path.endswith("-wal") and not (stamp and stamp[0]):
            return None
        earlier, at = self._databases.get(path, ((), now - LATER))
        if stamp == earlier:
            return None
        self._databases[path] = stamp, now
        return AT_ONCE if now >= at + LATER else LATER
