"""Gemini CLI's user-level settings."""

import os
from pathlib import Path

from oxagen_collector.hook.dialects.gemini import user_folder
from oxagen_collector.install import common, editing, line_editing
from oxagen_collector.install.launcher import hook_command
from oxagen_collector.install.protocol import Entry, Installer, Target
from oxagen_collector.install.settings_file import SettingsFile

NAME = "gemini"
_MERGE_RULE = (
    'rule = [{toolName = "run_shell_command", commandPrefix = "oxagen pr merge", '
    'decision = "ask_user", priority = 999}]'
)


def _targets(home: Path) -> list[Target]:
    handler = {"type": "command", "command": hook_command(home, NAME), "timeout": common.TIMEOUT_SECONDS * 1000}
    # On Windows Gemini gives the command to PowerShell, which cannot run it.
    hooks = [
        common.hook_entry(home, event, {"hooks": [{"name": "oxagen", **handler}]}, wanted=os.name != "nt")
        for event in ("SessionStart", "BeforeAgent")
    ]
    ask_first = Entry(common.MERGE_RULE_NAME, "setting", (), _MERGE_RULE, lambda line: line == _MERGE_RULE)
    return [
        Target(Path(user_folder(), "settings.json"), editing, [*hooks, common.mcp_entry(home, NAME)], _advice),
        Target(Path(user_folder(), "policies", "oxagen.toml"), line_editing, [ask_first]),
    ]


def _advice(settings: SettingsFile) -> str | None:
    switches = common.as_dict(editing.read(settings.text, "hooksConfig"))
    if switches.get("enabled") is False:
        return "Gemini CLI runs no hook while `hooksConfig.enabled` is false, so take that out."
    if "oxagen" in common.as_list(switches.get("disabled")):
        return "Gemini CLI skips Oxagen's hooks while `hooksConfig.disabled` names them, so take that out."
    return None


INSTALLER = Installer(NAME, lambda: common.has_folder_or_program(Path(user_folder()), "gemini"), _targets)
