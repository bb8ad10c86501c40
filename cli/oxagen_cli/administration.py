"""For commands that run on the server's machine, and open its store directly."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from oxagen_cli.wiring import default_person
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
    person = load_settings(home).person or default_person()
    create = create or workspace == "default"
    with open_curator(home, person, database_url=database_url, workspace=workspace, create=create) as curator:
        yield curator.context
