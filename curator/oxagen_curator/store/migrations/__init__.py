"""Alembic migrations. They only go forward: the way back is a backup."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from oxagen_steering.errors import Refused


def configure(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection, target: str = "head") -> None:
    try:
        command.upgrade(configure(connection), target)
    except CommandError as error:
        raise Refused(f"The store was written by a newer Oxagen ({error}).", "Upgrade Oxagen to open it.") from error
