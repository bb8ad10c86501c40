"""Records grow stronger while their lesson keeps coming up, and are archived when it has stopped."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from oxagen_curator.curation.recurrence import Recurrence, runs_since
from oxagen_curator.proposals.editing import Revision
from oxagen_steering.messages.workspace import PublishedRecord
from oxagen_steering.record import Record
from oxagen_steering.settings import CurateSettings
from oxagen_steering.vocabulary import FORCES_OF_KIND


def strengthenings(
    records: Iterable[PublishedRecord], recurrence: Recurrence, settings: CurateSettings
) -> Iterator[Revision]:
    steps = (settings.rule_after_runs, settings.must_after_runs, settings.always_after_runs)
    for published in records:
        runs, record = runs_since(recurrence, published.lineage, published.merged_at), published.as_record()
        level = max((level for level, needed in enumerate(steps, 1) if runs >= needed), default=0)
        if level and (stronger := _at_level(record, level)) != record:
            was = f"{record.kind}, {record.force}"
            reason = f"{runs} runs have needed this lesson since it was merged. It was {was}."
            yield Revision(stronger, f"strengthen-{level}", reason)


def _at_level(record: Record, level: int) -> Record:
    """First a rule, then binding, then in every run."""
    changes: dict[str, object] = {}
    if "must" not in FORCES_OF_KIND[record.kind]:
        changes["kind"] = "code-rule"
    if record.force in ("info", "may"):
        changes["force"] = "should"
    if level >= 2 and record.force != "must":
        changes |= {"force": "must", "load": record.load or "relevant"}
    if level >= 3 and not record.loads_always:
        changes["load"] = "always"
    return record.model_copy(update=changes)


def archivings(records: Iterable[PublishedRecord], now: datetime, settings: CurateSettings) -> Iterator[Revision]:
    for record in records:
        days = (now - record.active_at).days
        if days >= settings.archive_after_days and record.force != "must":
            archived = record.as_record().model_copy(update={"status": "archived"})
            # If it is kept, the question comes up again only after it has been needed and then forgotten once more.
            yield Revision(
                archived, f"archive-{record.active_at:%Y-%m-%d}", f"Neither served nor used for {days} days."
            )
