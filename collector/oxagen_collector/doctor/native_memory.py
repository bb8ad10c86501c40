"""Whether each harness saves memories at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oxagen_collector.doctor.findings import Finding, finding
from oxagen_collector.hook.checkout import find_checkout
from oxagen_collector.install import editing, toml_editing
from oxagen_collector.install.common import as_dict, folder_from
from oxagen_collector.install.settings_file import SettingsFile
from oxagen_steering.errors import BadInput

CHECK = "memory"
_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def check_native_memory(harnesses: list[str], folder: str) -> Iterator[Finding]:
    for name in harnesses:
        if name in _SWITCHES and (off := _SWITCHES[name](folder)):
            cause, fix = off
            yield finding(CHECK, "warning", cause, fix, name)


def _claude_code(folder: str) -> tuple[str, str] | None:
    if _is_set(os.environ.get(_VARIABLE)):
        return f"Its memory is turned off by ${_VARIABLE}.", "Unset that variable."
    checkout = find_checkout(folder)
    project = Path(checkout.root if checkout else folder, ".claude")
    user = folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
    # The first file that has a say wins.
    files = (project / "settings.local.json", project / "settings.json", user / "settings.json")
    path, value = _first(files, lambda text: as_dict(editing.read(text, "env")).get(_VARIABLE))
    if _is_set(value):
        return f"Its memory is turned off by {_VARIABLE} in {path}.", "Take that variable out of `env`."
    path, value = _first(files, lambda text: editing.read(text, "autoMemoryEnabled"))
    if value is False:
        return f"Its memory is turned off in {path}.", "Set `autoMemoryEnabled` to true there."
    return None


def _codex(_folder: str) -> tuple[str, str] | None:
    config = folder_from("CODEX_HOME", "~/.codex") / "config.toml"
    if _first((config,), lambda text: as_dict(toml_editing.read(text, "features")).get("memories"))[1] is True:
        return None
    return "Its memory is off, as it is by default.", f"Add `memories = true` under `[features]` in {config}."


def _first(files: tuple[Path, ...], read: Callable[[str], Any]) -> tuple[Path | None, Any]:
    for path in files:
        # A harness passes over a file that it cannot read.
        with suppress(BadInput, OSError):
            if (value := read(SettingsFile.read(path).text)) is not None:
                return path, value
    return None, None


def _is_set(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


_SWITCHES = {"claude-code": _claude_code, "codex": _codex}
