"""Takes a forgotten text out of our account of pull requests."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select, update

from oxagen_curator.context import Context
from oxagen_curator.proposals.book import change_pull
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.schema import proposals, pull_requests
from oxagen_curator.workspace import steering_identity
from oxagen_steering.errors import Refused
from oxagen_steering.sameness import fingerprint

_WORDLESS = ("kind", "force", "effect", "repos", "memories")
_BLANK = {"path": "steering/forgotten.md", "lineage": "forgotten", "statement": "[forgotten]"}


def past_proposals(
    context: Context, connection: Connection, ids: Collection[str], fingerprints: Collection[str]
) -> list[AnyRow]:
    """Those that cite the memories or say their text. Refuses if one is still open."""
    query = select(proposals, *pull_requests.c["number", "state", "steering"]).join_from(proposals, pull_requests)
    # A change to a merged record holds that record's text, which stays.
    rows = connection.execute(query.where(pull_requests.c.workspace_id == context.workspace_id))
    found = [
        row
        for row in rows
        if any(each in ids for each in row.record["memories"])
        or (not row.record.get("change") and fingerprint(row.record["statement"]) in fingerprints)
    ]
    steering = steering_identity(context.workspace(connection))
    for row in found:
        if row.state == "open" and row.steering == steering:
            raise _still_open(row)
    return found


def _still_open(proposal: AnyRow) -> Refused:
    if (number := proposal.number) is None:
        return Refused("An interrupted promotion may have proposed it.", "Run `oxagen sync`, then try again.")
    return Refused(
        f"Pull request #{number} proposes it and is still open. Nothing was erased.",
        f"Close it with `oxagen pr close {number}`, or run `oxagen memory drop {number} {proposal.record['path']}` "
        "and merge the rest. Then run `oxagen sync` and try again.",
    )


def blank_proposals(connection: Connection, found: Sequence[AnyRow]) -> None:
    """The rows stay, so that the other memories they cite still know their pull request."""
    for row in found:
        blank = {name: row.record[name] for name in _WORDLESS} | _BLANK
        connection.execute(update(proposals).where(proposals.c.id == row.id).values(record=blank))
        # A record's path is made of its first words.
        paths = connection.execute(select(pull_requests.c.paths).filter_by(id=row.pull_request_id)).scalar_one()
        if row.state != "merged":
            change_pull(connection, row.pull_request_id, paths=[p for p in paths if p != row.record["path"]])
