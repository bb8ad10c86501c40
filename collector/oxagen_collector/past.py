"""Recall over the records of an earlier day, through an index that is thrown away afterwards."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from oxagen_collector.hook import layout
from oxagen_steering.interface import Curator
from oxagen_steering.progress import Progress
from oxagen_steering.recall.build import build_index
from oxagen_steering.recall.index_files import VECTORS
from oxagen_steering.recall.recaller import Recaller
from oxagen_steering.recall.vectorising import refresh_vectors
from oxagen_steering.settings import load_settings


@contextmanager
def recaller_as_of(home: Path, curator: Curator, moment: datetime, progress: Progress) -> Iterator[Recaller]:
    records, settings = curator.list_records_as_of(moment), load_settings(home).recall
    with tempfile.TemporaryDirectory(prefix="oxagen-") as name:
        folder = Path(name)
        build_index(folder / layout.INDEX, records, "past", curator.describe_workspace(), settings)
        # Most records have not changed since, and need not be embedded again.
        with suppress(FileNotFoundError):
            shutil.copyfile(home / VECTORS, folder / VECTORS)
        refresh_vectors(folder, progress, models=home)
        with closing(Recaller(folder)) as recaller:
            yield recaller
