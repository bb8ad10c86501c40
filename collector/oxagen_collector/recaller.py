"""Recall with the index and the model kept in memory."""

from pathlib import Path

from oxagen_collector.hook import layout
from oxagen_steering.recall.index import KeywordIndex
from oxagen_steering.recall.query import Hit, Query
from oxagen_steering.record import Record


class Recaller:
    def __init__(self, home: Path) -> None:
        self._path = home / layout.INDEX
        self.model: str | None = None

    @property
    def warm(self) -> bool:
        return self._path.exists()

    def recall(self, query: Query) -> list[Hit]:
        if not self.warm:
            return []
        with KeywordIndex(str(self._path)) as index:
            return index.recall(query)

    def serves(self, repository: str | None, *, personal: bool) -> bool:
        with KeywordIndex(str(self._path)) as index:
            return index.serves(repository, personal=personal)

    def find(self, lineage: str) -> Record | None:
        return next((record for record in self.records() if record.lineage == lineage), None)

    def records(self) -> list[Record]:
        with KeywordIndex(str(self._path)) as index:
            return [Record.model_validate_json(document) for document in index.documents()]

    def close(self) -> None:
        pass
