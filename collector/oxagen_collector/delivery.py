"""Uploading in batches. The ledger moves only once the curator has answered, so a pass can stop anywhere."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from oxagen_collector.harnesses.protocol import digest
from oxagen_collector.ledger import KnownNote, Ledger, UnsentTouch
from oxagen_steering.interface import Curator
from oxagen_steering.limits import REQUEST_BODY_BYTES
from oxagen_steering.messages.base import Problem, storable
from oxagen_steering.messages.uploads import Host, Inventory, Note, Receipt, Signal, Upload

_BATCH_BYTES = REQUEST_BODY_BYTES // 4
_BATCH_SIGNALS = 5000
_KEY_BYTES = 24


class _Item(NamedTuple):
    source: str
    path: str
    stamp: str
    notes: Sequence[KnownNote]


class Delivery:
    def __init__(self, ledger: Ledger, curator: Curator, host: Host, problems: list[Problem]) -> None:
        self._ledger = ledger
        self._curator = curator
        self._host = host
        self._problems = problems
        self._notes: list[Note] = []
        self._sources: set[str] = set()
        self._bytes = 0
        self._items: list[_Item] = []
        self._refused: set[str] = set()
        self._has_uploaded = False
        self.totals: Counter[str] = Counter()

    def add_item(self, source: str, path: str, stamp: str, changed: Sequence[Note], kept: Sequence[KnownNote]) -> None:
        for note in changed:
            size = len(note.model_dump_json().encode())
            if self._bytes + size > _BATCH_BYTES:
                self.send_notes()
            self._notes.append(note)
            self._sources.add(source)
            self._bytes += size
        self._items.append(_Item(source, path, stamp, kept))

    def send_notes(self) -> None:
        if self._notes:
            # The workspace will hold notes that no inventory has covered, so the next one goes whatever it lists.
            for source in self._sources:
                self._ledger.keep_inventory(source, "")
            receipt = self._upload(Upload(host=self._host, notes=tuple(self._notes)))
            self._refused.update(problem.subject for problem in receipt.refused)
        for item in self._items:
            if storable(item.path) not in self._refused:
                self._ledger.keep_item(*item)
            else:
                # Matching no stamp and no fingerprint, they are offered again. Their keys stay, so that none retires.
                unsure = [note._replace(fingerprint="refused") for note in item.notes]
                self._ledger.keep_item(item.source, item.path, "", unsure)
        self._ledger.commit()
        self._notes, self._sources, self._items, self._bytes = [], set(), [], 0

    def send_signals(self, allowed: Callable[[UnsentTouch], bool]) -> None:
        row = 0
        while touches := self._ledger.unsent_touches(row, _BATCH_SIGNALS):
            row = touches[-1].row
            if touches := [t for t in touches if allowed(t) and storable(t.path) not in self._refused]:
                latest = {(t.key, t.run, t.how): t.at for t in sorted(touches, key=lambda touch: touch.at)}
                signals = tuple(
                    Signal(key=key, run=run, how=how, at=datetime.fromisoformat(at))
                    for (key, run, how), at in latest.items()
                )
                self._upload(Upload(host=self._host, signals=signals))
                self._ledger.mark_sent(touches)
                self._ledger.commit()

    def send_inventories(self, keys_by_source: Mapping[str, Sequence[str]]) -> None:
        """An unchanged one goes again each day, for a memory that was in a pull request when its file was deleted."""
        today = datetime.now(UTC).date()
        sent = self._ledger.inventories()
        due = {source: digest(today, *keys) for source, keys in keys_by_source.items() if keys or source in sent}
        due = {source: inventory for source, inventory in due.items() if sent.get(source) != inventory}
        self._upload_inventories(Inventory(source=source, keys=tuple(keys_by_source[source])) for source in due)
        for source, inventory in due.items():
            self._ledger.keep_inventory(source, inventory)

    def send_gone(self, sources: Iterable[str]) -> None:
        gone = list(sources)
        for source in gone:
            # Forgotten before it is retired, so that a folder that comes back is always sent again.
            for path in self._ledger.stamps(source):
                self._ledger.drop_item(source, path)
        self.send_inventories(dict.fromkeys(gone, ()))

    def finish(self) -> None:
        # The curator retires unused memories when it hears from a host, even one with nothing new.
        if not self._has_uploaded:
            self._upload(Upload(host=self._host))
        self._ledger.commit()

    def _upload_inventories(self, inventories: Iterable[Inventory]) -> None:
        batch: list[Inventory] = []
        total = 0
        for inventory in inventories:
            size = len(inventory.source) + _KEY_BYTES * len(inventory.keys)
            if batch and total + size > _BATCH_BYTES:
                self._upload(Upload(host=self._host, inventories=tuple(batch)))
                batch, total = [], 0
            batch.append(inventory)
            total += size
        if batch:
            self._upload(Upload(host=self._host, inventories=tuple(batch)))

    def _upload(self, upload: Upload) -> Receipt:
        self._ledger.commit()
        receipt = self._curator.upload_memories(upload)
        self._has_uploaded = True
        self._problems += receipt.refused
        self.totals.update(receipt.model_dump(include={"added", "edited", "revived", "retired", "uses"}))
        return receipt
