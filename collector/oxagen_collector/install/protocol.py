"""What a harness has to say for Oxagen to install itself there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from oxagen_steering.messages.base import Message, Text


class Change(Message):
    """An edit to one settings file."""

    harness: str
    path: Text
    summary: Text
    problem: Text | None = None
    """Why the file was left as it is."""


@dataclass(frozen=True)
class Entry:
    """One item that Oxagen adds to a list in a JSON settings file."""

    name: str
    """Shown to the user, and kept in the receipt."""
    keys: tuple[str, ...]
    """The way to the list."""
    value: object
    is_ours: Callable[[Any], bool]
    """Recognises the item, even after a person has adjusted it."""
    nested_under: str | None = None
    """Where the item is a group that a person may add to: the key of its list, to whose items `is_ours` applies."""
    is_hook: bool = False
    """A hook is ours whoever wrote it. Anything else is left at uninstall if it was there before."""


class Installer(Protocol):
    """A module in this package, listed in `INSTALLERS`."""

    def settings_path(self) -> Path: ...

    def entries(self, home: Path) -> list[Entry]: ...

    def advice(self, settings: str) -> str | None:
        """What the user still has to do for the hook to run, given the edited settings."""
