"""The events and replies that Claude Code defined and Codex adopted."""

from oxagen_collector.hook.dialects.base import Dialect, Request
from oxagen_collector.hook.wire import Fields, quote, text_at
from oxagen_steering.recall.query import COMMAND, EDIT, PROMPT, START

_MOMENTS = {"SessionStart": START, "SubagentStart": START, "UserPromptSubmit": PROMPT, "PreToolUse": COMMAND}
_SHELLS = ("Bash", "PowerShell")


class ClaudeStyleDialect(Dialect):
    def read_run(self, fields: Fields) -> str:
        return text_at(fields, "session_id")

    def read_request(self, fields: Fields) -> Request | None:
        event = text_at(fields, "hook_event_name") or "UserPromptSubmit"
        if event not in _MOMENTS:
            return None
        request = Request(event, _MOMENTS[event], text_at(fields, "cwd"), self.read_run(fields))
        request.agent = text_at(fields, "agent_type") or None
        if agent_id := text_at(fields, "agent_id"):
            request.context = subagent_context(request.run, agent_id)
        if event == "SessionStart":
            request.is_fresh = text_at(fields, "source") != "resume"
        elif event == "UserPromptSubmit":
            request.text = text_at(fields, "prompt")
        elif text_at(fields, "tool_name") in _SHELLS:
            request.text = text_at(fields, "tool_input", "command")
        elif event == "PreToolUse":
            request.moment = EDIT
            request.files = tuple(self.edited_files(text_at(fields, "tool_name"), fields.get("tool_input")))
        return request

    def stopping_in(self, fields: Fields) -> str | None:
        # `stop_hook_active` says that a hook has already kept this turn going.
        if text_at(fields, "hook_event_name") != "Stop" or fields.get("stop_hook_active"):
            return None
        return text_at(fields, "cwd") or "."

    def write_reminder(self, text: str) -> str:
        return f'{{"decision":"block","reason":{quote(text)}}}\n'

    def edited_files(self, tool: str, arguments: object) -> list[str]:
        raise NotImplementedError

    def write_reply(self, request: Request, block: str) -> str:
        """Context only. A `permissionDecision` here would overrule the user's own settings."""
        return f'{{"hookSpecificOutput":{{"hookEventName":"{request.event}","additionalContext":{quote(block)}}}}}\n'


def subagent_context(run: str, agent_id: str) -> str:
    return f"{run}/{agent_id}"
