"""Where each file that left its path went."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oxagen_collector.staleness.branch import Branch, read_git

_EMPTY_BLOBS = ("e69de29", "473a0f4")
# Two files with one of these names need have nothing in common.
_STOCK_NAMES = frozenset({"__init__", "index", "mod", "main", "readme", "package", "page", "route", "utils", "types"})


class Departure(NamedTuple):
    turn: int
    """Its commit's place in the history."""
    path: str
    to: str | None


class _Change(NamedTuple):
    status: str
    blob: str
    path: str
    to: str | None


class History:
    def __init__(self, branch: Branch) -> None:
        options = ("--topo-order", "--reverse", "--raw", "-z", "-M", "-l5000", "--diff-filter=ADR", "--format=%x01")
        log = read_git(branch.root, "log", *options, "--no-color", "--no-ext-diff", branch.commit, "--")
        self.departures: dict[str, list[Departure]] = defaultdict(list)
        """By path, oldest first."""
        for turn, changes in enumerate(_commits(log)):
            for path, to in _departures(changes):
                self.departures[path].append(Departure(turn, path, to))

    def follow(self, path: str) -> list[str]:
        """Each path that the file has had since it last left this one."""
        step: Departure | None = self.departures[path][-1]
        trail = []
        while step and step.to:
            trail.append(step.to)
            step = next((later for later in self.departures.get(step.to, ()) if later.turn > step.turn), None)
        return trail

    def leavers(self, folder: str) -> list[Departure]:
        inside = f"{folder}/"
        last = (steps[-1] for path, steps in self.departures.items() if path.startswith(inside))
        return [step for step in last if not (step.to or "").startswith(inside)]


def _commits(log: str) -> Iterator[list[_Change]]:
    fields = iter(log.split("\0"))
    changes: list[_Change] = []
    for field in fields:
        if field.lstrip("\n").startswith(":"):
            _, _, blob, _, status = field.split()
            changes.append(_Change(status[0], blob, next(fields), next(fields) if status[0] == "R" else None))
        elif changes:
            yield changes
            changes = []


def _departures(changes: Sequence[_Change]) -> Iterator[tuple[str, str | None]]:
    """Git misses a move that came with a rewrite, and pairs up empty files that are unrelated."""
    names = Counter((change.status, posixpath.basename(change.path)) for change in changes)
    added = {posixpath.basename(change.path): change.path for change in changes if change.status == "A"}
    for change in changes:
        name = posixpath.basename(change.path)
        if change.to:
            is_chance = change.blob.startswith(_EMPTY_BLOBS) and posixpath.basename(change.to) != name
            yield change.path, None if is_chance else change.to
        elif change.status == "D":
            is_telling = names["A", name] == names["D", name] == 1 and name.split(".")[0].lower() not in _STOCK_NAMES
            yield change.path, added[name] if is_telling else None
