"""A steering repository as a git bundle: every ref, so its pull requests too."""

from contextlib import closing
from pathlib import Path

from oxagen_curator.forge.git import Repository


def write_bundle(folder: Path, bundle: Path) -> str | None:
    """Returns the default branch, or None if there is nothing to bundle yet."""
    if not folder.exists() or not refs_of(folder):
        return None
    with closing(Repository(folder)) as git:
        git.run("bundle", "create", str(bundle), "--all")
        return git.attempt("symbolic-ref", "--quiet", "HEAD").text or "refs/heads/main"


def unpack_bundle(bundle: Path, head: str, folder: Path) -> None:
    folder.mkdir()
    with closing(Repository(folder)) as git:
        git.run("init", "--quiet")
        git.run("symbolic-ref", "--", "HEAD", head)
        git.run("fetch", "--quiet", "--update-head-ok", str(bundle), "+refs/*:refs/*")
        git.run("reset", "--quiet", "--hard")


def refs_of(folder: Path) -> str:
    """Empty unless the folder itself is a repository, whatever it is inside."""
    if not (folder / ".git").exists() and not (folder / "HEAD").exists():
        return ""
    with closing(Repository(folder)) as git:
        return git.run("for-each-ref")
