"""Finding and reading the rule documents that a person wants to import."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from oxagen_collector.hook.checkout import Checkout, find_checkout
from oxagen_steering.errors import BadInput, NotFound
from oxagen_steering.files import read_text
from oxagen_steering.limits import IMPORTED_FILE_BYTES
from oxagen_steering.messages.base import Problem
from oxagen_steering.messages.imports import ImportFile
from oxagen_steering.messages.workspace import Workspace
from oxagen_steering.secrets import REDACTED, find_secrets, redact

_ENDINGS = (".md", ".mdc", ".markdown", ".cursorrules")
_OTHER_PEOPLES = {".git", ".venv", "venv", "node_modules", "vendor", "site-packages"}
# A harness loads these only for work in or below their folder.
_FOLDER_RULES = {"agents.md", "claude.md", "gemini.md"}


def read_rule_files(
    paths: Sequence[Path], repos: tuple[str, ...], workspace: Workspace
) -> tuple[list[ImportFile], list[Problem]]:
    """A path with nothing to read stops the import, since it is a typing mistake. A bad file costs only itself."""
    found = {os.path.realpath(file): file for file in reversed([file for path in paths for file in _find(path)])}
    files, problems = [], []
    for real, path in sorted(found.items(), key=lambda item: _position(item[1], paths)):
        try:
            files.append(_read(path, Path(real), repos, workspace))
        except BadInput as error:
            problems.append(Problem(subject=str(path), message=str(error)))
    return files, problems


def _position(file: Path, paths: Sequence[Path]) -> tuple[int, int, Path]:
    """In the order given, and in a folder the outer files first: of two duplicates, the first is kept."""
    return next(at for at, path in enumerate(paths) if file.is_relative_to(path)), len(file.parts), file


def _find(path: Path) -> list[Path]:
    if not os.path.exists(path):
        raise NotFound(f"{path} does not exist.", "Give a Markdown file, or a folder of them.")
    if not path.is_dir():
        return [path]
    if not (files := list(_walk(path))):
        raise NotFound(f"{path} holds no Markdown file.", "Give a file, or a folder with .md or .mdc files in it.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    inside = folder.resolve()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _OTHER_PEOPLES)
        for file in (Path(parent, name) for name in sorted(names) if name.lower().endswith(_ENDINGS)):
            # A link in someone's repository must not pull a private file into a pull request.
            if Path(os.path.realpath(file)).is_relative_to(inside):
                yield file


def _read(path: Path, real: Path, repos: tuple[str, ...], workspace: Workspace) -> ImportFile:
    text = _redact_in_place(read_text(path, IMPORTED_FILE_BYTES))
    checkout = find_checkout(str(real.parent))
    if checkout is None or not _is_code_repository(checkout, workspace):
        return ImportFile(name=str(path), public_name=path.name, text=text, repos=repos)
    relative = real.relative_to(checkout.root)
    folder = relative.parent.as_posix()
    is_nested = relative.name.lower() in _FOLDER_RULES and not folder.startswith(".") and not repos
    return ImportFile(
        name=str(path),
        public_name=relative.as_posix(),
        text=text,
        repos=repos or (checkout.repository,),
        applies_to=(f"{folder}/**",) if is_nested else (),
    )


def _is_code_repository(checkout: Checkout, workspace: Workspace) -> bool:
    """Documents kept among a person's dotfiles, or beside the records, are about no one repository."""
    if checkout.repository in workspace.repos:
        return True
    elsewhere = {os.path.realpath(folder) for folder in (Path.home(), workspace.steering)}
    return workspace.collects(checkout.repository) and checkout.main_root not in elsewhere


def _redact_in_place(text: str) -> str:
    """A private key spans lines, and those after it must keep their numbers."""
    for secret in reversed(find_secrets(text)):
        text = text[: secret.start] + REDACTED + "\n" * text.count("\n", secret.start, secret.end) + text[secret.end :]
    return redact(text)
