"""The names that hosts are asked to check."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, exists, func, select

from oxagen_curator.context import Context
from oxagen_curator.store.database import batches, upsert
from oxagen_curator.store.ids import digest
from oxagen_curator.store.schema import EPOCH, code_checks, memories, records, statement_names, statements
from oxagen_steering.citations import Name, find_citations, names_in_record
from oxagen_steering.messages.staleness import CitationList, CitationQuery, CitedNames
from oxagen_steering.record import Record

EVERYWHERE = ""
"""Stands for the repository of what is workspace-wide."""


def list_citations(context: Context, query: CitationQuery) -> CitationList:
    asked = _refactored(context, query) if query.after_refactor else query.repositories
    if query.after_refactor and not asked:
        return CitationList(repositories=())
    _read_new_statements(context)
    with context.database.read() as connection:
        workspace, cited = context.workspace(connection), cited_names(context, connection)
        own = select(code_checks).filter_by(workspace_id=context.workspace_id, host_id=query.host_id)
        checked = {(row.repository, row.digest): row.commit for row in connection.execute(own)}
    lists = []
    for repository in filter(workspace.collects, asked):
        if names := sorted(cited[repository] | cited[EVERYWHERE]):
            stamp = digest(*(f"{kind} {name}" for kind, name in names))
            paths, symbols = (tuple(name for kind, name in names if kind == each) for each in ("path", "symbol"))
            last = checked.get((repository, stamp))
            lists.append(
                CitedNames(repository=repository, paths=paths, symbols=symbols, digest=stamp, checked_commit=last)
            )
    elsewhere = {name for name, names in cited.items() if name and names} - set(query.repositories)
    return CitationList(repositories=tuple(lists), elsewhere=tuple(sorted(filter(workspace.collects, elsewhere))))


def cited_names(context: Context, connection: Connection) -> defaultdict[str, set[Name]]:
    """By repository, from the records in force and the live memories."""
    cited = memory_names(connection, _live(context))
    in_force = select(records.c.content).where(records.c.workspace_id == context.workspace_id, records.c.in_force)
    for record in map(Record.model_validate_json, connection.scalars(in_force)):
        names = names_in_record(record)
        for repository in record.repos or [EVERYWHERE]:
            cited[repository] |= names
    return cited


def memory_names(connection: Connection, *conditions: ColumnElement[bool]) -> defaultdict[str, set[Name]]:
    query = select(memories.c.scope, statement_names.c.names).where(*conditions)
    cited: defaultdict[str, set[Name]] = defaultdict(set)
    for scope, names in connection.execute(query.where(statement_names.c.statement_id == memories.c.statement_id)):
        for repository in scope.split() or [EVERYWHERE]:
            cited[repository].update(map(tuple, names))
    return cited


def _refactored(context: Context, query: CitationQuery) -> tuple[str, ...]:
    refactors = (
        select(memories.c.scope, func.max(memories.c.active_at)).where(_live(context)).filter_by(type="refactor")
    )
    own = select(*code_checks.c["repository", "at"]).filter_by(workspace_id=context.workspace_id, host_id=query.host_id)
    with context.database.read() as connection:
        latest = connection.execute(refactors.group_by(memories.c.scope)).all()
        checked = {row.repository: row.at for row in connection.execute(own)}
    news = {
        name for scope, at in latest for name in scope.split() or query.repositories if at > checked.get(name, EPOCH)
    }
    return tuple(name for name in query.repositories if name in news)


def _live(context: Context) -> ColumnElement[bool]:
    ours = (memories.c.workspace_id == context.workspace_id) & ~memories.c.personal
    return ours & memories.c.state.in_(("waiting", "in_pr"))


def _read_new_statements(context: Context) -> None:
    is_read = exists().where(statement_names.c.statement_id == memories.c.statement_id)
    with context.database.read() as connection:
        unread = connection.scalars(select(memories.c.statement_id).where(_live(context), ~is_read).distinct()).all()
    for batch in batches(unread):
        with context.database.write() as connection:
            texts = connection.execute(select(*statements.c["id", "text"]).where(statements.c.id.in_(batch)))
            rows = [
                {"statement_id": id_, "names": sorted({c.key for c in find_citations(text)})} for id_, text in texts
            ]
            if rows:
                connection.execute(upsert(statement_names).on_conflict_do_nothing(), rows)
