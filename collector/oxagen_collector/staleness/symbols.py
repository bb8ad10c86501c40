"""Which cited symbols the code still has, and which it once had."""

import re
from collections.abc import Iterable, Sequence

from oxagen_collector.staleness.branch import Branch, stream_git
from oxagen_collector.staleness.tree import Paths
from oxagen_steering.messages.staleness import NameFinding, NameState

_WORD = re.compile(rb"\w{3,}")
# A changelog or a rule file goes on naming what the code has lost.
_CODE_ONLY = [f":(exclude,icase)*.{ending}" for ending in ("md", "mdc", "mdx", "rst", "adoc", "lock", "map", "min.js")]
# Reading every change ever made takes minutes in a large repository. The curator remembers what was gone earlier.
_RECENT_COMMITS = 2000


def check_symbols(branch: Branch, tree: Paths, names: Sequence[str]) -> list[NameFinding]:
    wanted = {name.encode() for name in names}
    missing = wanted - _among(wanted, (path.encode() for path in tree.files))
    if missing:
        options = ("-I", "-h", "--no-color", "--no-recurse-submodules", "-e", ".")
        with stream_git(branch.root, "grep", *options, branch.commit, "--", *_CODE_ONLY, fine=1) as code:
            missing -= _among(missing, code)
    gone = _once_removed(branch, missing) if missing else set()

    def state(name: bytes) -> NameState:
        return "gone" if name in gone else "unknown" if name in missing else "present"

    return [NameFinding(kind="symbol", name=name, state=state(name.encode())) for name in names]


def _once_removed(branch: Branch, wanted: set[bytes]) -> set[bytes]:
    options = (f"-{_RECENT_COMMITS}", "-p", "-U0", "-M", "--format=", "--no-color", "--no-ext-diff", "--no-textconv")
    with stream_git(branch.root, "log", *options, branch.commit, "--", *_CODE_ONLY) as patches:
        return _among(wanted, (line for line in patches if line.startswith(b"-") and not line.startswith(b"--- ")))


def _among(wanted: set[bytes], lines: Iterable[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    for line in lines:
        if len(found) == len(wanted):
            break
        found |= wanted.intersection(_WORD.findall(line))
    return found
