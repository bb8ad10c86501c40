from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oxagen_cli import terminal
from oxagen_cli.administration import DatabaseUrl, WorkspaceName, open_store
from oxagen_cli.options import Json
from oxagen_cli.progress import working
from oxagen_steering.home import locate_home

if TYPE_CHECKING:
    from oxagen_curator.backup.archive import Manifest

File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup.")]
NewName = Annotated[
    str | None, typer.Option("--workspace", metavar="NAME", help="The workspace's name here; default: the one it had.")
]


def backup(
    file: File, database: DatabaseUrl = None, workspace: WorkspaceName = "default", as_json: Json = False
) -> None:
    """Save a workspace to a new file.

    It holds the memories, uses, token hashes and audit log, and the steering repository if that is under Oxagen's
    home folder. The server can keep running.
    """
    from oxagen_curator.backup.saving import back_up

    with open_store(database, workspace) as context, working("Backing up"):
        manifest = back_up(context, file)
    _report(manifest, f"Saved {_summary(manifest)} to {file}.", as_json)


def restore(file: File, database: DatabaseUrl = None, workspace: NewName = None, as_json: Json = False) -> None:
    """Load a backup into SQLite or PostgreSQL.

    All or nothing. It never overwrites a workspace that has data.
    """
    from oxagen_curator.backup import restoring

    with working("Restoring"):
        manifest = restoring.restore(locate_home(), file, database_url=database, workspace=workspace)
    _report(manifest, f"Restored {_summary(manifest)}.", as_json)


def _summary(manifest: Manifest) -> str:
    count = manifest.rows["memories"]
    return f"the workspace {manifest.workspace} ({count:,} {'memory' if count == 1 else 'memories'})"


def _report(manifest: Manifest, done: str, as_json: bool) -> None:
    if as_json:
        terminal.print_json(manifest)
        return
    terminal.say(done)
    if not manifest.in_home:
        terminal.say(f"The steering repository is not in the backup: it stays at {manifest.steering}.")
