"""docs/commands.md, made from the commands themselves: `python -m oxagen_cli.reference > docs/commands.md`."""

import sys
from collections.abc import Iterator
from typing import Any

import typer.main

from oxagen_cli.app import app

_INTRODUCTION = """\
# Commands

<!-- Generated: python -m oxagen_cli.reference > docs/commands.md -->

- `--json` prints one document on stdout and nothing else. Progress and warnings go to stderr.
- An id may be shortened to any unique prefix, and what a table shows can be pasted back.
- A list in a flag is separated by commas, and ignores case and spaces.
- A `REPO` is a name such as `github.com/acme/api`, a remote, or the path of a checkout such as `.`.
- All state lives under `$OXAGEN_HOME`, by default the platform's data folder.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | A refusal or a failure; its cause and the next step are on stderr |
| 2 | Bad usage |
| 130 | Interrupted |
"""


def render() -> str:
    return "\n".join([_INTRODUCTION, *_sections(typer.main.get_command(app), "oxagen", None)])


def _sections(command: Any, name: str, parent: typer.Context | None) -> Iterator[str]:
    context = command.context_class(
        command, info_name=name, parent=parent, terminal_width=100, **command.context_settings
    )
    yield f"## `{context.command_path}`\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _sections(child, child_name, context)


if __name__ == "__main__":
    sys.stdout.buffer.write(render().encode())
