"""Where desktop applications keep their data on each system."""

import os
from pathlib import Path


def application_data(platform: str) -> Path:
    if platform == "darwin":
        return Path.home() / "Library/Application Support"
    if platform == "win32":
        return folder_from("APPDATA", "~/AppData/Roaming")
    return folder_from("XDG_CONFIG_HOME", "~/.config")


def claude_desktop_folders(platform: str) -> list[Path]:
    """The one in use comes first. On Windows, an older installer may have left another."""
    packages = folder_from("LOCALAPPDATA", "~/AppData/Local") / "Packages"
    packaged = sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude")) if platform == "win32" else []
    return [*packaged, application_data(platform) / "Claude"]


def folder_from(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
