"""The truth of a simulated year. The rates are assumptions about a team; never change one to meet a target."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from benchmarks.labelled import SETS, read_rows

DAYS = 364
PEOPLE = 10
# One set of pairs to a repository, since the sets repeat and contradict each other.
REPOSITORIES = {
    f"github.com/acme/{name}": pairs
    for name, pairs in (
        ("web", "pairs"),
        ("devices", "pairs-second"),
        ("tools", "pairs-third"),
        ("shop", "pairs-fourth"),
    )
}
PARAPHRASED, REVERSED, UNWANTED = 60, 20, 20
FATES = {"moved": 20, "folder moved": 12, "deleted": 14, "edited": 10, "branch": 10, "example": 10, "untouched": 4}
JUNK = {"rule": 280, "status": 240, "personal": 100, "user": 100}
FEWEST_NEEDS, MOST_NEEDS = 3, 30
ANOTHER_CHANCE_READ = 0.2
_LAST_BIRTH = 270
_NOTES = json.loads((Path(__file__).parents[1] / "data/junk/notes.json").read_text(encoding="utf-8"))


@dataclass
class Citation:
    fate: str
    day: float
    file: str
    moved_file: str
    names_folder: bool

    @property
    def breaks(self) -> bool:
        return self.fate in ("moved", "folder moved", "deleted")

    def path(self, day: float) -> str:
        file = self.moved_file if "moved" in self.fate and day >= self.day else self.file
        return file.rpartition("/")[0] + "/" if self.names_folder else file


@dataclass(eq=False)
class Lesson:
    kind: str
    """useful, unwanted (sound, but the reviewer disagrees), or one of `JUNK`."""
    repository: str
    wordings: list[str]
    owner: int
    days: list[float]
    """When it is first written, and then each time that it comes up."""
    citation: Citation | None = None
    reverses: "Lesson | None" = None
    rewrites_left: int = 1
    """How many more people will write it after it is turned down."""
    writes: list[float] = field(default_factory=list)
    holders: set[int] = field(default_factory=set)
    lineage: str | None = None
    """Of its record, while that is in force."""
    rejected_on: float | None = None


class Planter:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)
        self._taken: set[str] = set()
        self._rules = [row["statement"] for name in SETS for row in read_rows(name, "records")]
        self._chance.shuffle(self._rules)

    def plant(self) -> list[Lesson]:
        return [*self._reversed(), *self._paraphrased(), *self._citing(), *self._junk()]

    def _pairs(self, label: str, count: int) -> list[tuple[str, list[str]]]:
        rows = [(place, row) for place, name in REPOSITORIES.items() for row in read_rows(name, "pairs")]
        found = []
        for place, row in self._chance.sample(rows, len(rows)):
            if len(found) < count and row["label"] == label and self._taken.isdisjoint(texts := [row["a"], row["b"]]):
                self._taken.update(texts)
                found.append((place, texts))
        return found

    def _recurring(self, kind: str, place: str, wordings: list[str], born: float, until: float = DAYS - 14) -> Lesson:
        needs = round(FEWEST_NEEDS * (MOST_NEEDS / FEWEST_NEEDS) ** self._chance.random())
        days = sorted(self._chance.uniform(born, until) for _ in range(needs))
        return Lesson(kind, place, wordings, self._chance.randrange(PEOPLE), [born, *days])

    def _reversed(self) -> Iterator[Lesson]:
        for place, (before, after) in self._pairs("conflict", REVERSED):
            born = self._chance.uniform(0, 120)
            turn = self._chance.uniform(born + 90, _LAST_BIRTH)
            old, new = (
                self._recurring("useful", place, [before], born, turn),
                self._recurring("useful", place, [after], turn),
            )
            new.reverses = old
            yield from (old, new)

    def _paraphrased(self) -> Iterator[Lesson]:
        for number, (place, wordings) in enumerate(self._pairs("same", PARAPHRASED + UNWANTED)):
            kind = "unwanted" if number < UNWANTED else "useful"
            lesson = self._recurring(kind, place, wordings, self._chance.uniform(0, _LAST_BIRTH))
            lesson.rewrites_left = 1 if number % 4 else 2
            yield lesson

    def _citing(self) -> Iterator[Lesson]:
        chance, words = self._chance, _NOTES["words"]
        names = chance.sample(list(product(words["area"], words["thing"])), sum(FATES.values()))
        for fate, (area, thing) in zip((fate for fate, n in FATES.items() for _ in range(n)), names, strict=True):
            born = chance.uniform(0, _LAST_BIRTH)
            day = chance.uniform(born + 45, DAYS - 21)
            folder, name = f"src/{area}/{thing}", chance.choice(("handlers", "models", "config", f"{area}_{thing}"))
            moved = f"packages/{area}/{thing}/{name}" if fate == "folder moved" else f"lib/{area}/{thing}_{name}"
            suffix = chance.choice((".py", ".ts", ".go"))
            names_folder = fate in ("folder moved", "deleted", "edited") and chance.random() < 0.3
            pointers = ("See `{}`.", "The code is in {}.", "Follow the pattern in `{}`.")
            pointer = "Name a new one like `{}`." if fate == "example" else chance.choice(pointers)
            wording = f"{self._rules.pop().replace('{}', '{ }')} {pointer}"
            lesson = self._recurring("useful", self._place(), [wording], born, day if fate == "deleted" else DAYS - 14)
            lesson.citation = Citation(fate, day, f"{folder}/{name}{suffix}", moved + suffix, names_folder)
            yield lesson

    def _junk(self) -> Iterator[Lesson]:
        chance = self._chance
        for kind in (kind for kind, count in JUNK.items() for _ in range(count)):
            text, born = self._rules.pop() if kind == "rule" else self._fill(kind), chance.uniform(0, DAYS - 14)
            if kind in ("personal", "user"):
                yield self._recurring(kind, self._place(), [text], born)
                continue
            days = [born]
            while chance.random() < ANOTHER_CHANCE_READ:
                days.append(born + chance.uniform(0, chance.choice((3, 90))))
            yield Lesson(kind, self._place(), [text], chance.randrange(PEOPLE), sorted(days))

    def _fill(self, kind: str) -> str:
        words = {slot: self._chance.choice(options) for slot, options in _NOTES["words"].items()}
        return self._chance.choice(_NOTES[kind]).format(number=self._chance.randrange(100, 9999), **words)

    def _place(self) -> str:
        return self._chance.choice(list(REPOSITORIES))
