"""The default branch's history. Only first parents count: they say when something was merged."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from oxagen_curator.forge.clone import Clone

_FIRST_PARENTS = ("--first-parent", "--no-show-signature")


class FileChange(NamedTuple):
    path: str
    before: str | None
    after: str | None
    """Blob ids. None where there was no regular file."""


class Commit(NamedTuple):
    sha: str
    at: datetime
    author: str
    subject: str
    changes: list[FileChange]


def commit_as_of(clone: Clone, tip: str, moment: datetime) -> str | None:
    latest = f"--min-age={max(int(moment.timestamp()), 1)}"
    return clone.git.run("rev-list", "-1", "--first-parent", latest, tip) or None


def changed_at(clone: Clone, tip: str, path: str) -> datetime | None:
    seconds = clone.git.run("log", "-1", *_FIRST_PARENTS, "--format=%ct", tip, "--", f":(literal){path}")
    return _moment(seconds) if seconds else None


def steering_commits(clone: Clone, tip: str) -> Iterator[Commit]:
    """Newest first."""
    raw = ("-m", "--root", "--raw", "-z", "--no-renames", "--no-abbrev", "--no-follow")
    listing = clone.git.run("log", *_FIRST_PARENTS, *raw, "--format=%H%n%ct%n%an%n%s", tip, "--", "steering/")
    fields, commit = iter(listing.split("\0")), None
    for field in filter(None, fields):
        if commit and field.lstrip("\n").startswith(":"):
            old_mode, new_mode, old, new, _ = field.lstrip("\n:").split()
            before, after = (
                sha if mode.startswith("100") else None for mode, sha in ((old_mode, old), (new_mode, new))
            )
            commit.changes.append(FileChange(next(fields), before, after))
            continue
        if commit:
            yield commit
        sha, seconds, author, subject = field.split("\n", 3)
        commit = Commit(sha, _moment(seconds), author, subject, [])
    if commit:
        yield commit


def _moment(seconds: str) -> datetime:
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(0, UTC)
