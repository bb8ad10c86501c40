"""What the index keeps for choosing a record, and the names under which it files one."""

ALWAYS = "!always"
"""The term of every `load: always` record."""
EVERY = "!every"
"""The term of every record."""

COLUMNS = "number, key, lineage, path, whole, coalesce(short, whole), wording, terms, applies_to, named, own, files"


class Stored:
    __slots__ = (
        "applies_to",
        "files",
        "key",
        "lineage",
        "named",
        "number",
        "own",
        "path",
        "short",
        "terms",
        "whole",
        "wording",
    )

    def __init__(self, row: tuple[int, str, str, str, str, str, str, str, str, str, int, str]) -> None:
        self.number, self.key, self.lineage, self.path, self.whole, self.short, self.wording = row[:7]
        self.terms = frozenset(row[7].split())
        """Those of the statement."""
        self.applies_to = row[8].splitlines()
        self.named = row[9].splitlines()
        """Globs for the paths that it names."""
        self.own = bool(row[10])
        """Whether it is for named subagents only."""
        self.files = row[11].splitlines()
        """Those that it expects every checkout to have."""


def scope_name(repository: str | None, agent: str | None) -> str:
    """None stands for every repository, or every agent."""
    return f"{repository or ''} {(agent or '').casefold()}"


def scopes_of(repository: str | None, agent: str | None) -> list[str]:
    """The scopes that reach this agent here. No record is in two of them."""
    return list(dict.fromkeys(scope_name(place, who) for who in (agent, None) for place in (repository, None)))
