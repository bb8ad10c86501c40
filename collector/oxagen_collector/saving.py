"""Saves memories that a person or an agent writes on purpose. Secrets go before anything leaves this host."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from oxagen_collector.cleaning import clean
from oxagen_collector.enrolment import as_collected_here
from oxagen_collector.harnesses.protocol import digest
from oxagen_collector.hook.amnesia import is_paused
from oxagen_collector.host import identify_host
from oxagen_steering.classify.model import LONGEST_WHEN
from oxagen_steering.errors import BadInput, Refused
from oxagen_steering.interface import Curator
from oxagen_steering.limits import RECORD_BYTES, describe_size
from oxagen_steering.messages.base import Message, Text
from oxagen_steering.messages.memories import Evidence
from oxagen_steering.messages.uploads import SAVED, Note, Upload
from oxagen_steering.messages.workspace import Workspace
from oxagen_steering.messages.writing import Added, AddRequest
from oxagen_steering.sameness import fingerprint
from oxagen_steering.vocabulary import MemoryType

_LONGEST_LINE = 300
_MOST_CUES = 10
_MOST_EVIDENCE = 30
_NOTES_AN_UPLOAD = 20


class Lesson(Message):
    statement: Text
    description: Text | None = None
    type: MemoryType | None = None
    when: Text | None = None
    cues: tuple[Text, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    confidence: float | None = None


class Writer(NamedTuple):
    """Who saves a lesson, and where it applies."""

    harness: str
    means: str
    """Completes "saved with"."""
    repositories: tuple[str, ...] = ()
    personal: bool = False
    run: str | None = None
    subagent: str | None = None


def check_allowed(home: Path, workspace: Workspace, writer: Writer) -> None:
    # An agent may run the command in its shell, where Claude Code names the run.
    if any(is_paused(str(home), run) for run in {writer.run, os.environ.get("CLAUDE_CODE_SESSION_ID")}):
        raise Refused("Amnesia is on, so nothing is saved.", "The user ends it with `oxagen amnesia off`.")
    if writer.personal and not as_collected_here(home, workspace).personal:
        raise Refused("This workspace takes no memories from personal folders.", "Nothing was saved.")
    for repository in writer.repositories:
        if not workspace.collects(repository):
            raise Refused(f"{repository} is outside the workspace.", "`oxagen config workspace.repos` shows the list.")


def save_lessons(home: Path, curator: Curator, writer: Writer, lessons: Sequence[Lesson]) -> tuple[Added, ...]:
    notes = tuple(_note(writer, lesson) for lesson in lessons)
    check_allowed(home, curator.describe_workspace(), writer)
    return curator.add_memories(AddRequest(host=identify_host(home), notes=notes))


def within(workspace: Workspace, notes: Sequence[Note]) -> list[Note]:
    """One that names no repository might be about any, so it counts as personal."""
    return [
        note
        for note in notes
        if all(map(workspace.collects, note.repositories))
        and (workspace.personal or (note.repositories and not note.personal))
    ]


def carry_over(home: Path, curator: Curator, notes: Sequence[Note]) -> None:
    """Under the keys that saving them again would give, so that neither that nor a second try doubles one."""
    keyed = [n.model_copy(update={"key": _key(n.statement, n.repositories, n.personal, n.origin_run)}) for n in notes]
    for start in range(0, len(keyed), _NOTES_AN_UPLOAD):
        curator.upload_memories(Upload(host=identify_host(home), notes=tuple(keyed[start : start + _NOTES_AN_UPLOAD])))


def _key(statement: str, repositories: Sequence[str], personal: bool, run: str | None) -> str:
    """Each run gets a memory of its own, which is how it counts as one writer."""
    return digest(SAVED, fingerprint(statement), sorted(repositories), personal, run)


def _note(writer: Writer, lesson: Lesson) -> Note:
    if len(lesson.statement.encode()) > RECORD_BYTES:
        raise BadInput(f"The text is over the limit of {describe_size(RECORD_BYTES)}.", "Save one lesson at a time.")
    if not (statement := clean(lesson.statement).strip()):
        raise BadInput("There is no text to save, apart from any served records.", "Say what was learned.")
    if lesson.confidence is not None and not 0 <= lesson.confidence <= 1:
        raise BadInput(f"The confidence {lesson.confidence} is not from 0 to 1.", "Give a value such as 0.8.")
    if len(lesson.cues) > _MOST_CUES or len(lesson.evidence) > _MOST_EVIDENCE:
        raise BadInput(f"A memory takes {_MOST_CUES} cues and {_MOST_EVIDENCE} pieces of evidence.", "Give fewer.")
    evidence = ((each.kind, _line(each.kind, each.name)) for each in lesson.evidence)
    return Note(
        key=_key(statement, writer.repositories, writer.personal, writer.run),
        source=SAVED,
        path=f"{SAVED} {writer.means}",
        harness=writer.harness,
        statement=statement,
        written_at=datetime.now(UTC),
        description=_line("description", lesson.description),
        type=lesson.type,
        when=_line("condition", lesson.when, LONGEST_WHEN),
        cues=tuple(dict.fromkeys(filter(None, (_line("cue", cue) for cue in lesson.cues)))),
        evidence=tuple(Evidence(kind=kind, name=name) for kind, name in evidence if name),
        confidence=lesson.confidence,
        subagent=writer.subagent,
        repositories=writer.repositories,
        personal=writer.personal,
        origin_run=writer.run,
        has_signal=False,
    )


def _line(what: str, text: str | None, longest: int = _LONGEST_LINE) -> str | None:
    line = " ".join(clean(text or "").split())
    if len(line) > longest:
        raise BadInput(f"A {what} is longer than {longest} characters.", "Shorten it.")
    return line or None
