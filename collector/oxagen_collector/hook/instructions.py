"""Finding the instruction files that a harness loads by itself."""

import os

_START_BYTES = 256 * 1024


def read_start(path: str) -> str:
    """Empty if the file is missing, unreadable or not a regular one."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return file.read(_START_BYTES).decode("utf-8", "replace").removeprefix("\ufeff")
    except OSError:
        return ""


def frontmatter_lines(path: str) -> list[str]:
    text = read_start(path)
    return text.partition("\n---")[0].splitlines() if text.startswith("---") else []


def folders_above(folder: str, up_to: str | None = None) -> list[str]:
    """`folder` and its parents, innermost first."""
    folders = [os.path.realpath(folder)]
    while folders[-1] != up_to and (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def files_under(folder: str, suffix: str) -> list[str]:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if path.endswith(suffix))
