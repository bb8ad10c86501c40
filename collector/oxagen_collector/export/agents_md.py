"""A block of records inside someone else's Markdown file."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from oxagen_steering.errors import BadInput
from oxagen_steering.record import Record

_BEGIN = "<!-- oxagen:begin. `oxagen steering export` rewrites this block; edit the records instead. -->"
_END = "<!-- oxagen:end -->"
_MARKER = re.compile(r"^[ \t]*<!-- oxagen:(begin|end)\b[^\r\n]*", re.MULTILINE)
_MARKER_START = re.compile(r"<(?=!--\s*oxagen)", re.IGNORECASE)
_INTRODUCTION = "Your team reviewed and merged these records. Follow each as its force says, where it applies."


def render_block(records: Sequence[Record]) -> str:
    body = [_INTRODUCTION, *map(_section, records)] if records else ["No record applies to this repository."]
    return "\n\n".join([_BEGIN, "## Team records", *body, _END])


def with_block(text: str, block: str) -> str:
    """`text` with its block replaced, or with one added at the end."""
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    block = block.replace("\n", newline)
    markers = list(_MARKER.finditer(text))
    if not markers:
        gap = "" if not text else newline if text.endswith("\n") else newline * 2
        return text + gap + block + newline
    if [marker[1] for marker in markers] != ["begin", "end"]:
        lines = ", ".join(str(text.count("\n", 0, marker.start()) + 1) for marker in markers)
        raise BadInput(
            f"Its oxagen markers (line {lines}) are not one `begin` followed by one `end`.",
            "Delete them and the exported text, and run this again.",
        )
    return text[: markers[0].start()] + block + text[markers[1].end() :]


def one_line(text: str) -> str:
    return " ".join(text.split())


def statement_of(record: Record) -> str:
    """Word for word, which is how the hook sees that an agent has it already."""
    return re.sub(r"\r\n?", "\n", record.statement).strip("\n")


def _section(record: Record) -> str:
    facts = {"When": record.when, "Applies to": ", ".join(f"`{glob}`" for glob in record.applies_to)}
    parts = [one_line(f"### {record.lineage} ({record.force})")]
    parts += [one_line(f"{name}: {value}") for name, value in facts.items() if value]
    return _closed(_MARKER_START.sub("&lt;", "\n\n".join([*parts, statement_of(record)])))


def _closed(markdown: str) -> str:
    """A code fence or comment that a record leaves open would swallow what follows it."""
    last = MarkdownIt().parse(f"{markdown}\n\n# Next")[-1]
    if last.type == "fence":
        return f"{markdown}\n{last.markup}"
    return f"{markdown}\n-->" if last.type == "html_block" and last.content.lstrip().startswith("<!--") else markdown
