"""Keeps what hosts found. For each name, the newest commit has the last word."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from oxagen_curator.context import Context
from oxagen_curator.staleness.findings import STALE
from oxagen_curator.staleness.names import EVERYWHERE, cited_names, memory_names
from oxagen_curator.store.database import AnyRow, batches, upsert
from oxagen_curator.store.schema import EPOCH, code_checks, code_findings, memories, workspaces
from oxagen_steering.citations import Name, find_citations
from oxagen_steering.errors import Refused
from oxagen_steering.messages.staleness import CodeReceipt, CodeReport, NameFinding


def store_report(context: Context, report: CodeReport) -> CodeReceipt:
    place = {"workspace_id": context.workspace_id, "repository": report.repository}
    with context.database.read() as connection:
        if not context.workspace(connection).collects(report.repository):
            raise Refused(f"{report.repository} is not one of the workspace's repositories.")
        cited = cited_names(context, connection)
    wanted = cited[report.repository] | cited[EVERYWHERE]
    with context.database.write() as connection:
        known = {(row.kind, row.name): row for row in connection.execute(select(code_findings).filter_by(**place))}
        found = {(each.kind, each.name): each for each in report.findings}
        taken = {key: found[key] for key in found.keys() & wanted if _overrules(report, found[key], known.get(key))}
        if outdated := [{"k": kind, "n": name} for kind, name in known.keys() - (wanted - taken.keys())]:
            by_name = delete(code_findings).filter_by(**place, kind=bindparam("k"), name=bindparam("n"))
            connection.execute(by_name, outdated)
        if taken:
            as_of = report.model_dump(include={"commit", "committed_at", "depth"})
            connection.execute(insert(code_findings), [place | as_of | dict(each) for each in taken.values()])
        _note_check(context, connection, report)
        news = {key for key, finding in taken.items() if _is_news(finding, known.get(key))}
        if urgent := _follows_a_refactor(context, connection, report.repository, news):
            connection.execute(update(workspaces).filter_by(id=context.workspace_id).values(curated_at=EPOCH))
    return CodeReceipt(newly_stale=len(news), urgent=urgent)


def forget_names(context: Context, connection: Connection, texts: Iterable[str]) -> None:
    """Hosts then check afresh, which brings back the names that something else still cites."""
    for batch in batches({citation.name for text in texts for citation in find_citations(text)}):
        named = (
            delete(code_findings).filter_by(workspace_id=context.workspace_id).where(code_findings.c.name.in_(batch))
        )
        if connection.execute(named).rowcount:
            connection.execute(update(code_checks).filter_by(workspace_id=context.workspace_id).values(digest=""))


def _overrules(report: CodeReport, finding: NameFinding, known: AnyRow | None) -> bool:
    if known is None:
        return True
    # A host looks only so far back for a symbol.
    if (finding.kind, finding.state, known.state) == ("symbol", "unknown", "gone"):
        return False
    # Either is enough: a clock can be wrong, and a rewritten history can be shorter.
    is_newer = report.committed_at > known.committed_at or report.depth > known.depth
    return bool(is_newer or report.commit == known.commit)


def _is_news(finding: NameFinding, known: AnyRow | None) -> bool:
    before = (known.state, known.new_name) if known else None
    return finding.state in STALE and (finding.state, finding.new_name) != before


def _note_check(context: Context, connection: Connection, report: CodeReport) -> None:
    place = {"workspace_id": context.workspace_id, "repository": report.repository, "host_id": report.host_id}
    latest = {"commit": report.commit, "digest": report.digest, "at": context.now()}
    write = upsert(code_checks).values(place | latest)
    connection.execute(write.on_conflict_do_update(index_elements=list(code_checks.primary_key), set_=latest))


def _follows_a_refactor(context: Context, connection: Connection, repository: str, news: Collection[Name]) -> bool:
    if not news:
        return False
    touched = memory_names(connection, memories.c.workspace_id == context.workspace_id, memories.c.type == "refactor")
    named = {name for _, name in touched[repository] | touched[EVERYWHERE]}
    return any(f"{a}/".startswith(f"{b}/") or b.startswith(f"{a}/") for _, a in news for b in named)
