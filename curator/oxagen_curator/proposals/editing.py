"""Drafts that change merged records."""

from collections.abc import Iterable
from typing import NamedTuple

from oxagen_curator.proposals.desk import Desk
from oxagen_curator.proposals.draft import Draft
from oxagen_steering.record import Record
from oxagen_steering.record_file import edit_record


class Revision(NamedTuple):
    record: Record
    """As it should become."""
    change: str
    """Names the change. The curator proposes each to a record only once."""
    reason: str


def edit(desk: Desk, revisions: Iterable[Revision]) -> list[Draft]:
    blobs = desk.clone.files(desk.base) if desk.base else {}
    return [
        Draft(record, reason, change=change, edited_file=edit_record(desk.clone.read(blobs[record.path].sha), record))
        for record, change, reason in revisions
        if record.path in blobs
    ]
