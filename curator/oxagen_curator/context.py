"""What every operation needs: whose request it is, in which workspace, and when."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, select

from oxagen_curator.store.database import Database
from oxagen_curator.store.schema import workspaces
from oxagen_steering.messages.workspace import Workspace


@dataclass(frozen=True)
class Context:
    database: Database
    home: Path
    workspace_id: str
    person: str
    now: Callable[[], datetime]

    def workspace(self, connection: Connection) -> Workspace:
        row = connection.execute(select(workspaces).where(workspaces.c.id == self.workspace_id)).one()
        return Workspace.model_validate(row._asdict())
