"""A three-way merge without a working tree. `git merge-tree --write-tree` does this, but only from git 2.38."""

import tempfile
from collections import defaultdict
from pathlib import Path

from oxagen_curator.forge.clone import Clone
from oxagen_curator.forge.git import sentence
from oxagen_steering.errors import Refused

# The mode and object id of each side of an unmerged path, by git's stage number.
_Stages = dict[str, tuple[str, str]]
_BASE, _OURS, _THEIRS = "123"


def merged_tree(clone: Clone, branch: str, ours: str, theirs: str) -> str:
    with tempfile.TemporaryDirectory(prefix="oxagen-merge-") as scratch:
        env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        clone.git.run("read-tree", "-i", "-m", "--aggressive", clone.merge_base(ours, theirs), ours, theirs, env=env)
        unmerged: dict[str, _Stages] = defaultdict(dict)
        for entry in filter(None, clone.git.run("ls-files", "--unmerged", "-z", env=env).split("\0")):
            details, _, path = entry.partition("\t")
            mode, sha, stage = details.split()
            unmerged[path][stage] = (mode, sha)
        resolved = {path: _merge_lines(clone, stages, Path(scratch)) for path, stages in unmerged.items()}
        if conflicts := [path for path, entry in resolved.items() if entry is None]:
            raise Refused(
                f"{branch} conflicts with {clone.default_branch} in {sentence(', '.join(conflicts))}",
                f"Nothing was changed. Run `git merge {branch}` in {clone.remote.location} and resolve it there.",
            )
        entries = "".join(f"{entry}\t{path}\0" for path, entry in resolved.items())
        clone.git.run("update-index", "-z", "--index-info", stdin=entries.encode("utf-8", "surrogateescape"), env=env)
        return clone.git.run("write-tree", env=env)


def _merge_lines(clone: Clone, stages: _Stages, scratch: Path) -> str | None:
    """The index entry for a file that both sides edited, unless their edits collide."""
    modes = {mode for mode, _ in stages.values()}
    if len(stages) < 3 or modes not in ({"100644"}, {"100755"}):
        return None
    for stage, (_, sha) in stages.items():
        (scratch / stage).write_bytes(clone.read(sha))
    result = clone.git.attempt("merge-file", "--stdout", *(str(scratch / stage) for stage in (_OURS, _BASE, _THEIRS)))
    if result.status:
        return None
    return f"{modes.pop()} {clone.git.run('hash-object', '-w', '--stdin', stdin=result.output)}"
