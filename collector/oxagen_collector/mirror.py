"""This host's copy of the merged records, in the form that the hook reads."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import AwareDatetime

from oxagen_collector.hook import layout
from oxagen_collector.install.launcher import repair_launcher
from oxagen_steering.errors import Unavailable
from oxagen_steering.home import make_private_folder
from oxagen_steering.interface import Curator
from oxagen_steering.messages.base import Message, Text
from oxagen_steering.recall.build import build_index, describe_configuration
from oxagen_steering.recall.index import KeywordIndex
from oxagen_steering.settings import load_settings

_LOCK_SECONDS = 120
_SWAP_SECONDS = 2
_FAILURE_SHOWN_FOR = timedelta(days=1)
# Damage to the file can also show as a missing fact, or one of the wrong type.
_UNREADABLE = (sqlite3.Error, KeyError, AttributeError, TypeError, ValueError)


class HookFailure(Message):
    at: AwareDatetime
    message: Text


class MirrorStatus(Message):
    records: int
    built_at: AwareDatetime | None
    """None when there is no index that the hook can read."""
    last_failure: HookFailure | None
    """The hook's latest failure, if it was within the past day."""


def refresh_mirror(home: Path, curator: Curator, progress: object = None) -> None:
    """Build the index again if it is out of date, missing or damaged. A prompt meanwhile reads the old one."""
    path = make_private_folder(home) / layout.INDEX
    with _updating(path):
        workspace, settings = curator.describe_workspace(), load_settings(home).recall
        merged = curator.fetch_merged_records(_usable_revision(path, describe_configuration(workspace, settings)))
        if merged.records is not None:
            with _replacing(path) as draft:
                build_index(draft, merged.records, merged.revision, workspace, settings)
        repair_launcher(home)


def mirror_status(home: Path) -> MirrorStatus:
    records, built_at = 0, None
    try:
        with KeywordIndex(str(home / layout.INDEX)) as index:
            if index.is_intact():
                records, built_at = index.records, datetime.fromtimestamp(index.built_at, UTC)
    except _UNREADABLE:
        pass
    return MirrorStatus(records=records, built_at=built_at, last_failure=_last_failure(home / layout.FAILURE))


def _usable_revision(path: Path, configuration: str) -> str | None:
    try:
        with KeywordIndex(str(path)) as index:
            return index.revision if index.configuration == configuration and index.is_intact() else None
    except _UNREADABLE:
        return None


@contextmanager
def _updating(path: Path) -> Iterator[None]:
    """One refresh at a time, or a slow one could put older records over newer."""
    try:
        with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise Unavailable("Another Oxagen process is still building the index.", "Try again shortly.") from error
    except (OSError, sqlite3.Error) as error:
        next_step = "Check that the disk has room and the folder is writable, then run `oxagen sync`."
        raise Unavailable(f"Cannot write {path}: {error}.", next_step) from error


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    try:
        draft.touch(mode=0o600)
        yield draft
        _swap(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _swap(draft: Path, path: Path) -> None:
    deadline = time.monotonic() + _SWAP_SECONDS
    while True:
        try:
            return os.replace(draft, path)
        except PermissionError:
            # Windows refuses for the few milliseconds that a hook has the old file open.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _last_failure(path: Path) -> HookFailure | None:
    try:
        at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        message = path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None
    return HookFailure(at=at, message=message) if datetime.now(UTC) - at < _FAILURE_SHOWN_FOR else None
