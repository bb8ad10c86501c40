"""JSON in and out through the standard library's C half. Importing `json` itself would bring in `re`."""

import os
from _json import encode_basestring_ascii, make_scanner

Fields = dict[str, object]

LARGEST_PAYLOAD = 16 * 1024 * 1024
_CHUNK = 1024 * 1024


class _Options:
    strict = False
    object_hook = object_pairs_hook = None
    parse_int = parse_float = parse_constant = float


_scan = make_scanner(_Options)  # type: ignore[arg-type]


def read_payload(descriptor: int) -> Fields | None:
    """Returns as soon as the object is whole, even if the pipe stays open. None for anything else, or too much."""
    data = bytearray()
    # What is too large is still drained, because a broken pipe could count as a failed hook.
    while chunk := os.read(descriptor, _CHUNK):
        if len(data) <= LARGEST_PAYLOAD:
            data += chunk
            if chunk.rstrip().endswith(b"}") and (fields := parse_object(bytes(data))) is not None:
                return fields
    return None


def parse_object(data: bytes) -> Fields | None:
    try:
        value, _ = _scan(data.decode("utf-8", "surrogateescape").lstrip("\ufeff \t\r\n"), 0)
    # Python 3.11 raises SystemError for bad JSON when the module with the proper error is not loaded.
    except (ValueError, StopIteration, RecursionError, SystemError):
        return None
    return value if isinstance(value, dict) else None


def text_at(value: object, *keys: str) -> str:
    """The string under these nested keys; empty if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def quote(text: str) -> str:
    """`text` as a JSON string."""
    return encode_basestring_ascii(text)
