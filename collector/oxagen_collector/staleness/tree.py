"""The files and folders at one commit."""

import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from oxagen_collector.staleness.branch import Branch, read_git, stream_git


def folders_of(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


class Paths:
    """Files and their folders, found by how they end."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self._all = self.files | {folder for path in self.files for folder in folders_of(path)}
        self._by_name = defaultdict(list)
        for path in self._all:
            self._by_name[posixpath.basename(path)].append(path)

    def __contains__(self, path: object) -> bool:
        return path in self._all

    def ending_in(self, name: str) -> list[str]:
        return [path for path in self._by_name.get(posixpath.basename(name), ()) if f"/{path}".endswith(f"/{name}")]


def read_tree(branch: Branch) -> Paths:
    return Paths(filter(None, read_git(branch.root, "ls-tree", "-r", "-z", "--name-only", branch.commit).split("\0")))


def ignored(branch: Branch, tree: Paths, paths: Collection[str]) -> set[str]:
    """Those that the commit's own `.gitignore` files cover."""
    rule_files = {posixpath.join(folder, ".gitignore") for path in paths for folder in ("", *folders_of(path))}
    wanted = sorted(path for path in rule_files & tree.files if _is_plain(path))
    if not wanted:
        return set()
    request = "".join(f"{branch.commit}:{path}\n" for path in wanted)
    with tempfile.TemporaryDirectory() as copy:
        with stream_git(branch.root, "cat-file", "--batch=%(objectsize)", given=request) as blobs:
            for path in wanted:
                size = blobs.readline().strip()
                Path(copy, path).parent.mkdir(parents=True, exist_ok=True)
                Path(copy, path).write_bytes(blobs.read(int(size) + 1) if size.isdigit() else b"")
        asked = "".join(f"./{path}\0" for path in paths)
        command = (f"--work-tree={copy}", "check-ignore", "--no-index", "-z", "--stdin")
        return {path.removeprefix("./") for path in read_git(branch.root, *command, given=asked, fine=1).split("\0")}


def _is_plain(path: str) -> bool:
    """Whether it stays inside the folder that it is written to, on every system."""
    return path.isprintable() and ".." not in path.split("/") and not set(path) & set('\\:*?"<>|')
