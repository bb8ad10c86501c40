"""A throwaway home with one checkout. Programs run in it see none of the user's folders, settings or keys."""

import json
import os
import shutil
import site
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from oxagen_steering.errors import Unavailable

_STEP_SECONDS = 120
# Only what programs need in order to start. Every other variable could point back at the user's own folders.
_KEPT = {"PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "TZ"}


class Machine:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.claude_folder = home / ".claude"
        self.checkout = home / "api"
        self._run_id = ""
        self._environment = {name: value for name, value in os.environ.items() if name.upper() in _KEPT} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "OXAGEN_HOME": str(home / ".oxagen"),
            "CLAUDE_CONFIG_DIR": str(self.claude_folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "COLUMNS": str(shutil.get_terminal_size().columns - 2),
            "PYTHONUTF8": "1",
            "HF_HUB_OFFLINE": "1",
            # After `pip install --user`, Oxagen itself lives under the real home.
            "PYTHONUSERBASE": site.getuserbase(),
        }

    def make_checkout(self, remote: str) -> None:
        if shutil.which("git") is None:
            raise Unavailable("git is not on PATH.", "Install git and run this again.")
        self.checkout.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n", encoding="utf-8")
        self._run(["git", "init", "--quiet"])
        self._run(["git", "remote", "add", "origin", remote])

    def oxagen(self, *arguments: str) -> str:
        return self._run([sys.executable, "-m", "oxagen_cli", *arguments])

    def start_run(self) -> str:
        self._run_id = str(uuid.uuid4())
        return self._call_hooks("SessionStart", source="startup")

    def submit_prompt(self, prompt: str) -> str:
        return self._call_hooks("UserPromptSubmit", prompt=prompt)

    def _call_hooks(self, event: str, **fields: str) -> str:
        """Call the installed hooks as Claude Code does, and return what they add to the context."""
        settings = json.loads((self.claude_folder / "settings.json").read_text(encoding="utf-8"))
        payload = {"hook_event_name": event, "session_id": self._run_id, "cwd": str(self.checkout)}
        replies = (
            self._run(hook["command"], stdin=json.dumps(payload | fields))
            for group in settings["hooks"][event]
            for hook in group["hooks"]
        )
        return "\n".join(json.loads(reply)["hookSpecificOutput"]["additionalContext"] for reply in replies if reply)

    def _run(self, command: str | Sequence[str], stdin: str = "") -> str:
        next_step = "Nothing outside its throwaway folder was changed."
        try:
            done = subprocess.run(
                command,
                shell=isinstance(command, str),
                cwd=self.checkout,
                env=self._environment,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_STEP_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise Unavailable(f"A step of the demo took over {_STEP_SECONDS} seconds.", next_step) from error
        if done.returncode:
            raise Unavailable(f"A step of the demo failed:\n{done.stderr.strip()}", next_step)
        return done.stdout.strip("\n")
