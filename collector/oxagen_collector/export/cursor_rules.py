"""One Cursor rule for each record."""

import hashlib
import json
import re

from oxagen_collector.export.agents_md import one_line, statement_of
from oxagen_steering.record import Record

_LONGEST_NAME = 80
_LONGEST_DESCRIPTION = 300
_MOST_GLOBS = 100


def file_name(record: Record) -> str:
    """Distinct for each lineage, even where file names ignore case."""
    name = re.sub(r"[^a-z0-9-]+", "-", record.lineage.lower())[:_LONGEST_NAME]
    if name != record.lineage:
        name += f"_{hashlib.sha256(record.lineage.encode()).hexdigest()[:8]}"
    return f"oxagen-{name}.mdc"


def render_rule(record: Record) -> str:
    description = one_line(record.when or record.description or record.statement)[:_LONGEST_DESCRIPTION]
    # Cursor reads globs as bare text between commas. It ignores them in a rule that always applies.
    globs = ",".join(one_line(glob) for pattern in record.applies_to for glob in _without_braces(pattern))
    lines = [
        "---",
        f"description: {json.dumps(description, ensure_ascii=False)}",
        f"globs: {globs}".rstrip(),
        f"alwaysApply: {json.dumps(record.loads_always and not globs)}",
        "---",
        _marker(file_name(record)),
        "",
        f"Your team reviewed and merged this record. Its force is `{record.force}`.",
        "",
        statement_of(record),
    ]
    return "\n".join(lines) + "\n"


def is_exported(name: str, text: str) -> bool:
    """The marker names its file, so a person's copy of an exported rule is theirs."""
    return _marker(name) in text.splitlines()


def _marker(name: str) -> str:
    return f"<!-- `oxagen steering export` rewrites or deletes {name}; edit the record instead. -->"


def _without_braces(pattern: str) -> list[str]:
    """`*.{ts,tsx}` as two globs."""
    waiting = [pattern]
    globs: list[str] = []
    while waiting:
        glob = waiting.pop(0)
        braces = re.search(r"\{([^{}]*)\}", glob)
        if braces and len(waiting) + len(globs) < _MOST_GLOBS:
            waiting += [glob[: braces.start()] + choice + glob[braces.end() :] for choice in braces[1].split(",")]
        else:
            globs.append(glob)
    return list(dict.fromkeys(globs))
