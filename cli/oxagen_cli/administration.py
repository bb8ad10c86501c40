"""For commands that run on the server's machine, and open its store directly."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxagen_cli import terminal
from oxagen_cli.wiring import default_person
from oxagen_steering.errors import Refused
from oxagen_steering.home import locate_home

if TYPE_CHECKING:
    from oxagen_curator.context import Context

DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        envvar="OXAGEN_DATABASE_URL",
        help="A PostgreSQL URL; default: SQLite in the home folder. Give one with a password in the variable.",
    ),
]
WorkspaceName = Annotated[
    str,
    typer.Option("--workspace", metavar="NAME", envvar="OXAGEN_WORKSPACE", help="Which of the server's workspaces."),
]


@contextmanager
def open_store(database_url: str | None, workspace: str = "default", *, create: bool = False) -> Iterator[Context]:
    from oxagen_curator.service import open_curator
    from oxagen_steering.settings import load_settings

    home = locate_home()
    if not database_url:
        _check_enrolled_host(home)
    person = load_settings(home).person or default_person()
    create = create or workspace == "default"
    with open_curator(home, person, database_url=database_url, workspace=workspace, create=create) as curator:
        yield curator.context


def _check_enrolled_host(home: Path) -> None:
    """A host's own store would pass for its server's, with tokens that open nothing and backups that hold nothing."""
    from oxagen_collector.enrolment import is_enrolled

    if not is_enrolled(home):
        return
    if not (home / "store.db").exists():
        raise Refused(
            "This host is enrolled in a server, and has no store of its own.",
            "Run this on the server's machine, or name the server's database with --database.",
        )
    # The server's machine may be one of its hosts, so this may be the right store.
    terminal.warn("This uses the store on this machine. If your team's server runs elsewhere, run this there.")
