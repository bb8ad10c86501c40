"""Whether each harness is set up to be served, and whether its hook really answers."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oxagen_collector.doctor.findings import Finding, ago, finding
from oxagen_collector.hook.serve import PROBE, PROBE_REPLY
from oxagen_collector.install import HarnessState, editing, toml_editing
from oxagen_collector.install.common import as_dict, as_list, runs_our_hook
from oxagen_collector.install.registry import INSTALLERS
from oxagen_collector.install.settings_file import SettingsFile
from oxagen_collector.mirror import mirror_status
from oxagen_steering.errors import BadInput

_PATIENCE_SECONDS = 10
_RUN_INIT = "Run `oxagen init`."


def check_hooks(home: Path, states: list[HarnessState]) -> Iterator[Finding]:
    for state in states:
        for problem in state.problems:
            yield finding("hook", "fault", problem, subject=state.harness)
        if state.hooked:
            yield _check_answer(home, state)
        elif state.hooked is False and not state.problems:
            yield finding(
                "hook", "warning", "No hook is installed, so prompts get no records.", _RUN_INIT, state.harness
            )


def check_last_failure(home: Path) -> Iterator[Finding]:
    if failure := mirror_status(home).last_failure:
        yield finding("hook", "warning", f"It last failed {ago(failure.at)}: {failure.message}")


def check_mcp(states: list[HarnessState]) -> Iterator[Finding]:
    if registered := [state.harness for state in states if state.mcp]:
        yield finding("mcp", "ok", f"Registered in {', '.join(registered)}.")
    if missing := [state.harness for state in states if state.mcp is False]:
        yield finding("mcp", "warning", f"Not registered in {', '.join(missing)}.", _RUN_INIT)


def _check_answer(home: Path, state: HarnessState) -> Finding:
    for command in _installed_commands(home, state.harness):
        if cause := _why_silent(command):
            fix = "Run `oxagen sync`. If you have edited the hook's command, delete it and run `oxagen init`."
            return finding("hook", "fault", f"The hook is installed, but {cause}.", fix, state.harness)
    installed = "Installed, approved" if state.approved else "Installed"
    message = "Its command answers when run by hand." if state.problems else f"{installed} and answering."
    return finding("hook", "ok", message, subject=state.harness)


def _installed_commands(home: Path, harness: str) -> set[str]:
    """As they stand in the settings, where a person may have adjusted them."""
    commands: set[str] = set()
    for target in INSTALLERS[harness].targets(home):
        if any(entry.role == "hook" and entry.wanted for entry in target.entries):
            read = toml_editing.read if target.path.suffix == ".toml" else editing.read
            with suppress(BadInput):
                events = as_dict(read(SettingsFile.read(target.path).text, "hooks"))
                groups = [group for listed in events.values() for group in as_list(listed)]
                handlers = [*groups, *(each for group in groups for each in as_list(as_dict(group).get("hooks")))]
                commands |= {str(handler["command"]) for handler in handlers if runs_our_hook(home, handler)}
    return commands


def _why_silent(command: str) -> str | None:
    payload = json.dumps({PROBE: True}).encode()
    try:
        done = subprocess.run([_shell(), "-c", command], input=payload, capture_output=True, timeout=_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it did not answer within {_PATIENCE_SECONDS} seconds"
    except (OSError, ValueError) as error:
        return f"it cannot be started: {error}"
    if done.returncode:
        return f"it exits with {done.returncode}"
    return None if done.stdout == PROBE_REPLY.encode() else "it does not answer"


def _shell() -> str:
    """On Windows it is Git's, which is seldom on the PATH itself."""
    git = shutil.which("git")
    beside_git = shutil.which("sh", path=Path(git).parent.parent / "bin") if git else None
    return shutil.which("sh") or beside_git or "/bin/sh"
