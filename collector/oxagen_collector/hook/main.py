"""The hook's entry point. Whatever goes wrong, the prompt goes through and `oxagen status` can say what happened."""

import os
import sys

from oxagen_collector.hook import layout
from oxagen_steering.errors import OxagenError


def main() -> None:
    """Takes the home folder and the harness's name as arguments, and the harness's payload on standard input."""
    home, harness = sys.argv[1:3]
    try:
        payload = sys.stdin.buffer.read()
        # Imported here so that a half-finished upgrade, or a Python without SQLite, is noted like any other failure.
        from oxagen_collector.hook.serve import answer

        sys.stdout.buffer.write(answer(home, harness, payload).encode())
        sys.stdout.buffer.flush()
    except Exception as error:
        _note_failure(home, error)
    # Nothing is left to clean up, and the prompt would wait for the interpreter to take itself apart.
    os._exit(0)


def _note_failure(home: str, error: Exception) -> None:
    # An unexpected error's own message could quote the prompt, which is never stored.
    message = str(error) if isinstance(error, OxagenError | ImportError) else f"Unexpected {_locate(error)}."
    try:
        with open(os.path.join(home, layout.FAILURE), "w", encoding="utf-8", errors="replace") as file:
            file.write(message)
    except OSError:
        return


def _locate(error: Exception) -> str:
    place = ""
    step = error.__traceback__
    while step:
        place = f" in {os.path.basename(step.tb_frame.f_code.co_filename)}, line {step.tb_lineno}"
        step = step.tb_next
    return type(error).__name__ + place
