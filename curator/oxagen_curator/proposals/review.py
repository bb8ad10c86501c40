"""Showing, merging and closing a pull request."""

from oxagen_curator.context import Context
from oxagen_curator.proposals import book
from oxagen_curator.proposals.description import standing_records, with_evidence
from oxagen_curator.proposals.desk import Desk, open_desk
from oxagen_curator.proposals.draft import Draft
from oxagen_curator.proposals.screening import check_together, files_after
from oxagen_curator.proposals.settling import sync
from oxagen_curator.published import valid_records
from oxagen_steering.errors import Refused
from oxagen_steering.messages.proposals import ProposedRecord, PullRequestDetail
from oxagen_steering.messages.workspace import SyncReport
from oxagen_steering.record import Record


def show_pull_request(context: Context, number: int) -> PullRequestDetail:
    with open_desk(context) as desk:
        sync(desk)
        row = book.find_pull(context, number)
        pull = desk.forge.get(number)
        head = desk.head_of(pull)
        if row.state == "open":
            records = standing_records(desk, row.id, head)
            others = sorted(set(desk.changes(head)) - {record.path for record in records})
        else:
            records, others = _final_records(desk, pull.merge_commit or head, row.paths), []
    details = {
        "title": pull.title,
        "body": pull.body,
        "head": head,
        "records": with_evidence(context, records),
        "other_paths": others,
    }
    return PullRequestDetail.model_validate(row._asdict() | details)


def _final_records(desk: Desk, commit: str, paths: list[str]) -> list[ProposedRecord]:
    return [Draft(record, "").proposed for record in valid_records(desk.reader.files(commit)) if record.path in paths]


def merge_pull_request(context: Context, number: int, head: str) -> SyncReport:
    with open_desk(context) as desk:
        _require_open(desk, number)
        if not desk.workspace.hosted:
            _require_sound_records(desk, number)
        desk.forge.merge(number, head, context.person)
        desk.clone.fetch()
        return sync(desk)


def close_pull_request(context: Context, number: int) -> SyncReport:
    with open_desk(context) as desk:
        _require_open(desk, number)
        desk.forge.close(number)
        desk.clone.fetch()
        return sync(desk)


def _require_open(desk: Desk, number: int) -> None:
    sync(desk)
    if (state := book.find_pull(desk.context, number).state) != "open":
        raise Refused(f"Pull request #{number} is already {state}.", "`oxagen pr list` shows the open ones.")


def _require_sound_records(desk: Desk, number: int) -> None:
    head = desk.head_of(desk.forge.get(number))
    proposed, merged = desk.proposed(head), desk.reader.files(desk.base)
    failures = [(path, file.problem) for path, file in proposed.items() if file.problem]
    # New cues do not bring a record's old conflicts into question.
    before = {_substance(record) for record in valid_records(merged)}
    introduced = [record for record in valid_records(proposed) if _substance(record) not in before]
    findings = check_together(desk, introduced, files_after(desk, head))
    for path, problem in [*failures, *((each.path, each.message) for each in findings if each.level == "error")]:
        next_step = f"Mend it on the branch, or run `oxagen memory drop {number} {path}`."
        raise Refused(f"{path} fails its checks. {problem}", next_step)


def _substance(record: Record) -> str:
    return record.model_dump_json(exclude={"when", "cues", "description", "provenance", "kind", "force", "load"})
