"""JSON in and out through SQLite, which the hook has loaded anyway. Importing `json` would bring in `re`."""

import sqlite3


def read_strings(payload: bytes) -> dict[str, str]:
    """The top-level string fields of a JSON object. Raises `ValueError` for anything else."""
    text = payload.decode("utf-8", "replace").removeprefix("\ufeff")
    try:
        rows = _query("SELECT key, value FROM json_each(?) WHERE type = 'text' AND typeof(key) = 'text'", text)
    except sqlite3.OperationalError as error:
        raise ValueError(str(error)) from error
    if not rows:
        raise ValueError("no fields")
    return dict(rows)


def quote(text: str) -> str:
    """`text` as a JSON string."""
    return _query("SELECT json_quote(?)", text)[0][0]


def _query(statement: str, parameter: str) -> list[tuple[str, str]]:
    database = sqlite3.connect(":memory:")
    # JSON can spell half of a surrogate pair, which is not valid UTF-8.
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    try:
        return database.execute(statement, (parameter,)).fetchall()
    finally:
        database.close()
