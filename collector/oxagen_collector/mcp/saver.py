"""What the tool that saves does. Its answer never holds a memory's text."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from oxagen_collector.hook import layout
from oxagen_collector.mcp.reader import locate
from oxagen_collector.saving import Lesson, Writer, check_allowed, save_lessons
from oxagen_steering.errors import OxagenError, Refused
from oxagen_steering.interface import Curator
from oxagen_steering.recall.entries import short_entry, whole_entry
from oxagen_steering.recall.index import KeywordIndex
from oxagen_steering.record import Record
from oxagen_steering.sameness import normalise

Connect = Callable[[Path], AbstractContextManager[Curator]]


class Saver:
    def __init__(self, home: Path, connect: Connect, harness: str, agent: str | None, run: str) -> None:
        self._home, self._connect = home, connect
        self._writer = Writer(harness, "the MCP tool", run=run, subagent=agent)

    def save(self, lesson: Lesson, repository: str | None, folder: str | None) -> str:
        writer = self._placed(*locate(repository, folder))
        if not writer.repositories and not writer.personal:
            raise Refused("That folder is in no repository of the team's workspace.", "Nothing was saved.")
        with self._connect(self._home) as curator:
            # What a run learns in a private checkout stays there, whichever repository it names.
            check_allowed(self._home, curator.describe_workspace(), self._placed(locate(None, None)[0], False))
            if self._is_served(lesson.statement):
                return "Not saved: a merged record already says this."
            (memory,) = save_lessons(self._home, curator, writer, [lesson])
        return f"Saved as {memory.id}. It reaches no agent unless a person reviews and merges it."

    def _placed(self, repository: str | None, personal: bool) -> Writer:
        return self._writer._replace(
            repositories=(repository,) if repository and not personal else (), personal=personal
        )

    def _is_served(self, statement: str) -> bool:
        """A record that was copied out of its block."""
        try:
            with KeywordIndex(str(self._home / layout.INDEX)) as index:
                records = [Record.model_validate_json(document) for document in index.documents()]
        except (sqlite3.Error, OxagenError):
            return False  # The curator still links it to its record.
        words = normalise(statement)
        forms = (form for record in records for form in (record.statement, whole_entry(record), short_entry(record)))
        return any(normalise(form) == words for form in forms)
