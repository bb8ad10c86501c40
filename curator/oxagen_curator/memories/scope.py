"""Which memories a workspace shows, and finding one by what a person typed."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, select, true

from oxagen_curator.context import Context
from oxagen_curator.store.database import AnyRow
from oxagen_curator.store.ids import MEMORY_PREFIX
from oxagen_curator.store.schema import hosts, memories, tallies
from oxagen_steering.errors import NotFound
from oxagen_steering.messages.base import storable
from oxagen_steering.messages.workspace import Workspace

_LIST_THEM = "`oxagen memory list` shows the ids."


def scope_of(repositories: Iterable[str]) -> str:
    return " ".join(sorted(set(repositories)))


def admits(workspace: Workspace, scope: str, personal: bool) -> bool:
    if personal:
        return workspace.personal
    return not scope or any(workspace.collects(repository) for repository in scope.split())


def known_scopes(context: Context, connection: Connection) -> list[tuple[str, bool]]:
    query = select(tallies.c.scope, tallies.c.personal).where(tallies.c.workspace_id == context.workspace_id)
    return [(scope, personal) for scope, personal in connection.execute(query.distinct())]


def visible(context: Context, connection: Connection) -> ColumnElement[bool]:
    """Narrowing the workspace hides what was collected outside it; widening shows it again."""
    workspace = context.workspace(connection)
    known = known_scopes(context, connection)
    hidden = [scope for scope, personal in known if not personal and not admits(workspace, scope, personal)]
    shown: ColumnElement[bool] = memories.c.personal | memories.c.scope.not_in(hidden) if hidden else true()
    return (shown if workspace.personal else shown & ~memories.c.personal) & within_reach(context)


def within_reach(context: Context) -> ColumnElement[bool]:
    """Only a curator sees other people's memories."""
    if context.role == "curator":
        return true()
    own = select(hosts.c.id).filter_by(workspace_id=context.workspace_id, person=context.person)
    return memories.c.host_id.in_(own.correlate(None))


def find_memory(context: Context, connection: Connection, typed: str) -> AnyRow:
    """By any unique prefix of its id, in any case, with or without `mem_`."""
    typed = str(storable(typed)).strip()
    rest = typed.upper().removeprefix(MEMORY_PREFIX.upper()).rstrip(".…")
    prefix = MEMORY_PREFIX + rest
    matching = memories.c.id.between(prefix, prefix + "~") & (memories.c.workspace_id == context.workspace_id)
    query = select(memories).where(matching, visible(context, connection)).limit(2)
    found = connection.execute(query).all() if rest else []
    if not found:
        raise NotFound(f"No memory has the id {typed!r}.", _LIST_THEM)
    if len(found) > 1:
        raise NotFound(f"Several memories have an id that starts with {typed!r}.", f"Give more of it; {_LIST_THEM}")
    return found[0]
