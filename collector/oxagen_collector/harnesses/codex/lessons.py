"""The lessons in what Codex extracted from one thread. A model writes that text, so its form varies."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

_TYPE_OF_SECTION = {
    "preference signals": "feedback",
    "user preferences": "feedback",
    "failures and how to do differently": "feedback",
    "reusable knowledge": "project",
}
_HEADING = re.compile(r"#{1,6}\s+(.*)")
_LABEL = re.compile(r"[*_]{0,2}\w[\w ,/-]{0,40}[*_]{0,2}[:：][*_]{0,2}|(?:References|Key steps|Outcome):.*")
_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)])\s+")
_TASK_NUMBER = re.compile(r"^task\s*\d*\s*[:.]\s*", re.IGNORECASE)
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|n/a)(?: \w+)?\W*)?", re.IGNORECASE)


class Lesson(NamedTuple):
    text: str
    task: str | None
    type: str


def find_lessons(text: str) -> list[Lesson]:
    """The bullets that advise a later run. Steps, outcomes and references only tell what happened."""
    lessons: dict[str, Lesson] = {}
    for task, kind, lines in _sections(text):
        for bullet in _bullets(lines):
            if not _NOTHING.fullmatch(bullet):
                lessons.setdefault(bullet, Lesson(bullet, task, kind))
    return list(lessons.values())


def _sections(text: str) -> list[tuple[str | None, str, list[str]]]:
    sections: list[tuple[str | None, str, list[str]]] = []
    task, fenced = None, False
    lines: list[str] = []
    for line in (line.rstrip() for line in text.lstrip("\ufeff").replace("\xa0", " ").splitlines()):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        heading = _HEADING.fullmatch(line)
        title = heading[1] if heading else line
        kind = _TYPE_OF_SECTION.get(" ".join(title.strip("*_:： ").lower().split()))
        if fenced or not (heading or kind or _LABEL.fullmatch(line)):
            lines.append(line)
            continue
        lines = []
        if kind:
            sections.append((task, kind, lines))
        elif heading:
            task = _TASK_NUMBER.sub("", title) or None
    return sections


def _bullets(lines: list[str]) -> Iterator[str]:
    """Each with what is nested in it. A paragraph among them counts as one."""
    blocks: list[list[str]] = []
    depth: int | None = None
    fenced, after_gap = False, True
    for line in lines:
        marker = None if fenced else _BULLET.match(line)
        is_fence = line.lstrip().startswith(("```", "~~~"))
        if marker and (depth is None or len(marker[1]) <= depth):
            depth = len(marker[1])
            blocks.append([line[marker.end() :]])
        elif not blocks or (after_gap and line[:1].strip() and not (fenced or is_fence)):
            blocks.append([line])
        else:
            blocks[-1].append(line)
        fenced, after_gap = fenced ^ is_fence, not line
    for first, *rest in blocks:
        yield "\n".join([first, textwrap.dedent("\n".join(rest))]).strip()
