"""The folders that a harness has started in, for one that keeps its memories there and no list of them."""

import os

from oxagen_collector.hook import layout


def note_folder(home: str, folder: str) -> None:
    folder = os.path.abspath(folder)
    if "\0" in folder or folder in noted_folders(home):
        return
    try:
        descriptor = os.open(os.path.join(home, layout.FOLDERS), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "wb", buffering=0) as file:
            file.write(os.fsencode(folder) + b"\0")
    except (OSError, UnicodeError):
        # Serving matters more, and the next start tries again.
        return


def noted_folders(home: str) -> list[str]:
    try:
        with open(os.path.join(home, layout.FOLDERS), "rb") as file:
            return [os.fsdecode(folder) for folder in file.read().split(b"\0")[:-1]]
    except (OSError, UnicodeError):
        return []
