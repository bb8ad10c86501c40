"""Prompts and transcripts leave this machine only after a person has agreed, once."""

import sys

from oxagen_cli import terminal
from oxagen_cli.wiring import Session

_SETTING = "claude.send_prompts"


def may_send(session: Session, what: str) -> bool:
    """Whether Claude can be asked about `what`, such as "this prompt". With no key, or Claude off, nobody is asked."""
    from oxagen_cli.configuration import write_host_setting
    from oxagen_steering.claude import has_key

    settings = session.settings.claude
    if not (settings.enabled and has_key()):
        return False
    if settings.send_prompts:
        return True
    if not terminal.is_terminal(sys.stdin):
        terminal.warn(f"Claude was not sent {what}. To allow that: `oxagen config {_SETTING} true`")
        return False
    terminal.warn(f"This sends {what} to Anthropic's API, with secrets redacted.")
    if agreed := terminal.confirm("Allow sending prompts and transcript text from now on?", yes=False, otherwise=""):
        write_host_setting(session.home, _SETTING, "true")
    return agreed
