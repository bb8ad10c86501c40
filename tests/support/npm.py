"""Pinned npm packages that tests need, installed on first use into the git-ignored `.tools/`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

TOOLS = Path(__file__).resolve().parents[2] / ".tools"
_INSTALL_SECONDS = 600


def _user_npmrc() -> Path:
    """Tests move HOME, but the registry and proxy that the user chose for npm still have to apply."""
    if os.name == "nt":
        return Path(os.environ.get("HOMEDRIVE", "") + os.environ.get("HOMEPATH", ""), ".npmrc")
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir, ".npmrc")
    except KeyError:
        return Path.home() / ".npmrc"


def npm_package(name: str, version: str) -> Path:
    """The `node_modules` folder that holds exactly this version. Skips the test where npm is missing."""
    folder = TOOLS / f"{name.lstrip('@').replace('/', '-')}-{version}"
    installed = folder / "installed"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock", timeout=2 * _INSTALL_SECONDS):
        if not installed.exists():
            _install(f"{name}@{version}", folder)
            installed.touch()
    return folder / "node_modules"


def _install(package: str, folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        pytest.skip(f"npm is not installed, and this test needs {package}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "package.json").write_text('{"private": true}\n', encoding="utf-8")
    command = [npm, "install", "--no-audit", "--no-fund", "--save-exact", "--cache", str(folder / "cache"), package]
    if "npm_config_userconfig" not in map(str.lower, os.environ):
        command += ["--userconfig", str(_user_npmrc())]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", timeout=_INSTALL_SECONDS
    )
    assert done.returncode == 0, f"npm could not install {package}:\n{done.stderr}"
    shutil.rmtree(folder / "cache", ignore_errors=True)
