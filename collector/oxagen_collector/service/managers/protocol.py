"""What installing needs from a service manager."""

import subprocess
from pathlib import Path
from typing import NamedTuple, Protocol

from oxagen_steering.errors import Unavailable

# Low, but not the lowest: a prompt waits for this process. Its workers lower themselves further.
NICENESS = 5
RESTART_SECONDS = 10
_COMMAND_SECONDS = 30


class Service(NamedTuple):
    name: str
    script: Path


class Manager(Protocol):
    name: str

    def probe(self) -> None:
        """Raises `Unavailable` unless this user's manager answers."""

    def definition_path(self, service: Service) -> Path: ...

    def definition(self, service: Service) -> bytes: ...

    def start(self, service: Service) -> None:
        """Register the written definition, and run it now and at every login."""

    def stop(self, service: Service) -> None:
        """Stop it and forget it. One that the manager does not know is no error."""


def control(*command: str, check: bool = True) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except OSError as error:
        raise Unavailable(f"`{command[0]}` cannot be run: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise Unavailable(f"`{command[0]}` did not answer.") from error
    if check and done.returncode:
        said = " ".join((done.stderr or done.stdout).split()).rstrip(".") or f"exit code {done.returncode}"
        raise Unavailable(f"`{' '.join(command[:3])}` failed: {said}.")
