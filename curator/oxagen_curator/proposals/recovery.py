"""Finishes or undoes a proposal that was interrupted.

Proposals are stored as pending before the push. They count from the moment that a pull request holds them.
"""

from sqlalchemy import select

from oxagen_curator.proposals import book
from oxagen_curator.proposals.desk import Desk
from oxagen_curator.published import valid_records
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.schema import proposals, pull_requests
from oxagen_steering.messages.proposals import ProposedRecord


def interrupted(desk: Desk) -> list[AnyRow]:
    with_pending = select(proposals.c.pull_request_id).where(proposals.c.pending)
    return book.find_pulls(desk.context, pull_requests.c.id.in_(with_pending))


def recover(desk: Desk, row: AnyRow) -> tuple[int, list[ProposedRecord]] | None:
    """The pull request's number and the records that turn out to have reached it, if they did."""
    pending = [proposal for proposal in book.proposals_of(desk.context, row.id) if proposal.pending]
    commit = pending[0].commit
    pull = desk.forge.get(row.number) if row.number else desk.forge.find(row.branch)
    if pull is not None:
        head = desk.head_of(pull)
        cited = {memory for record in valid_records(desk.reader.files(head)) for memory in record.memories}
        # A reviewer's rebase changes the commit but not what its records cite.
        if desk.clone.is_ancestor(commit, head) or any(cited.intersection(each.record.memories) for each in pending):
            book.confirm_pending(desk.context, row.id, pull, desk.proposed(head))
            return pull.number, [proposal.record for proposal in pending]
    elif desk.clone.tip(row.branch) == commit:
        desk.clone.delete_branch(row.branch, commit)
    book.discard_pending(desk.context, row.id)
    return None
