from typing import Annotated

import typer

from oxagen_cli import completion, options, terminal, wording
from oxagen_cli.options import Json
from oxagen_cli.progress import working
from oxagen_cli.wiring import open_session


def log(
    lineage: Annotated[
        str | None,
        typer.Argument(autocompletion=completion.lineages, help="A lineage or a path. Default: every record."),
    ] = None,
    limit: Annotated[int, typer.Option(parser=options.whole_number, metavar="N", help="Most changes shown.")] = 50,
    as_json: Json = False,
) -> None:
    """Show a record's history in git, newest first."""
    from oxagen_cli.tables import Row, print_table

    with open_session() as session, working("Reading the history"):
        events = session.curator.list_record_events(lineage, limit)
    if as_json:
        terminal.print_json({"events": events})
    elif not events:
        terminal.say("No record has been merged yet.")
    else:
        rows = [
            Row(
                (wording.moment(event.at), event.what),
                event.statement,
                "; ".join([event.lineage, *event.details, f"{event.commit[:8]} by {event.author}"]),
            )
            for event in events
        ]
        print_table(("MERGED", "CHANGE", "RECORD"), rows)
