"""Statements that are never collected again. They are listed apart from the ledger, which may have to be rebuilt."""

from collections.abc import Iterable
from pathlib import Path

from oxagen_collector.ledger import DAMAGED_COPY, open_ledger
from oxagen_collector.outbox import Outbox
from oxagen_steering.files import write_atomically
from oxagen_steering.sameness import fingerprint

_FILE = "forgotten.txt"


def forgotten(home: Path) -> set[str]:
    try:
        return set((home / _FILE).read_text("ascii", "ignore").split())
    except FileNotFoundError:
        return set()


def forget(home: Path, fingerprints: Iterable[str]) -> None:
    """The caller holds the collection lock."""
    unwanted = forgotten(home).union(fingerprints)
    write_atomically(home / _FILE, "\n".join(sorted(unwanted)).encode())
    (home / DAMAGED_COPY).unlink(missing_ok=True)
    with open_ledger(home) as ledger:
        Outbox(ledger).erase(unwanted)
        ledger.drop_inline_notes(lambda text: fingerprint(text) in unwanted)
        ledger.scrub()
