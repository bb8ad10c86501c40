"""Which repository a folder belongs to, read from git's files because starting git would slow every prompt."""

import os

from oxagen_collector.hook.gitconfig import Entries, read_config, read_git_file, read_user_config
from oxagen_steering.repository import LOCAL_HOST, repository_name


class Checkout:
    __slots__ = ("main_root", "repository", "root")

    def __init__(self, root: str, main_root: str, repository: str) -> None:
        self.root = root
        """This working tree, with symlinks resolved."""
        self.main_root = main_root
        """The main checkout, or the bare directory for a worktree of a bare repository."""
        self.repository = repository

    def __repr__(self) -> str:
        return f"Checkout({self.root!r}, {self.main_root!r}, {self.repository!r})"


def find_checkout(folder: str) -> Checkout | None:
    """The innermost checkout that holds `folder`, so a submodule is a repository of its own."""
    try:
        root = os.path.realpath(folder)
    except (OSError, ValueError):
        return None
    while (git_folder := _git_folder(root)) is None:
        if (parent := os.path.dirname(root)) == root:
            return None
        root = parent
    shared = _follow(git_folder, read_git_file(os.path.join(git_folder, "commondir")))
    config = read_config(os.path.join(shared, "config"))
    main_root = root if shared == git_folder else _main_root(shared, config)
    return Checkout(root, main_root, _remote_name(config) or _local_name(main_root))


def _git_folder(root: str) -> str | None:
    folder = os.path.join(root, ".git")
    if (pointer := read_git_file(folder)).startswith("gitdir:"):
        folder = _follow(root, pointer.removeprefix("gitdir:"))
    return folder if os.path.lexists(os.path.join(folder, "HEAD")) else None


def _follow(base: str, pointer: str) -> str:
    pointer = pointer.partition("\0")[0].strip()
    return os.path.realpath(os.path.join(base, pointer)) if pointer else base


def _main_root(shared: str, config: Entries) -> str:
    if os.path.basename(shared) == ".git":
        return os.path.dirname(shared)
    # A submodule's git folder names its working tree; a bare repository's has none.
    return _follow(shared, dict(config).get("core.worktree", ""))


def _remote_name(config: Entries) -> str | None:
    remotes = [(key, url) for key, url in config if key.startswith("remote.") and key.endswith(".url")]
    for _, url in sorted(remotes, key=lambda remote: remote[0] != "remote.origin.url"):
        name = _name_of_url(url)
        # Only a shorthand such as `gh:acme/api` is expanded. A rewrite of a real host points at one person's mirror,
        # and the repository must have the same name for the whole team.
        if name is None or "." not in name.partition("/")[0]:
            name = _name_of_url(_expand(url, read_user_config() + config)) or name
        if name:
            return name
    return None


def _name_of_url(url: str) -> str | None:
    # To git, a remote with no colon before its first slash is a folder.
    return repository_name(url) if ":" in url.partition("/")[0] else None


def _expand(url: str, config: Entries) -> str:
    rules = {
        prefix: key.removeprefix("url.").removesuffix(".insteadof")
        for key, prefix in config
        if key.startswith("url.") and key.endswith(".insteadof") and url.startswith(prefix)
    }
    longest = max(rules, key=len, default="")
    return rules.get(longest, "") + url.removeprefix(longest)


def _local_name(main_root: str) -> str:
    import zlib

    label = "".join(c if c.isalnum() or c in "._" else "-" for c in os.path.basename(main_root).lower())
    return f"{LOCAL_HOST}/{label or 'root'}-{zlib.crc32(os.fsencode(os.path.normcase(main_root))):08x}"
