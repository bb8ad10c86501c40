"""Reading and writing a record's Markdown file."""

import difflib
import math
import re
from pathlib import PurePosixPath
from typing import Any

import yaml
from pydantic import ValidationError

from oxagen_steering import frontmatter
from oxagen_steering.errors import BadInput
from oxagen_steering.files import decode
from oxagen_steering.record import Record
from oxagen_steering.vocabulary import FORCES_OF_KIND, default_force, mismatch

SCHEMA = "steering-record/v1"
FIELDS = ("schema", *(name for name in Record.model_fields if name not in ("path", "statement")))

_LISTS = ("repos", "applies_to", "agents", "cues", "supersedes", "compatible_with")
_CHOICES = ("kind", "force", "effect", "load", "status")
_ABSENT = ("", "~", "null")


def parse_record(path: str, text: str) -> Record:
    """Raises `BadInput` with the line of the first thing that is wrong."""
    document = frontmatter.split(text)
    if document.header is None:
        raise BadInput("It has no frontmatter.", "Start it with `kind:` and `force:` between two `---` lines.")
    written = frontmatter.load(document.header, document.header_line)
    _refuse_misspelling(written, text)
    fields = {name: _tidy(name, value) for name, value in written.items() if name in FIELDS and value not in _ABSENT}
    if (schema := fields.pop("schema", SCHEMA)) != SCHEMA:
        raise BadInput(f"Its schema is {schema}.", f"Use {SCHEMA}, or upgrade Oxagen.", line=line_of("schema", text))
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in FORCES_OF_KIND:
        cause = f"{kind!r} is not a kind." if kind else "It has no kind."
        raise BadInput(cause, f"Set `kind:` to one of {', '.join(FORCES_OF_KIND)}.", line=line_of("kind", text))
    statement = tidy_statement(document.body)
    if not statement:
        raise BadInput("It has no statement.", "Write one below the frontmatter.", line=document.body_line - 1)
    defaults = {"lineage": PurePosixPath(path).stem, "force": default_force(fields["kind"])}
    return _validate(defaults | fields | {"path": path, "statement": statement}, text)


def _validate(fields: dict[str, Any], text: str) -> Record:
    try:
        record = Record.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        message = first["msg"].removeprefix("Value error, ")
        raise BadInput(f"`{name}` is not valid: {message}.", "Correct it.", line=line_of(name, text)) from error
    if problem := mismatch(record.kind, record.force, record.effect):
        culprit = "effect" if record.force in FORCES_OF_KIND[record.kind] else "force"
        raise BadInput(problem, line=line_of(culprit, text, otherwise=line_of("kind", text)))
    return record


def _refuse_misspelling(written: dict[str, Any], text: str) -> None:
    """Other tools' fields are welcome, but ignoring `repo:` would serve the record in every repository."""
    for name in written:
        if name not in FIELDS and (meant := difflib.get_close_matches(name.lower(), FIELDS, n=1, cutoff=0.85)):
            raise BadInput(f"`{name}` is not a field.", f"Did you mean `{meant[0]}`?", line=line_of(name, text))


def _tidy(name: str, value: Any) -> Any:
    if isinstance(value, str) and name in _CHOICES:
        return value.strip().lower()
    if isinstance(value, str) and name in _LISTS:
        # Commas belong to sentences and to globs such as *.{js,ts}.
        return [value] if name == "cues" else re.split(r"\s*,\s*(?![^{]*\})", value.strip(", "))
    return value


def line_of(field: str, text: str, otherwise: int = 1) -> int:
    found = re.search(rf"^{re.escape(field)}[ \t]*:", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else otherwise


def tidy_statement(text: str) -> str:
    """As it reads back from a file: LF line ends, and no blank lines around it."""
    return re.sub(r"\A\s*\n", "", text.replace("\r\n", "\n").replace("\r", "\n")).rstrip()


def render_record(record: Record) -> str:
    fields = {"schema": SCHEMA} | record.model_dump(mode="json", exclude_defaults=True, exclude={"path", "statement"})
    return f"---\n{''.join(render_field(name, value) for name, value in fields.items())}---\n{record.statement}\n"


def render_field(name: str, value: object) -> str:
    """One field on one line, so that a diff of it is a line too."""
    braced = yaml.dump(
        {name: value}, Dumper=_OneLine, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    )
    return braced.strip()[1:-1] + "\n"


def edit_record(data: bytes, edited: Record) -> bytes:
    """The file for `edited`, keeping the comments, order and line ends of `data` wherever nothing changed."""
    text = decode(data)
    old, document = parse_record(edited.path, text), frontmatter.split(text)
    header = document.header or ""
    for name, value in edited.model_dump(mode="json", exclude={"path", "statement"}, exclude_none=True).items():
        if getattr(old, name) != getattr(edited, name):
            field = re.search(rf"^{name}[ \t]*:.*\n(?:[ \t-].*\n)*", header, re.MULTILINE)
            start, end = field.span() if field else (len(header), len(header))
            header = header[:start] + render_field(name, value) + header[end:]
    text = f"---\n{header}---\n{document.body.replace(old.statement, edited.statement, 1)}"
    try:
        faithful = parse_record(edited.path, text) == edited
    except BadInput:
        faithful = False
    return (text if faithful else render_record(edited)).replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()


class _OneLine(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
