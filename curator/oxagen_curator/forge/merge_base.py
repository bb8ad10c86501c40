"""The record files that a person's checkout started from. Nothing in the checkout is changed."""

from io import BytesIO
from pathlib import Path

from oxagen_curator.forge.git import Repository
from oxagen_steering.checks.tree import FOLDER, SYMLINK, Content, too_large
from oxagen_steering.errors import BadInput
from oxagen_steering.messages.base import storable
from oxagen_steering.record import is_record_path

_LINK_MODE = "120000"
_DEEPEN = "Run `git fetch --unshallow`, or give the workflow's checkout step `fetch-depth: 0`."


def files_at_merge_base(root: Path, ref: str) -> dict[str, Content]:
    """As `read_tree` would have found them where HEAD parted from `ref`."""
    repository = Repository(root)
    listing = repository.run("ls-tree", "-r", "-l", "-z", _merge_base(repository, ref), "--", FOLDER)
    files: dict[str, Content] = {}
    blobs = {}
    for entry in filter(None, listing.split("\0")):
        details, _, name = entry.partition("\t")
        path, (mode, kind, sha, size) = str(storable(name)), details.split()
        if mode == _LINK_MODE and (is_record_path(path) or (root / name).is_dir()):
            files[path] = SYMLINK
        elif kind == "blob" and is_record_path(path):
            if problem := too_large(int(size)):
                files[path] = problem
            else:
                blobs[path] = sha
    return files | _read_blobs(repository, blobs)


def _merge_base(repository: Repository, ref: str) -> str:
    shallow = repository.attempt("rev-parse", "--is-shallow-repository")
    if shallow.status:
        cause = f"--base needs a git checkout, and git cannot use {repository.folder}: {shallow.reason}"
        raise BadInput(cause, "Leave out --base to check every record.")
    is_shallow = shallow.text == "true"
    commit = repository.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit.status or not commit.text.isalnum():
        if is_shallow:
            raise BadInput(f"This clone is shallow, and has no commit called {ref}.", _DEEPEN)
        raise BadInput(f"There is no commit called {ref}.", "Give a branch, tag or commit, like origin/main.")
    base = repository.attempt("merge-base", commit.text, "HEAD")
    if base.status and is_shallow:
        raise BadInput(f"This clone is too shallow to show where HEAD parted from {ref}.", _DEEPEN)
    if base.status:
        raise BadInput(f"HEAD shares no history with {ref}.", "Give another base, or none to check every record.")
    return base.text


def _read_blobs(repository: Repository, blobs: dict[str, str]) -> dict[str, bytes]:
    result = repository.attempt("cat-file", "--batch", stdin="".join(f"{sha}\n" for sha in blobs.values()).encode())
    stream, contents = BytesIO(result.output), {}
    for path in blobs:
        size = stream.readline().strip().rpartition(b" ")[2]
        if not size.isdigit():
            raise BadInput(f"Git cannot read the base's {path}: {result.reason}", "Run `git fetch` and try again.")
        contents[path] = stream.read(int(size) + 1)[:-1]
    return contents
