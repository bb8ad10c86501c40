"""mem0, in a pinned environment of its own under `.tools/`."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

from benchmarks.report import progress
from benchmarks.scratch import TOOLS, output_of

_HERE = Path(__file__).parent
_REQUIREMENTS = _HERE / "requirements.txt"
_FOLDER = TOOLS / "mem0"
_PYTHON = _FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
_SPACY_MODEL = "spacy-model-en_core_web_sm=3.8.0"


def install() -> None:
    """Call this outside a scratch home, so that the user's pip settings apply."""
    stamp = _FOLDER / f"installed-{hashlib.sha256(_REQUIREMENTS.read_bytes()).hexdigest()[:12]}"
    if stamp.exists():
        return
    progress(f"Installing mem0 into {_FOLDER} (once)...")
    output_of(sys.executable, "-m", "venv", "--clear", _FOLDER)
    output_of(_PYTHON, "-m", "pip", "install", "--requirement", _REQUIREMENTS)
    _install_spacy_model()
    stamp.touch()


def _install_spacy_model() -> None:
    """It is not on PyPI. conda-forge has it, for machines that cannot reach spaCy's own downloads."""
    if not shutil.which("micromamba"):
        output_of(_PYTHON, "-m", "spacy", "download", "en_core_web_sm")
        return
    prefix = _FOLDER / "spacy-model"
    output_of(
        "micromamba", "create", "--yes", "--no-deps", "--prefix", prefix, "--channel", "conda-forge", _SPACY_MODEL
    )
    packages = output_of(_PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    for folder in prefix.glob("en_core_web_sm*"):
        shutil.move(folder, packages)


def search(home: Path, job: dict) -> dict:
    """Run `search.py`, which describes the job and its answer."""
    return json.loads(output_of(_PYTHON, "-I", _HERE / "search.py", home / "mem0", stdin=json.dumps(job)))
