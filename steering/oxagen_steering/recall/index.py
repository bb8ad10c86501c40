"""Reading the keyword index: one SQLite file that is replaced whole and never edited.

Each row of `postings` packs one term's records within one scope. Unlike FTS5's `bm25()`, that lets rarity be measured
within the prompt's scope, and it reads one row a term however many records hold the term.
"""

import os
import sqlite3

from oxagen_steering.recall.block import BYTES_PER_TOKEN, Match, fit_budget
from oxagen_steering.recall.ranking import Postings, best_above_floor, prompt_terms, score_records

FORMAT = 1
"""Raise this when the schema, the terms, their strengths or the entries change, so that every index is built again."""

EVERY_REPOSITORY = ""
"""The scope of records that name no repository."""


class KeywordIndex:
    """Raises `sqlite3.Error` where the file is missing, damaged or of another format."""

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(_read_only_uri(path), uri=True)
        try:
            if self._database.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
                raise sqlite3.DatabaseError("it is empty, or another version of Oxagen built it")
            facts = dict(self._database.execute("SELECT name, value FROM facts"))
        except sqlite3.Error:
            self.close()
            raise
        self.revision: str = facts["revision"]
        self.configuration: str = facts["configuration"]
        self.built_at: float = facts["built_at"]
        self.records: int = facts["records"]
        self._repositories: list[str] = facts["repositories"].split()
        self._personal = bool(facts["personal"])
        self._max_records: int = facts["max_records"]
        self._max_bytes: int = facts["max_tokens"] * BYTES_PER_TOKEN

    def __enter__(self) -> "KeywordIndex":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def is_intact(self) -> bool:
        return bool(self._database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")

    def serves(self, repository: str | None, *, personal: bool) -> bool:
        """Whether a folder in this repository, or a personal one, belongs to the workspace."""
        return not self._repositories or repository in self._repositories or (personal and self._personal)

    def recall(self, prompt: str, repository: str | None, cap_bytes: int) -> dict[Match, str]:
        """The records to serve, best first, each with the entry that the budget has room for."""
        return fit_budget(self.search(prompt, repository), min(self._max_bytes, cap_bytes))

    def search(self, prompt: str, repository: str | None) -> list[Match]:
        scopes = (EVERY_REPOSITORY, repository)
        (records,) = self._database.execute("SELECT sum(records) FROM scopes WHERE scope IN (?, ?)", scopes).fetchone()
        asked = prompt_terms(prompt)
        scores = score_records((self._postings(term, scopes) for term in asked), records or 0)
        best = best_above_floor(scores, records, len(asked))[: self._max_records]
        return [self._match(number, scores[number]) for number in best]

    def _postings(self, term: str, scopes: tuple[str, str | None]) -> list[Postings]:
        query = "SELECT numbers, strengths FROM postings WHERE term = ? AND scope IN (?, ?)"
        rows = self._database.execute(query, (term, *scopes))
        return [(memoryview(numbers).cast("I"), strengths) for numbers, strengths in rows]

    def _match(self, number: int, score: float) -> Match:
        query = "SELECT path, whole, coalesce(short, whole) FROM records WHERE number = ?"
        path, whole, short = self._database.execute(query, (number,)).fetchone()
        return Match(path, score, whole, short)


def _read_only_uri(path: str) -> str:
    escaped = os.path.abspath(path).replace(os.sep, "/").replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file://{'' if escaped.startswith('/') else '/'}{escaped}?mode=ro&immutable=1"
