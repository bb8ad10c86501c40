"""What a first pass for another workspace would upload. It reads into a copy of the ledger, and sends nothing."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from oxagen_collector.collection import Collection
from oxagen_collector.forgotten import forgotten
from oxagen_collector.harnesses import HARNESSES
from oxagen_collector.ledger import copy_ledger, open_ledger
from oxagen_collector.outbox import Outbox
from oxagen_collector.pauses import Pauses
from oxagen_steering.messages.base import Message, Problem, Text
from oxagen_steering.messages.workspace import Workspace
from oxagen_steering.progress import Progress


class Folder(Message):
    path: Text
    memories: int
    repositories: tuple[str, ...]
    personal: bool


class Preview(Message):
    folders: tuple[Folder, ...]
    left_out: tuple[Problem, ...]


def preview_uploads(home: Path, workspace: Workspace, progress: Progress) -> Preview:
    with TemporaryDirectory(prefix="oxagen-") as scratch:
        copy_ledger(home, Path(scratch))
        with open_ledger(Path(scratch)) as ledger:
            ledger.home = home
            # Under an id that the ledger has never seen, what was delivered before is listed too.
            ledger.keep_workspace(workspace.model_copy(update={"id": "preview"}))
            collection = Collection(ledger, workspace, Pauses(home), forgotten(home), progress)
            collection.read(HARNESSES)
            collection.screen_outbox(Pauses(home))
            notes = (entry.parcel.note for entry in Outbox(ledger).entries(set_aside=False))
            counts = Counter((note.source, note.repositories, note.personal) for note in notes)
    folders = (
        Folder(path=path, memories=count, repositories=repositories, personal=personal)
        for (path, repositories, personal), count in sorted(counts.items())
    )
    return Preview(folders=tuple(folders), left_out=tuple(collection.left_out))
