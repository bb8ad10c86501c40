"""Whether one agent, at work on one file, could be served both of two records."""

from functools import lru_cache
from itertools import product

from oxagen_steering.recall.globs import expand_braces, matches
from oxagen_steering.record import Record

Segments = tuple[str, ...]

_ANY_DEPTH = "**"
# Globs more intricate than this are taken to overlap.
_MOST_SEGMENT_PAIRS = 20_000
_DEEPEST = 100


def scopes_overlap(a: Record, b: Record) -> bool:
    return _share(a.repos, b.repos) and _share(a.agents, b.agents) and _share_a_path(a.applies_to, b.applies_to)


def _share(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Naming none means all."""
    return not ours or not theirs or not set(map(str.casefold, ours)).isdisjoint(map(str.casefold, theirs))


@lru_cache(maxsize=4096)
def _share_a_path(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Make up a path for each pair of globs, and let the matcher that serves records judge it, exclusions and all."""
    if not ours or not theirs:
        return True
    left, right = _patterns(ours), _patterns(theirs)
    if sum(map(len, left)) * sum(map(len, right)) > _MOST_SEGMENT_PAIRS or max(map(len, left + right)) > _DEEPEST:
        return True
    # `web/` and `api/` both match `web/api/x`, but whoever writes them means two places.
    pairs = ((a, b) for a, b in product(left, right) if a == b or not (_is_bare_name(a) and _is_bare_name(b)))
    paths = ("/".join(names) for a, b in pairs if (names := _common_path(a, b)))
    return any(matches(list(ours), path) and matches(list(theirs), path) for path in paths)


def _is_bare_name(pattern: Segments) -> bool:
    return len(pattern) == 3 and pattern[0] == pattern[2] == _ANY_DEPTH and _example(pattern[1]) == pattern[1]


def _patterns(globs: tuple[str, ...]) -> list[Segments]:
    included = [glob for glob in globs if not glob.startswith("!")] or [_ANY_DEPTH]
    return [_segments(plain) for glob in included for plain in expand_braces(glob)]


def _segments(glob: str) -> Segments:
    names = [name for name in glob.split("/") if name not in ("", ".")] or [_ANY_DEPTH]
    if "/" not in glob.rstrip("/"):
        names.insert(0, _ANY_DEPTH)
    # A folder could be called `a.py`, but then `*.py` would overlap everything.
    names_a_file = "." in names[-1][1:] and not glob.endswith("/")
    return (*names, _ANY_DEPTH, "*") if names[-1] == _ANY_DEPTH else (*names,) if names_a_file else (*names, _ANY_DEPTH)


@lru_cache(maxsize=_MOST_SEGMENT_PAIRS)
def _common_path(a: Segments, b: Segments) -> Segments | None:
    if not a or not b:
        return () if set(a + b) <= {_ANY_DEPTH} else None
    if _ANY_DEPTH not in (a[0], b[0]):
        name = _common_name(a[0], b[0])
        rest = _common_path(a[1:], b[1:]) if name else None
        return None if name is None or rest is None else (name, *rest)
    if a[0] != _ANY_DEPTH:
        a, b = b, a
    if (skipped := _common_path(a[1:], b)) is not None:
        return skipped
    rest = _common_path(a, b[1:])
    return rest if rest is None or b[0] == _ANY_DEPTH else (_example(b[0]), *rest)


def _common_name(a: str, b: str) -> str | None:
    guesses = (_example(a), _example(b), a, b, _example(a, _example(b)), _example(b, _example(a)))
    return next((name for name in guesses if matches([f"/{a}"], name) and matches([f"/{b}"], name)), None)


def _example(pattern: str, filling: str = "x") -> str:
    before, _, rest = pattern.partition("[")
    choices, closed, after = rest.partition("]")
    if closed and choices:
        pattern = before + ("~" if choices.startswith("!") else choices[0]) + after
    return pattern.replace("?", "x").replace("*", filling)
