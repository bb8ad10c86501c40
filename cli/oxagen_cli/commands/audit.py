from typing import Annotated

import typer

from oxagen_cli import terminal
from oxagen_cli.administration import DatabaseUrl, WorkspaceName, open_store
from oxagen_cli.options import Json, whole_number


def audit(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only what this person did.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", parser=whole_number, help="The most entries to show.")] = 50,
    workspace: WorkspaceName = "default",
    database: DatabaseUrl = None,
    as_json: Json = False,
) -> None:
    """Show who did what on the server, newest first. Run it on the server's machine."""
    from oxagen_cli.tables import Row, print_table
    from oxagen_curator.audit import list_entries
    from oxagen_steering.messages.base import storable

    with open_store(database, workspace) as context:
        entries = list_entries(context, limit, person and str(storable(person)))
    if as_json:
        terminal.print_json({"entries": entries})
    elif not entries:
        terminal.say("No entries.")
    else:
        rows = [
            Row(
                (f"{each.at.astimezone():%Y-%m-%d %H:%M}", each.person, each.role, each.operation, each.outcome),
                " ".join(each.ids),
            )
            for each in entries
        ]
        print_table(("WHEN", "WHO", "ROLE", "OPERATION", "OUTCOME", "IDS"), rows)
