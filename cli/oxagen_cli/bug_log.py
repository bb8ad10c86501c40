"""Tracebacks go to a file, where they are out of the way until someone reports the bug."""

import platform
import traceback
from datetime import UTC, datetime
from pathlib import Path

from oxagen_cli.version import installed_version
from oxagen_steering.files import write_atomically
from oxagen_steering.home import locate_home, make_private_folder

FILE_NAME = "last-bug.log"


def log_bug(error: Exception) -> Path:
    """The command's arguments are left out: they can hold a token or private text."""
    path = make_private_folder(locate_home()) / FILE_NAME
    setting = f"oxagen {installed_version()}, Python {platform.python_version()}, {platform.platform()}"
    lines = [f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {setting}\n", *traceback.format_exception(error)]
    write_atomically(path, "".join(lines).encode("utf-8", "backslashreplace"))
    return path
