"""Runs an operation in a child process that is killed outright at a chosen step."""

import itertools
import os
import signal
import sys
import traceback
import warnings

import pytest
from sqlalchemy import Engine, event

from oxagen_steering.errors import OxagenError

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="killing at a chosen step needs fork")
_WRITING_GIT = {"push", "update-ref", "fast-import"}


def killed_at(step, operation):
    """Whether the child was killed. A step is a git command that writes, or a database commit."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        os._exit(_run_child(step, operation))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def _run_child(step, operation):
    steps = itertools.count()

    def pass_step():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def before_statement(connection, _cursor, statement, *_):
        if statement == "BEGIN IMMEDIATE":
            event.listen(connection, "commit", lambda _: pass_step())

    sys.addaudithook(lambda name, details: name == "subprocess.Popen" and _WRITING_GIT & {*details[1]} and pass_step())
    event.listen(Engine, "before_cursor_execute", before_statement)
    try:
        operation()
    except OxagenError:
        pass
    except BaseException:
        traceback.print_exc()
        return 1
    return 0
