"""Every harness that memories are collected from. Each entry makes the reader for one pass."""

from oxagen_collector.harnesses.claude_code import ClaudeCode
from oxagen_collector.harnesses.claude_desktop import ClaudeDesktop
from oxagen_collector.harnesses.codex import Codex
from oxagen_collector.harnesses.copilot import Copilot
from oxagen_collector.harnesses.cursor import Cursor
from oxagen_collector.harnesses.gemini import Gemini
from oxagen_collector.harnesses.protocol import HarnessFactory
from oxagen_collector.harnesses.stella import Stella

HARNESSES: dict[str, HarnessFactory] = {
    ClaudeCode.name: ClaudeCode,
    Codex.name: Codex,
    Stella.name: Stella,
    ClaudeDesktop.name: ClaudeDesktop,
    Cursor.name: Cursor,
    Gemini.name: Gemini,
    Copilot.name: Copilot,
}
