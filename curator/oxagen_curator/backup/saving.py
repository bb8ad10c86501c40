"""Writes a backup while the workspace stays in use."""

import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import select

from oxagen_curator.backup.archive import BUNDLE, FORMAT, MANIFEST, Manifest, write_rows
from oxagen_curator.backup.bundle import write_bundle
from oxagen_curator.backup.ownership import owned
from oxagen_curator.context import Context
from oxagen_curator.proposals.desk import steering_lock
from oxagen_curator.store.database import LATEST_MIGRATION
from oxagen_curator.store.schema import metadata, workspaces
from oxagen_steering.errors import Refused, Unavailable

_ROWS_AT_A_TIME = 2000


def back_up(context: Context, path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if os.path.lexists(path):
        raise Refused(f"{path} already exists.", "Choose another name, or move it first.")
    try:
        with TemporaryDirectory(prefix=".oxagen-backup-", dir=path.absolute().parent) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    manifest = _fill(context, archive, Path(scratch, BUNDLE))
                file.flush()
                os.fsync(file.fileno())
            draft.rename(path)
    except OSError as error:
        raise Unavailable(f"{path} cannot be written: {error.strerror}.", "Choose another place.") from error
    return manifest


def _fill(context: Context, archive: ZipFile, bundle: Path) -> Manifest:
    with ExitStack() as stack:
        # The rows and the bundle are of one moment. Merges wait only until the bundle is made.
        with steering_lock(context):
            connection = stack.enter_context(context.database.read())
            workspace = connection.execute(select(workspaces).filter_by(id=context.workspace_id)).one()
            in_home = Path(workspace.steering).is_relative_to(context.home.resolve())
            head = write_bundle(Path(workspace.steering), bundle) if in_home else None
        rows = {}
        for table in metadata.sorted_tables:
            ours = select(table).where(owned(connection, table, context.workspace_id))
            streamed = connection.execute(ours.execution_options(yield_per=_ROWS_AT_A_TIME))
            rows[table.name] = write_rows(archive, table, streamed)
    if head:
        archive.write(bundle, BUNDLE)
    manifest = Manifest(
        format=FORMAT,
        migration=LATEST_MIGRATION,
        workspace=workspace.name,
        created_at=context.now(),
        steering=workspace.steering,
        in_home=in_home,
        head=head,
        rows=rows,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest
