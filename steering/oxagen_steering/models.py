"""Finding and fetching an embedding model's files.

The download runs as a process of its own (this module, with `-m`). That puts a hard limit on the hub client's
retries, and keeps that client out of the collector's memory.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from oxagen_steering.errors import Unavailable
from oxagen_steering.files import write_atomically

FOLDER = "model-cache"
MODEL_FAILURE = "model-failure.txt"
_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_ANSWER_SECONDS = 4
_DOWNLOAD_SECONDS = 180
_RETRY_MINUTES = 30
_NEXT_STEP = "Check the network, or name a folder with `oxagen config recall.model FOLDER`."


@dataclass(frozen=True)
class ModelFiles:
    tokenizer: Path
    weights: Path

    @property
    def identity(self) -> str:
        status = self.weights.stat()
        return f"{self.weights.resolve().name} {status.st_size} {status.st_mtime_ns}"


def find_model(home: Path, name: str) -> ModelFiles | None:
    """`name` is a folder or a name on the hub. Nothing is downloaded."""
    if not name:
        return None
    try:
        if is_folder(name):
            return _files_in(home / os.path.expanduser(name))
        cached = cache_folder(home) / f"models--{name.replace('/', '--')}"
        return _files_in(cached / "snapshots" / (cached / "refs/main").read_text(encoding="ascii").strip())
    except (OSError, ValueError):
        return None


def fetch_model(home: Path, name: str) -> ModelFiles:
    if reason := why_not_fetched(name):
        raise Unavailable(reason)
    command = [sys.executable, "-P", "-m", __name__, name, str(cache_folder(home))]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_XET": "1"}
    # With its own HF_HOME, the client writes nothing outside the home folder.
    environment = {"HF_HOME": str(home / FOLDER), **os.environ, **quiet}
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DOWNLOAD_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        cause = "it took too long" if isinstance(error, subprocess.TimeoutExpired) else str(error)
        raise Unavailable(f"The model {name} could not be downloaded: {cause}.", _NEXT_STEP) from error
    if files := find_model(home, name):
        return files
    cause = done.stdout.decode(errors="replace").strip().rstrip(".") or "the download failed"
    raise Unavailable(f"The model {name} could not be downloaded: {cause}.", _NEXT_STEP)


def obtain_model(home: Path, name: str, before_download: Callable[[], None] = lambda: None) -> ModelFiles | None:
    """Downloads a missing model, unless that is ruled out or `remember_failure` was called a short while ago."""
    if files := find_model(home, name):
        return files
    _, failed_at = last_failure(home, name)
    if why_not_fetched(name) or 0 <= time.time() - failed_at < _RETRY_MINUTES * 60:
        return None
    before_download()
    return fetch_model(home, name)


def remember_failure(home: Path, name: str, error: Unavailable) -> None:
    write_atomically(home / MODEL_FAILURE, f"{name}\n{error.cause} {error.next_step}".encode(errors="replace"))


def last_failure(home: Path, name: str) -> tuple[str | None, float]:
    """Why and when this model last failed to download or load."""
    path = home / MODEL_FAILURE
    try:
        failed, _, reason = path.read_text(encoding="utf-8", errors="replace").partition("\n")
        return (reason, path.stat().st_mtime) if failed == name else (None, 0)
    except OSError:
        return None, 0


def why_not_fetched(name: str) -> str | None:
    """Why a missing model will not be downloaded, if it will not."""
    if not name:
        return "The setting recall.model is empty."
    if is_folder(name):
        return f"The folder {name} does not hold {_TOKENIZER} and model.onnx."
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        return f"The model {name} is not on this machine, and HF_HUB_OFFLINE is set."
    return None


def is_folder(name: str) -> bool:
    return name.startswith((".", "~")) or os.path.isabs(name)


def cache_folder(home: Path) -> Path:
    if chosen := os.environ.get("HF_HUB_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("HF_HOME") or home / FOLDER).expanduser() / "hub"


def _files_in(folder: Path) -> ModelFiles | None:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    return ModelFiles(folder / _TOKENIZER, weights) if weights and (folder / _TOKENIZER).is_file() else None


def _download(name: str, cache: str) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    # Unlike a download, this is not retried, so being offline costs seconds.
    get_hf_file_metadata(hf_hub_url(name, _TOKENIZER), timeout=_ANSWER_SECONDS)
    hf_hub_download(name, _TOKENIZER, cache_dir=cache)
    for weights in _WEIGHTS:
        try:
            hf_hub_download(name, weights, cache_dir=cache)
        except EntryNotFoundError:
            continue
        return
    raise FileNotFoundError("no ONNX weights could be fetched")


if __name__ == "__main__":
    try:
        _download(*sys.argv[1:])
    except Exception as error:
        print(str(error).strip().partition("\n")[0] or type(error).__name__)
