"""How this machine names itself to a workspace."""

import platform
import uuid
from pathlib import Path

from oxagen_steering.files import write_atomically
from oxagen_steering.messages.uploads import Host


def identify_host(home: Path) -> Host:
    """The id is kept apart from the ledger, so that deleting the ledger does not duplicate every memory."""
    path = home / "host-id"
    identifier = path.read_text(encoding="ascii", errors="ignore").strip() if path.exists() else ""
    if not identifier:
        identifier = uuid.uuid4().hex
        write_atomically(path, identifier.encode())
    return Host(id=identifier, name=platform.node() or "this machine")
