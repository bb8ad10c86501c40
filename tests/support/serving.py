"""Merged records on a host, without a steering repository behind them."""

import json
import subprocess
from pathlib import Path

from oxagen_collector.install.launcher import hook_command
from oxagen_steering.messages.workspace import MergedRecords, Workspace
from oxagen_steering.record import Record

PNPM = "Use pnpm, never npm or yarn. The lockfile is rewritten every time otherwise."


def record(lineage: str, statement: str, **fields) -> Record:
    defaults = {"path": f"steering/{lineage}.md", "kind": "code-rule", "force": "must"}
    return Record(lineage=lineage, statement=statement, **(defaults | fields))


class MergedOnly:
    """The two operations of a curator that the mirror uses."""

    def __init__(self, *records: Record, repos=(), personal=True):
        self.records = records
        self.workspace = Workspace(
            id="w", steering="/team/steering", forge="local", api_url=None, repos=repos, personal=personal
        )

    def describe_workspace(self):
        return self.workspace

    def fetch_merged_records(self, known_revision=None):
        revision = str(hash(self.records))
        return MergedRecords(revision=revision, records=None if revision == known_revision else self.records)


def run_hook(home: Path, payload: bytes, **options) -> str:
    """Run the installed command as a harness does. It must always succeed, and say nothing on stderr."""
    command = ["sh", "-c", hook_command(home, "claude-code")]
    done = subprocess.run(command, input=payload, capture_output=True, timeout=60, **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def served(home: Path, folder: Path, prompt: str, **options) -> str:
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(folder), "prompt": prompt}
    reply = run_hook(home, json.dumps(payload).encode(), **options)
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""
