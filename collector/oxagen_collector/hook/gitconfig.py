"""Just enough of git's configuration format to find a remote without starting git."""

import os

Entries = list[tuple[str, str]]

_LARGEST_FILE = 4 * 1024 * 1024
_DEEPEST_INCLUDE = 3
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}


def read_git_file(path: str) -> str:
    """The text of one of git's small files; empty if it is missing, unreadable or not a regular file."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return file.read(_LARGEST_FILE).decode("utf-8", "surrogateescape").removeprefix("\ufeff")
    except OSError:
        return ""


def read_config(path: str, depth: int = 0) -> Entries:
    """Keys and values in file order, spelled as `git config --list` does. Conditional includes are not followed."""
    entries: Entries = []
    for key, value in parse_config(read_git_file(path)):
        if key == "include.path" and depth < _DEEPEST_INCLUDE:
            entries += read_config(os.path.join(os.path.dirname(path), os.path.expanduser(value)), depth + 1)
        else:
            entries.append((key, value))
    return entries


def read_user_config() -> Entries:
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        return read_config(chosen)
    home = os.path.expanduser("~")
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
    return read_config(os.path.join(folder, "git", "config")) + read_config(os.path.join(home, ".gitconfig"))


def parse_config(text: str) -> Entries:
    entries: Entries = []
    section = ""
    for line in text.replace("\r\n", "\n").replace("\\\n", "").split("\n"):
        line = line.strip()
        if line.startswith("["):
            section, line = _split_header(line)
        name, has_value, value = line.partition("=")
        name = name.strip().lower()
        if has_value and name.replace("-", "").isalnum():
            entries.append((f"{section}.{name}", _unquote(value.strip())))
    return entries


def _split_header(line: str) -> tuple[str, str]:
    """The section that a line opens, and what follows on that line."""
    header, _, rest = line[1:].partition("]")
    if '"' not in header:
        return header.strip().lower(), rest
    name, _, quoted = line[1:].partition('"')
    subsection, _, rest = quoted.partition('"]')
    return f"{name.strip().lower()}.{subsection}".replace("\\\\", "\\"), rest


def _unquote(value: str) -> str:
    if not any(mark in value for mark in '"\\#;'):
        return value
    kept = []
    quoted = False
    characters = iter(value)
    for character in characters:
        if character == "\\":
            escaped = next(characters, "")
            kept.append(_ESCAPES.get(escaped, escaped))
        elif character == '"':
            quoted = not quoted
        elif character in "#;" and not quoted:
            return "".join(kept).rstrip()
        else:
            kept.append(character)
    return "".join(kept)
