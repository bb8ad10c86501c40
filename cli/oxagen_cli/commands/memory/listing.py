from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, get_args

import typer

from oxagen_cli import options, terminal, wording
from oxagen_cli.options import Json, whole_number
from oxagen_cli.wiring import Session, open_session
from oxagen_steering.vocabulary import ORIGINS, MemoryState

if TYPE_CHECKING:
    from oxagen_steering.messages.memories import MemoryPage, MemoryQuery, MemoryRow

STATES: tuple[MemoryState, ...] = get_args(MemoryState)

Harnesses = Annotated[list[str] | None, typer.Option(metavar="A,B", help=f"Any of {', '.join(ORIGINS)}.")]
Agents = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Agents' ids or subagents' names.")]
Repositories = Annotated[
    list[str] | None,
    typer.Option("--repository", "--repo", metavar="A,B", help="Names such as acme/api, or checkouts' paths."),
]
Types = Annotated[list[str] | None, typer.Option("--type", metavar="A,B", help="Types, such as feedback or project.")]
Limit = Annotated[int, typer.Option(parser=whole_number, metavar="N", help="Most rows to show.")]
Offset = Annotated[int, typer.Option(parser=whole_number, metavar="N", help="Rows to skip.")]
NoCollect = Annotated[bool, typer.Option("--no-collect", help="Never collect first.")]


def list_memories(
    state: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help=f"Any of {', '.join(STATES)}; or all. Default: waiting,in_pr."),
    ] = None,
    harness: Harnesses = None,
    agent: Agents = None,
    repository: Repositories = None,
    type_: Types = None,
    limit: Limit = 50,
    offset: Offset = 0,
    no_collect: NoCollect = False,
    as_json: Json = False,
) -> None:
    """List memories, the most used first.

    Collects first unless a pass has just run. Memories that say the same share a row, and one that contradicts
    another or a record is marked.
    """
    from oxagen_steering.messages.memories import MemoryQuery

    query = MemoryQuery(
        states=chosen_states(state) or MemoryQuery().states,
        harnesses=options.choices("--harness", harness, ORIGINS),
        agents=options.items(agent),
        repositories=repository_filters(repository),
        types=tuple(name.lower() for name in options.items(type_)),
        limit=limit,
        offset=offset,
    )
    with open_session() as session:
        if not no_collect:
            collect_first(session)
        page = session.curator.list_memories(query)
        if as_json:
            terminal.print_json(page)
        elif page.rows:
            print_page(page, offset, may_curate=session.may_curate())
        else:
            _explain_empty(session, query, page.total)


def collect_first(session: Session) -> None:
    collection = session.collect_if_stale()
    terminal.warn_of("Skipped", collection.new_problems)
    if lasting := len(collection.problems) - len(collection.new_problems):
        terminal.warn(f"Still skipping {wording.count(lasting, 'item')}. `oxagen status` has the details.")
    if collection.paused:
        terminal.warn("Amnesia is on, so nothing new was collected.")


def chosen_states(values: list[str] | None) -> tuple[MemoryState, ...]:
    chosen = options.choices("--state", values, (*STATES, "all"))
    return tuple(state for state in STATES if state in chosen or "all" in chosen)


def repository_filters(values: list[str] | None) -> tuple[str, ...]:
    return tuple(map(_repository_filter, options.items(values)))


def _repository_filter(value: str) -> str:
    return options.checkout_repository("--repository", value) if options.is_path(value) else value


def print_page(page: MemoryPage, offset: int, *, may_curate: bool) -> None:
    from oxagen_cli.tables import Row, print_table

    rows = [
        Row((row.short_id, wording.uses(row.uses), row.state), row.statement, describe_origin(row)) for row in page.rows
    ]
    print_table(("ID", "USES", "STATE", "MEMORY"), rows)
    terminal.say()
    end = offset + len(page.rows)
    if len(page.rows) < page.total:
        more = f" For more, add --offset {end}." if end < page.total else ""
        terminal.say(f"Rows {offset + 1:,} to {end:,} of {page.total:,}.{more}")
    if not all(row.compared for row in page.rows):
        terminal.say("Some of these are not yet compared with the rest; `oxagen collect` finishes that.")
    then = ", then `promote ID` or `dismiss ID`" if may_curate else ". A curator decides which to propose"
    terminal.say(f"Next: `oxagen memory show ID`{then}.", "dim")


def describe_origin(row: MemoryRow) -> str:
    places = [name.partition("/")[2] for name in row.repositories] or ["personal" if row.personal else ""]
    origin = ", ".join(filter(None, [*places, row.type, row.harness, row.subagent]))
    return " ".join(filter(None, [f"(+{len(row.same)} same)" if row.same else "", _conflict_mark(row), origin]))


def _conflict_mark(row: MemoryRow) -> str:
    if not row.conflicts:
        return ""
    first, *rest = row.conflicts
    return f"(conflicts with {first.short_id or f'record {first.record}'}{f' and {len(rest)} more' if rest else ''})"


def _explain_empty(session: Session, query: MemoryQuery, total: int) -> None:
    if total:
        terminal.say(f"The list has {wording.count(total, 'row')}, and --offset and --limit leave none.")
        return
    if summary := wording.by_state(session.curator.report_status().memories):
        narrowed = query.harnesses or query.agents or query.repositories or query.types
        terminal.say("No memory passes those filters." if narrowed else f"No memory is {' or '.join(query.states)}.")
        terminal.suggest(f"The workspace has {summary}. See them: `oxagen memory list --state all`")
        return
    from oxagen_collector.collect import last_report

    collection = last_report(session.home)
    if collection is None:
        terminal.say("Nothing has been collected yet.")
        terminal.suggest("To collect: `oxagen collect`")
    elif collection.left_out:
        terminal.say("No memories from this workspace. Those from other folders were left private.")
        terminal.suggest("To see which and why: `oxagen collect`")
    else:
        terminal.say("No memories yet. They appear here once your coding agents have saved some.")
        terminal.suggest("To see the whole loop on sample memories: `oxagen demo`")
