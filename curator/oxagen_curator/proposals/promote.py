"""Proposes waiting memories as records."""

from collections.abc import Sequence

from oxagen_curator.context import Context
from oxagen_curator.forge.clone import BranchMoved
from oxagen_curator.memories.states import choose
from oxagen_curator.proposals import book
from oxagen_curator.proposals.description import refresh_description, with_evidence
from oxagen_curator.proposals.desk import Desk, open_desk
from oxagen_curator.proposals.drafting import Draft, chosen_classification, draft_records
from oxagen_curator.proposals.publishing import publish
from oxagen_curator.proposals.recovery import interrupted, recover
from oxagen_curator.proposals.settling import sync
from oxagen_curator.published import valid_records
from oxagen_steering.errors import BadInput, NeedsConfirmation, NotFound, Unavailable
from oxagen_steering.limits import RECORDS_PER_PULL_REQUEST
from oxagen_steering.messages.proposals import PromoteRequest, Promotion, ProposedRecord

PURPOSE = "memory"
_ATTEMPTS = 4


def promote(context: Context, request: PromoteRequest) -> Promotion:
    chosen_classification(request)
    if request.statement is not None and not request.statement.strip():
        raise BadInput("--statement is empty.", "Give the record's text, or leave the flag out.")
    with open_desk(context) as desk:
        number, finished = _finish_interrupted(desk, request)
        for _ in range(_ATTEMPTS):
            sync(desk)
            try:
                promotion = _attempt(desk, request)
            except BranchMoved:
                desk.clone.fetch()
            else:
                return _including(context, promotion, number, finished)
    raise Unavailable("The pull request keeps changing while we add to it.", "Run the command again.")


def _finish_interrupted(desk: Desk, request: PromoteRequest) -> tuple[int | None, list[ProposedRecord]]:
    """The records that an earlier, interrupted run of this very request had already got into a pull request."""
    with desk.context.database.read() as connection:
        asked = {memory.id for memory in choose(desk.context, connection, request.ids, ("waiting",))[0]}
    for row in interrupted(desk):
        number, records = recover(desk, row) or (None, [])
        if finished := [record for record in records if asked.intersection(record.memories)]:
            return number, finished
    return None, []


def _including(context: Context, promotion: Promotion, number: int | None, finished: list[ProposedRecord]) -> Promotion:
    if number is None or (pull := book.find_pull(context, number)).state != "open":
        return promotion
    cited = {memory for record in finished for memory in record.memories}
    return Promotion(
        pull_request=book.summarise(pull),
        records=(*finished, *promotion.records),
        skipped=tuple(skipped for skipped in promotion.skipped if skipped.id not in cited),
        warnings=promotion.warnings,
    )


def _attempt(desk: Desk, request: PromoteRequest) -> Promotion:
    context = desk.context
    _check_lineages(desk, request)
    drafts, skipped = draft_records(context, request)
    joining = next((pull for pull in book.open_pulls(context) if pull.purpose == PURPOSE), None)
    room = max(RECORDS_PER_PULL_REQUEST - (len(joining.paths) if joining else 0), 0)
    for draft in drafts[room:]:
        skipped += draft.skipped(f"A pull request holds {RECORDS_PER_PULL_REQUEST} records. Merge or close it first.")
    if not drafts[:room]:
        return Promotion(pull_request=None, records=(), skipped=tuple(skipped))
    confirm_audience(desk, request.public_ok)

    today = context.now().astimezone().date()
    pull, proposed = publish(desk, drafts[:room], PURPOSE, f"{PURPOSE}/{today}", joining)
    if pull.state != "open":
        raise BranchMoved(f"Pull request #{pull.number} ended while we added to it.")
    warnings = [*_scope_warnings(desk, drafts[:room]), refresh_description(desk, pull)]
    return Promotion(
        pull_request=book.summarise(book.find_pull(context, pull.number)),
        records=tuple(with_evidence(context, proposed)),
        skipped=tuple(skipped),
        warnings=tuple(filter(None, warnings)),
    )


def confirm_audience(desk: Desk, public_ok: bool) -> None:
    """Asked even when the answer cannot matter: it proves the token before anything is pushed."""
    if desk.forge.is_public() and not public_ok:
        cause = f"{desk.workspace.steering} is public, so anyone could read what you propose."
        raise NeedsConfirmation(cause, "Pass --yes to go ahead.")


def _check_lineages(desk: Desk, request: PromoteRequest) -> None:
    known = {record.lineage for record in valid_records(desk.reader.files(desk.base))}
    known |= {
        each.record.lineage
        for pull in book.open_pulls(desk.context)
        for each in book.proposals_of(desk.context, pull.id)
    }
    for lineage in (*request.supersedes, *request.compatible_with):
        if lineage not in known:
            raise NotFound(f"No record has the lineage {lineage!r}.", "`oxagen steering list` shows the lineages.")


def _scope_warnings(desk: Desk, drafts: Sequence[Draft]) -> list[str]:
    named = {repo for draft in drafts for repo in draft.record.repos}
    outside = sorted(named - set(desk.workspace.repos)) if desk.workspace.repos else []
    return [f"{repo} is not in the workspace, so nothing is served there until it is added." for repo in outside]
