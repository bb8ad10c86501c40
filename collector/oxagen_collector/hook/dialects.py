"""How each harness asks and is answered."""

from oxagen_collector.hook.wire import quote


class Request:
    __slots__ = ("folder", "prompt")

    def __init__(self, prompt: str, folder: str) -> None:
        self.prompt = prompt
        self.folder = folder


class ClaudeCodeDialect:
    cap_bytes = 10_000
    """Past 10,000 characters the model gets only a preview."""

    def read_request(self, fields: dict[str, str]) -> Request | None:
        """None for an event at which nothing is served."""
        if fields.get("hook_event_name", "UserPromptSubmit") != "UserPromptSubmit":
            return None
        return Request(fields.get("prompt", ""), fields.get("cwd") or ".")

    def write_reply(self, block: str) -> str:
        return f'{{"hookSpecificOutput":{{"hookEventName":"UserPromptSubmit","additionalContext":{quote(block)}}}}}\n'


DIALECTS = {"claude-code": ClaudeCodeDialect()}
