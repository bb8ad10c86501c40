"""Every harness that memories are collected from. Each entry makes the reader for one pass."""

from oxagen_collector.harnesses.claude_code import ClaudeCode
from oxagen_collector.harnesses.protocol import HarnessFactory

HARNESSES: dict[str, HarnessFactory] = {ClaudeCode.name: ClaudeCode}
