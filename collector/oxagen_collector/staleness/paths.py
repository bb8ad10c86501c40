"""What became of cited files and folders."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from oxagen_collector.staleness.branch import Branch
from oxagen_collector.staleness.history import Departure, History
from oxagen_collector.staleness.tree import Paths, folders_of, ignored
from oxagen_steering.citations import DERIVED_FOLDERS
from oxagen_steering.messages.staleness import NameFinding, NameState

_MOST_FOLDER_MOVES = 20


class _Fate(NamedTuple):
    state: NameState
    to: str | None = None


def check_paths(branch: Branch, tree: Paths, names: Sequence[str]) -> list[NameFinding]:
    tracer = _Tracer(branch, tree)
    fates = {name: tracer.fate(name) for name in names}
    spellings = {name: tracer.spellings(name) for name, fate in fates.items() if fate.state in ("gone", "renamed")}
    # A file that was committed once and is ignored now, such as `.env`, is still in people's checkouts.
    untracked = ignored(branch, tree, {path for paths in spellings.values() for path in paths})
    fates |= {name: _Fate("unknown") for name, paths in spellings.items() if untracked.intersection(paths)}
    return [NameFinding(kind="path", name=name, state=fate.state, new_name=fate.to) for name, fate in fates.items()]


class _Tracer:
    def __init__(self, branch: Branch, tree: Paths) -> None:
        self._branch = branch
        self._tree = tree

    @cached_property
    def _history(self) -> History:
        return History(self._branch)

    @cached_property
    def _past(self) -> Paths:
        return Paths(self._history.departures)

    def fate(self, name: str) -> _Fate:
        if name in self._tree:
            return _Fate("present")
        if not self._tree.files.isdisjoint(folders_of(name)):
            return _Fate("unknown")  # It is behind a submodule or a link.
        fates = {self._relative_fate(name, path) for path in self._meant_by(name)}
        if below := self._tree.ending_in(name):
            has_moved_down = name in self._past and fates == {_Fate("renamed", path) for path in below}
            return fates.pop() if has_moved_down else _Fate("present")
        return fates.pop() if len(fates) == 1 else _Fate("renamed" if fates else "unknown")

    def spellings(self, name: str) -> list[str]:
        return [path if path in self._past.files else f"{path}/" for path in self._meant_by(name)]

    def _meant_by(self, name: str) -> list[str]:
        """A name may be relative to any folder of the project's own."""
        if name in self._past:
            return [name]
        return [path for path in self._past.ending_in(name) if DERIVED_FOLDERS.isdisjoint(path.split("/"))]

    def _relative_fate(self, name: str, path: str) -> _Fate:
        fate = self._file_fate(path) if path in self._past.files else self._folder_fate(path)
        return fate._replace(to=fate.to and fate.to.removeprefix(path.removesuffix(name)))

    def _file_fate(self, path: str) -> _Fate:
        trail = self._history.follow(path)
        return _Fate("renamed", trail[-1]) if trail and trail[-1] in self._tree else _Fate("gone")

    def _folder_fate(self, folder: str) -> _Fate:
        for _ in range(_MOST_FOLDER_MOVES):
            leavers = self._history.leavers(folder)
            end = max((step.turn for step in leavers), default=0)
            last = [step for step in leavers if step.turn == end]
            # Files deleted long ago have no say, and one that was saved from a deleted folder is not its successor.
            target = _common_target(folder, [step for step in leavers if step.to])
            if target is None or target not in (_common_target(folder, last), _common_target(folder, leavers)):
                survivors = sum(self._file_fate(step.path).state == "renamed" for step in last)
                return _Fate("renamed" if survivors and 2 * survivors >= len(last) else "gone")
            if target in self._tree:
                return _Fate("renamed", target)
            folder = target
        return _Fate("unknown")


def _common_target(folder: str, leavers: Sequence[Departure]) -> str | None:
    """The folder in which most of them kept their place."""
    tails = ((step.to, step.path.removeprefix(folder)) for step in leavers)
    targets = Counter(to.removesuffix(tail) for to, tail in tails if to and to.endswith(tail))
    return next((target for target, count in targets.most_common(1) if 2 * count > len(leavers)), None)
