from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from oxagen_curator.service import open_curator
from oxagen_curator.store.database import LATEST_MIGRATION
from oxagen_curator.store.migrations import configure
from oxagen_curator.store.schema import metadata
from oxagen_steering.errors import Refused, Unavailable


def test_migrations_arrive_at_the_declared_schema(team):
    with team.curator.context.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert ScriptDirectory.from_config(configure(connection)).get_current_head() == LATEST_MIGRATION


def test_a_store_from_a_newer_release_is_left_alone(team, database_url):
    with team.curator.context.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Refused, match="newer Oxagen"):
        open_curator(team.home, "Dana", database_url=database_url)


def test_a_corrupt_store_is_named_and_kept(tmp_path):
    (tmp_path / "store.db").write_bytes(b"not a database" * 100)
    with pytest.raises(Unavailable, match=r"store\.db.*backup"):
        open_curator(tmp_path, "Dana")
    assert (tmp_path / "store.db").read_bytes() == b"not a database" * 100
