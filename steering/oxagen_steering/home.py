"""Where Oxagen keeps its state."""

import os
from pathlib import Path

from oxagen_steering.errors import Unavailable


def locate_home() -> Path:
    if chosen := os.environ.get("OXAGEN_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("oxagen", appauthor=False)


def make_private_folder(folder: Path) -> Path:
    """Memories are private until promoted, so only their owner may enter the folders that hold them."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"Cannot create {folder}: {error.strerror}.", "Set OXAGEN_HOME to a folder that you can write to."
        ) from error
    return folder
