"""Claude Desktop, which has MCP and no hooks."""

import os
import sys
from pathlib import Path

from oxagen_collector.install import common, editing
from oxagen_collector.install.protocol import Installer, Target

NAME = "claude-desktop"


def data_folder(platform: str = sys.platform) -> Path:
    if platform == "darwin":
        return Path.home() / "Library/Application Support/Claude"
    if platform == "win32":
        packages = common.folder_from("LOCALAPPDATA", "~/AppData/Local") / "Packages"
        unpackaged = common.folder_from("APPDATA", "~/AppData/Roaming") / "Claude"
        return min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=unpackaged)
    return common.folder_from("XDG_CONFIG_HOME", "~/.config") / "Claude"


def _targets(home: Path) -> list[Target]:
    return [Target(data_folder() / "claude_desktop_config.json", editing, [common.mcp_entry(home, NAME)])]


INSTALLER = Installer(NAME, lambda: os.path.isdir(data_folder()), _targets)
