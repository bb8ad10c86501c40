from typing import Annotated, get_args

import typer

from oxagen_cli import options, terminal
from oxagen_cli.commands.memory import listing
from oxagen_cli.options import Json
from oxagen_cli.wiring import open_session


def list_entities(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Only names that contain this.", show_default=False)] = "",
    kind: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Any of file, symbol, command, commit.")] = None,
    repository: listing.Repositories = None,
    limit: listing.Limit = 50,
    offset: listing.Offset = 0,
    no_collect: listing.NoCollect = False,
    as_json: Json = False,
) -> None:
    """List the files, symbols and commands that memories and records name."""
    from oxagen_cli.tables import Row, print_table
    from oxagen_steering.entities import EntityKind
    from oxagen_steering.messages.search import EntityQuery

    query = EntityQuery(
        text=text,
        kinds=options.choices("--kind", kind, get_args(EntityKind)),
        repositories=listing.repository_filters(repository),
        limit=limit,
        offset=offset,
    )
    with open_session() as session:
        if not no_collect:
            listing.collect_first(session)
        page = session.curator.list_entities(query)
    if as_json:
        terminal.print_json(page)
    elif page.rows:
        rows = [Row((f"{row.memories:,}", f"{row.records:,}", row.kind), row.name) for row in page.rows]
        print_table(("MEMORIES", "RECORDS", "KIND", "NAME"), rows)
        if len(page.rows) < page.total:
            terminal.say()
            terminal.say(f"Rows {offset + 1:,} to {offset + len(page.rows):,} of {page.total:,}.")
        terminal.suggest("To see the memories that name one: `oxagen memory search NAME`")
    else:
        terminal.say("--offset and --limit leave no rows." if page.total else "No memory or record names such a thing.")
