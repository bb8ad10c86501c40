"""Where runs have worked, and whether the workspace collects from there."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from oxagen_collector.hook.checkout import find_checkout
from oxagen_collector.ledger import Ledger
from oxagen_steering.messages.workspace import Workspace
from oxagen_steering.repository import repository_name


class Place(NamedTuple):
    directory: str
    root: str
    """The main checkout, or outside git the directory itself."""
    repository: str | None
    personal: bool = False


class Places:
    """Each directory is looked at once a pass. One that is gone stays what it last was."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._remembered = {row[0]: Place(*row) for row in ledger.places()}
        self._located: dict[str, Place] = {}
        user_home = os.path.realpath(os.path.expanduser("~"))
        self.home = Place(user_home, user_home, None, personal=True)

    def locate(self, directory: str) -> Place:
        if directory not in self._located:
            self._located[directory] = self._look_at(os.path.realpath(directory))
        return self._located[directory]

    def all(self) -> list[Place]:
        return [self.home, *map(self.locate, list(self._remembered))]

    def of_run(self, run: str) -> Place | None:
        directory = self._ledger.directory_of_run(run)
        return self.locate(directory) if directory else None

    def as_recorded(self, directory: str, remote: str) -> Place:
        """Where a harness says that a run worked. Its word holds if the directory is gone, or is another's by now."""
        repository = repository_name(remote) if ":" in remote.partition("/")[0] else None
        if not _could_be_here(directory):
            return Place(directory or "an unknown directory", directory, repository)
        found = self.locate(directory)
        # A host with no dot is a shorthand, which only the checkout's own settings can expand.
        if not repository or found.personal or (found.repository and "." not in repository.partition("/")[0]):
            return found
        place = found._replace(repository=repository)
        if not found.repository and not os.path.isdir(directory):
            self._located[directory] = self._remembered[place.directory] = place
            self._ledger.keep_place(place.directory, place.root, place.repository)
        return place

    def _look_at(self, directory: str) -> Place:
        if directory == self.home.directory:
            return self.home
        remembered = self._remembered.get(directory)
        place = Place(directory, directory, None)
        if not os.path.isdir(directory):
            place = remembered or place
        # A home directory kept in git does not make every folder below it part of that repository.
        elif (checkout := find_checkout(directory)) and checkout.main_root != self.home.directory:
            place = Place(directory, checkout.main_root, checkout.repository)
        if place != remembered:
            self._remembered[directory] = place
            self._ledger.keep_place(place.directory, place.root, place.repository)
        return place


def _could_be_here(directory: str) -> bool:
    try:
        return b"\0" not in os.fsencode(directory) and os.path.isabs(directory)
    except UnicodeError:
        return False


def why_private(owners: Sequence[Place], workspace: Workspace) -> str | None:
    """What several places share is collected only if every one of them is."""
    if not owners:
        return "No one directory on this machine is known to own it. Run the agent there once, then collect again."
    for owner in owners:
        if owner.personal:
            if not workspace.personal:
                return "It is personal, and this workspace does not collect personal folders."
        elif owner.repository is None:
            state = "is not a git checkout" if os.path.isdir(owner.directory) else "no longer exists"
            return f"It belongs to {owner.directory}, which {state}."
        elif not workspace.collects(owner.repository):
            return f"{owner.repository} is not one of the workspace's repositories."
    return None
