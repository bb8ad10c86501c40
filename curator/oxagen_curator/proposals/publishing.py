"""Puts drafts into a pull request, as one commit."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from oxagen_curator.forge.clone import BranchMoved
from oxagen_curator.forge.protocol import PullRequest
from oxagen_curator.proposals import book
from oxagen_curator.proposals.description import as_proposed, describe
from oxagen_curator.proposals.desk import Desk
from oxagen_curator.proposals.drafting import Draft
from oxagen_curator.proposals.naming import numbered, unused
from oxagen_curator.proposals.recovery import interrupted, recover
from oxagen_curator.published import valid_records
from oxagen_curator.store.database import AnyRow
from oxagen_steering.errors import OxagenError
from oxagen_steering.messages.proposals import ProposedRecord
from oxagen_steering.record import Record
from oxagen_steering.record_file import render_record

_README = (
    b"# Steering\n\nEach Markdown file below this folder is a record. Once merged, it is served to coding agents.\n"
)


def publish(
    desk: Desk, drafts: Sequence[Draft], purpose: str, branch_stem: str, joining: AnyRow | None
) -> tuple[PullRequest, list[ProposedRecord]]:
    """Add to the pull request `joining`, or open one. Raises `BranchMoved` if someone else pushed first."""
    context = desk.context
    branch = joining.branch if joining else _free_branch(desk, branch_stem)
    parent = (joining and desk.clone.tip(branch)) or desk.base or _start_repository(desk)
    records, files = _place(desk, drafts, parent)
    proposed = [
        as_proposed(record, draft.reason, draft.force_words) for record, draft in zip(records, drafts, strict=True)
    ]
    commit = desk.clone.commit(parent, files, _commit_message(list(files)), context.person) if files else parent

    with context.database.write() as connection:
        pull_id = joining.id if joining else book.begin_pull(context, connection, purpose, branch)
        book.add_pending(connection, pull_id, commit, proposed)
    try:
        desk.clone.push(commit, branch)
        pull = desk.forge.get(joining.number) if joining else desk.forge.open(branch, *describe(context, proposed))
    except BranchMoved:
        book.discard_pending(context, pull_id)
        raise
    except OxagenError:
        _tidy_up(desk)
        raise
    book.confirm_pending(context, pull_id, pull, desk.proposed(commit))
    return pull, proposed


def _tidy_up(desk: Desk) -> None:
    """Leave no stray branch. If the remote is out of reach for this too, the next operation does it."""
    with suppress(OxagenError):
        desk.clone.fetch()
        for row in interrupted(desk):
            if row.number is None and desk.forge.find(row.branch) is None:
                recover(desk, row)


def _free_branch(desk: Desk, stem: str) -> str:
    """A push to the branch of a merged or closed pull request would not reopen it."""
    taken = desk.clone.branches() | {row.branch for row in book.find_pulls(desk.context)}
    return next(name for name in numbered(stem) if name not in taken and desk.forge.find(name) is None)


def _start_repository(desk: Desk) -> str:
    """An empty repository has no branch to propose to."""
    commit = desk.clone.commit(None, {"steering/README.md": _README}, "Start steering", desk.context.person)
    desk.clone.push(commit, desk.clone.default_branch)
    return commit


def _place(desk: Desk, drafts: Sequence[Draft], parent: str) -> tuple[list[Record], dict[str, bytes]]:
    """Each draft's record under a free name, and the files to write."""
    taken = _names_in_use(desk, parent)
    # A push that outlived its killed command can land after we gave it up.
    landed = {record.memories[0]: record for record in valid_records(desk.proposed(parent)) if record.memories}
    records, files = [], {}
    for draft in drafts:
        record = draft.record
        if record.memories and record.memories[0] in landed:
            records.append(landed[record.memories[0]].model_copy(update={"provenance": record.provenance}))
            continue
        lineage = unused(record.lineage, taken)
        taken.add(lineage)
        path = str(PurePosixPath(record.path).with_stem(lineage))
        records.append(record.model_copy(update={"lineage": lineage, "path": path}))
        files[path] = render_record(records[-1]).encode()
    return records, files


def _names_in_use(desk: Desk, parent: str) -> set[str]:
    """Lineages and file stems, in lower case since some file systems ignore it. Dropped records keep theirs."""
    files = desk.reader.files(desk.base) | desk.reader.files(parent)
    pulls = book.open_pulls(desk.context)
    paths = [*files, *(path for pull in pulls for path in pull.paths)]
    names = [PurePosixPath(path).stem for path in paths] + [record.lineage for record in valid_records(files)]
    names += [proposal.record.lineage for pull in pulls for proposal in book.proposals_of(desk.context, pull.id)]
    return {name.lower() for name in names}


def _commit_message(paths: Sequence[str]) -> str:
    if len(paths) == 1:
        return f"Propose the record {PurePosixPath(paths[0]).stem}"
    return "\n".join([f"Propose {len(paths)} records", "", *paths])
