"""Whether a collector is running here, as it says itself."""

from pathlib import Path

from pydantic import AwareDatetime

from oxagen_collector.hook.client import call
from oxagen_steering.messages.base import Message

_PATIENCE_SECONDS = 2


class ServiceState(Message):
    running: bool = False
    answering: bool = False
    warm: bool = False
    """Its index, and its model if it has one, are in memory."""
    pid: int | None = None
    started_at: AwareDatetime | None = None
    model: str | None = None


def service_state(home: Path) -> ServiceState:
    try:
        reply = call(str(home), "status", None, _PATIENCE_SECONDS)
    except TimeoutError:
        return ServiceState(running=True)
    return ServiceState.model_validate_json(reply) if isinstance(reply, str) else ServiceState()
