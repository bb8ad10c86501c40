"""From a harness's payload to its reply."""

import os
import sqlite3

from oxagen_collector.hook import layout
from oxagen_collector.hook.checkout import find_checkout
from oxagen_collector.hook.dialects import DIALECTS, Request
from oxagen_collector.hook.wire import read_strings
from oxagen_steering.errors import BadInput, Unavailable
from oxagen_steering.recall.block import render_block
from oxagen_steering.recall.index import KeywordIndex


def answer(home: str, harness: str, payload: bytes) -> str:
    """What to print: nothing, unless a record fits."""
    dialect = DIALECTS[harness]
    try:
        request = dialect.read_request(read_strings(payload))
    except ValueError as error:
        raise BadInput(f"The hook's input from {harness} was not the JSON object that it expects.") from error
    block = _recall(home, request, dialect.cap_bytes) if request else ""
    return dialect.write_reply(block) if block else ""


def _recall(home: str, request: Request, cap_bytes: int) -> str:
    checkout = find_checkout(request.folder)
    repository = checkout.repository if checkout else None
    personal = _is_home_directory(checkout.main_root if checkout else request.folder)
    try:
        with KeywordIndex(os.path.join(home, layout.INDEX)) as index:
            if not index.serves(repository, personal=personal):
                return ""
            return render_block(index.recall(request.prompt, repository, cap_bytes).values())
    except sqlite3.Error as error:
        raise Unavailable(f"The index cannot be read: {error}.", "Run `oxagen sync` to build it again.") from error


def _is_home_directory(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except (OSError, ValueError):
        return False
