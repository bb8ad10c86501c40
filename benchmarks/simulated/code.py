"""The team's code: real repositories, in which cited files move, vanish, or only seem to."""

import random
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from benchmarks.simulated.planting import REPOSITORIES, Citation, Lesson
from tests.support.git import commit_files, git, make_checkout

_FUNCTIONS = 12


class Code:
    def __init__(self, folder: Path, lessons: Sequence[Lesson], chance: random.Random) -> None:
        self._chance = chance
        self._coming = [(each.repository, each.citation) for each in lessons if each.citation]
        self._coming.sort(key=lambda change: change[1].day)
        self.checkouts = {
            name: make_checkout(folder / PurePosixPath(name).name, f"https://{name}.git") for name in REPOSITORIES
        }
        for name, checkout in self.checkouts.items():
            real = [cited.file for place, cited in self._coming if place == name and cited.fate != "example"]
            commit_files(checkout, {path: self._source() for file in real for path in (file, _sibling(file))})
            _note_push(checkout)
            git(checkout, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")

    def advance(self, day: float) -> None:
        while self._coming and self._coming[0][1].day <= day:
            repository, cited = self._coming.pop(0)
            if cited.fate not in ("example", "untouched"):
                self._change(self.checkouts[repository], cited)

    def _change(self, checkout: Path, cited: Citation) -> None:
        """A move on a branch stays checked out until the repository's next change."""
        git(checkout, "switch", "--quiet", "main")
        if cited.fate == "branch":
            git(checkout, "switch", "--quiet", "--create", f"try-{cited.day:.4f}")
        commit_files(checkout, self._edits(checkout, cited))
        _note_push(checkout)

    def _edits(self, checkout: Path, cited: Citation) -> dict[str, str | None]:
        text, sibling = (checkout / cited.file).read_text(encoding="utf-8"), _sibling(cited.file)
        if cited.fate == "edited":
            return {cited.file: text + self._source()}
        if cited.fate == "deleted":
            return dict.fromkeys([cited.file, sibling] if cited.names_folder else [cited.file])
        touched_up = text + self._source(self._chance.choice((0, 2)))
        edits = {cited.file: None, cited.moved_file: touched_up}
        if cited.fate == "folder moved":
            edits |= {sibling: None, _sibling(cited.moved_file): (checkout / sibling).read_text(encoding="utf-8")}
        return edits

    def _source(self, functions: int = _FUNCTIONS) -> str:
        numbers = (self._chance.randrange(10**9) for _ in range(functions))
        return "".join(f"def step_{number}(value):\n    return value + {number}\n\n" for number in numbers)


def _sibling(file: str) -> str:
    return str(PurePosixPath(file).with_stem("helpers"))


def _note_push(checkout: Path) -> None:
    git(checkout, "update-ref", "refs/remotes/origin/main", "main")
