"""The harnesses that Oxagen installs itself in."""

from oxagen_collector.install import claude_code, claude_desktop, codex, cursor, gemini, stella
from oxagen_collector.install.protocol import Installer

INSTALLERS = {
    installer.name: installer
    for installer in (
        claude_code.INSTALLER,
        codex.INSTALLER,
        cursor.INSTALLER,
        stella.INSTALLER,
        gemini.INSTALLER,
        claude_desktop.INSTALLER,
    )
}


def chosen_installers() -> list[Installer]:
    """Those on this machine, or Claude Code when there is none yet."""
    return [installer for installer in INSTALLERS.values() if installer.is_present()] or [claude_code.INSTALLER]
