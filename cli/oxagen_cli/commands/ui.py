from typing import Annotated

import typer

from oxagen_cli import terminal
from oxagen_cli.wiring import open_session


def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback. Default: any free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Review memories, pull requests and records in a browser.

    The pages open only through the link that this prints, and until it is interrupted.
    """
    import webbrowser
    from contextlib import suppress

    from oxagen_curator.ui.local import LocalPages

    with open_session() as session:
        terminal.warn_of("Skipped", session.collect_if_stale().new_problems)
        pages = LocalPages(session.curator, port, after_change=session.refresh_mirror)
        terminal.say(pages.url)
        terminal.warn("Press Ctrl+C to stop.")
        if not no_open:
            webbrowser.open(pages.url)
        with suppress(KeyboardInterrupt):
            pages.run()
