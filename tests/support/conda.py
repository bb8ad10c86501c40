"""Pinned programs from conda-forge that tests need, installed on first use into the git-ignored `.tools/`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.npm import TOOLS

_INSTALL_SECONDS = 600


def conda_program(name: str, version: str, program: str | None = None) -> Path:
    """A package's program, by default that of the same name. Skips the test where micromamba is missing."""
    folder = TOOLS / f"{name}-{version}"
    installed = folder / "installed"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock", timeout=2 * _INSTALL_SECONDS):
        if not installed.exists():
            _install(f"{name}=={version}", folder)
            installed.touch()
    places = os.pathsep.join(str(folder / "env" / part) for part in ("bin", "Library/bin"))
    found = shutil.which(program or name, path=places)
    assert found, f"{name} {version} holds no program named {program or name}"
    return Path(found)


def _install(package: str, folder: Path) -> None:
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        pytest.skip(f"micromamba is not installed, and this test needs {package} from conda-forge")
    shutil.rmtree(folder, ignore_errors=True)
    places = ["--root-prefix", str(folder / "cache"), "--prefix", str(folder / "env")]
    command = [micromamba, "create", "--yes", *places, "--override-channels", "--channel", "conda-forge", package]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=_INSTALL_SECONDS)
    assert done.returncode == 0, f"micromamba could not install {package}:\n{done.stdout[-2000:]}{done.stderr}"
    shutil.rmtree(folder / "cache", ignore_errors=True)
