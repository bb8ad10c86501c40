"""Drafts that change merged records."""

from collections.abc import Iterable

from oxagen_curator.proposals.desk import Desk
from oxagen_curator.proposals.draft import Draft
from oxagen_steering.record import Record
from oxagen_steering.record_file import edit_record


def edit(desk: Desk, changes: Iterable[tuple[Record, str]]) -> list[Draft]:
    """Each record as it should become, with the reason."""
    blobs = desk.clone.files(desk.base) if desk.base else {}
    return [
        Draft(record, reason, edited_file=edit_record(desk.clone.read(blobs[record.path].sha), record))
        for record, reason in changes
        if record.path in blobs
    ]
