"""Claude Code's user-level settings."""

import json
import os
from pathlib import Path

from oxagen_collector.install.launcher import hook_command, launcher_argument
from oxagen_collector.install.protocol import Entry

NAME = "claude-code"
_MERGE_RULE = "Bash(oxagen pr merge:*)"
_TIMEOUT_SECONDS = 5


def settings_path() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute() / "settings.json"


def entries(home: Path) -> list[Entry]:
    def runs_our_hook(handler: object) -> bool:
        return isinstance(handler, dict) and f" {launcher_argument(home)} " in str(handler.get("command"))

    hook = Entry(
        name="the prompt hook",
        keys=("hooks", "UserPromptSubmit"),
        value={"hooks": [{"type": "command", "command": hook_command(home, NAME), "timeout": _TIMEOUT_SECONDS}]},
        is_ours=runs_our_hook,
        nested_under="hooks",
        is_hook=True,
    )
    ask_first = Entry(
        name="the rule to ask before `oxagen pr merge`",
        keys=("permissions", "ask"),
        value=_MERGE_RULE,
        is_ours=lambda rule: rule == _MERGE_RULE,
    )
    return [hook, ask_first]


def advice(settings: str) -> str | None:
    try:
        json.loads(settings)
    except ValueError:
        return "Claude Code ignores this whole file while it has comments or trailing commas, so take those out."
    return None
