"""Which files an export changes. All are read and judged before any is written."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from oxagen_collector.export import agents_md, cursor_rules
from oxagen_collector.install.settings_file import SettingsFile
from oxagen_steering.errors import BadInput
from oxagen_steering.record import Record


@dataclass(frozen=True)
class FileEdit:
    file: SettingsFile
    text: str | None
    """None deletes the file."""

    @property
    def action(self) -> Literal["create", "update", "delete"]:
        return "delete" if self.text is None else "update" if self.file.exists else "create"


def records_for(repository: str, records: Iterable[Record]) -> list[Record]:
    """Every agent reads an export, so records for named agents stay out. Those that always load come first."""
    chosen = (record for record in records if not record.agents and (not record.repos or repository in record.repos))
    return sorted(chosen, key=lambda record: (not record.loads_always, record.lineage))


def plan_block(path: Path, records: Sequence[Record]) -> list[FileEdit]:
    with _naming(path):
        file = SettingsFile.read(path)
        text = agents_md.with_block(file.text, agents_md.render_block(records))
    return [FileEdit(file, text)] if _differs(file, text) else []


def plan_rules(folder: Path, records: Sequence[Record]) -> list[FileEdit]:
    rules = {folder / cursor_rules.file_name(record): cursor_rules.render_rule(record) for record in records}
    edits = []
    for path, text in rules.items():
        with _naming(path):
            file = SettingsFile.read(path)
            if path.is_symlink() or (file.text and not cursor_rules.is_exported(path.name, file.text)):
                raise BadInput("It is not an exported rule, and a record needs its name.", "Rename it.")
        edits += [FileEdit(file, text)] if _differs(file, text) else []
    for path in sorted(set(folder.glob("oxagen-*.mdc")) - set(rules)):
        with suppress(BadInput):
            if not path.is_symlink() and cursor_rules.is_exported(path.name, (file := SettingsFile.read(path)).text):
                edits.append(FileEdit(file, None))
    return edits


def apply(edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        with _naming(edit.file.path):
            edit.file.check_writable()
    for edit in edits:
        with _naming(edit.file.path):
            if edit.text is None:
                edit.file.delete()
            else:
                (edit.file if edit.file.exists else _create(edit.file.path)).write(edit.text)


def _create(path: Path) -> SettingsFile:
    """With a checkout's usual permissions, where a new settings file would be private."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return SettingsFile(path, exists=True)


def _differs(file: SettingsFile, text: str) -> bool:
    """Git may have converted the line ends."""
    return file.text.replace("\r\n", "\n") != text.replace("\r\n", "\n")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}: {error.cause}", error.next_step) from error
