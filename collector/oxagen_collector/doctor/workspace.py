"""The curator's side, through its interface alone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oxagen_collector.doctor.findings import Finding, ago, finding
from oxagen_collector.enrolment import load_enrolment
from oxagen_steering.interface import Curator
from oxagen_steering.messages.workspace import Workspace, WorkspaceStatus
from oxagen_steering.wording import counted

_STALE_AFTER = timedelta(days=1)


def describe_store(status: WorkspaceStatus) -> Finding:
    memories = counted(sum(status.memories.values()), "memory", "memories")
    return finding("store", "ok", f"{memories} and {counted(status.records, 'merged record')}.")


def check_server(home: Path, curator: Curator | None) -> Iterator[Finding]:
    if curator and (enrolment := load_enrolment(home)):
        caller = curator.identify_caller()
        yield finding(
            "server", "ok", f"{enrolment.url} knows this host as {caller.person}'s, with a {caller.role} token."
        )


def check_sync(workspace: Workspace, status: WorkspaceStatus) -> Iterator[Finding]:
    at, fix = status.synced_at, "Run `oxagen sync`."
    # In a workspace of one's own, records seldom change without Oxagen knowing.
    if workspace.hosted and (at is None or datetime.now(UTC) - at > _STALE_AFTER):
        yield finding("sync", "warning", f"Last synced {ago(at)}." if at else "Never synced.", fix)
    else:
        yield finding("sync", "ok", f"Last synced {ago(at)}." if at else "Nothing to sync yet.")
    for problem in status.withheld:
        fix = "Correct it on the default branch, then run `oxagen sync`."
        yield finding("withheld", "warning", problem.message, fix, problem.subject)


def check_forge(curator: Curator, workspace: Workspace) -> Iterator[Finding]:
    forge = curator.check_forge()
    if not workspace.hosted:
        yield finding("forge", "ok", f"Local, at {workspace.steering}")
        return
    yield finding("forge", "ok", f"{workspace.steering} answers and accepts the token.")
    if forge.public:
        yield finding("forge", "note", "The repository is public, so anyone can read what is proposed.")
    if forge.protected:
        yield finding("branch", "ok", f"{forge.default_branch} is protected.")
    elif forge.protected is False:
        cause = f"{forge.default_branch} is not protected, so one push can steer every agent without review."
        yield finding("branch", "warning", cause, "Require a pull request for it in the repository's settings.")
