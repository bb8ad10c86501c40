"""A child process for jobs, so that they share neither the GIL nor their memory with the one that answers prompts."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oxagen_collector.service.outcome import Outcome

if TYPE_CHECKING:
    from oxagen_steering.interface import Curator

OpenCurator = Callable[[Path], AbstractContextManager["Curator"]]
"""A function at the top level of a module, since a worker imports it by name."""

_LONGEST_JOB_SECONDS = 3600
_EXIT_SECONDS = 2


class Worker:
    """Starts at its first job, and again after it has rested or died. One thread runs jobs; any may end them."""

    def __init__(self, home: Path, open_curator: OpenCurator) -> None:
        flags = ["-E", "-P"] if sys.flags.ignore_environment else ["-P"]
        opener = f"{open_curator.__module__}:{open_curator.__qualname__}"
        self._command = [sys.executable, *flags, "-m", "oxagen_collector.service.worker_main", str(home), opener]
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def run(self, job: str) -> Outcome:
        limit = threading.Timer(_LONGEST_JOB_SECONDS, self.rest)
        limit.daemon = True
        limit.start()
        try:
            process = self._started()
            assert process.stdin
            assert process.stdout
            process.stdin.write(f"{job}\n".encode())
            process.stdin.flush()
            return Outcome.model_validate(json.loads(process.stdout.readline()))
        except (OSError, ValueError):
            self.rest()
            return Outcome(failure="Its process could not start, or ended early.")
        finally:
            limit.cancel()

    def rest(self) -> None:
        """End the process, and with it any job."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                _end(process)

    def close(self) -> None:
        self._closed = True
        self.rest()

    def _started(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise ChildProcessError
            if self._process and self._process.poll() is not None:
                _end(self._process)
                self._process = None
            # In a session of its own, nothing that it runs can ask for a password on the terminal.
            self._process = self._process or subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            return self._process


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:
        if sys.platform == "win32":
            process.terminate()
        elif process.poll() is None:
            # The whole group, so that a git command ends too, and removes its lock files.
            os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
