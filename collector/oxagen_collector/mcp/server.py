"""The tools that a client sees. None of them promotes, merges or changes a record."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from oxagen_collector.mcp.reader import Health, Reader
from oxagen_steering.errors import OxagenError

_INSTRUCTIONS = (
    "Oxagen holds rules and lessons that the user's team reviewed and merged. If records already arrive in your "
    "context by themselves, use these tools only to look up more. Otherwise call recall_records with no task at the "
    "start of work on the team's code, and again with each task."
)
_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False)

Task = Annotated[str, Field(description="What you are about to do, in a sentence. Empty: the rules that always apply.")]
Name = Annotated[str, Field(description="The record's lineage, or its `source` path.")]
Repository = Annotated[str | None, Field(description="The repository worked on, such as github.com/acme/api.")]
Folder = Annotated[str | None, Field(description="Or its folder on this machine. Default: where the client started.")]


def build_server(home: Path, harness: str, agent: str | None, version: str) -> MCPServer:
    server: MCPServer = MCPServer("oxagen", instructions=_INSTRUCTIONS, version=version, log_level="WARNING")
    reader = Reader(home, harness, agent)

    @server.tool(title="Recall team records", annotations=_READ_ONLY, structured_output=False)
    def recall_records(task: Task = "", repository: Repository = None, folder: Folder = None) -> str:
        """Find the team's reviewed rules and lessons that fit a task. Often none does."""
        with _explained():
            return reader.recall(task, repository, folder)

    @server.tool(title="Show a team record", annotations=_READ_ONLY, structured_output=False)
    def show_record(lineage: Name, repository: Repository = None, folder: Folder = None) -> str:
        """Read the whole of one record, such as one that arrived shortened."""
        with _explained():
            return reader.show(lineage, repository, folder)

    @server.tool(title="Check Oxagen's health", annotations=_READ_ONLY)
    def health() -> Health:
        """Whether the index is ready, how many records it holds, and whether Oxagen is paused."""
        with _explained():
            return reader.health()

    return server


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK hides the message of any other exception."""
    try:
        yield
    except OxagenError as error:
        raise ToolError(str(error)) from error
