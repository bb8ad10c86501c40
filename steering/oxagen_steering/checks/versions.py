"""Record files before and after a change, and which became which."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from oxagen_steering import frontmatter
from oxagen_steering.checks.finding import Finding
from oxagen_steering.checks.single import inspect_record
from oxagen_steering.checks.tree import Content
from oxagen_steering.errors import BadInput
from oxagen_steering.files import decode
from oxagen_steering.record import Record
from oxagen_steering.secrets import find_secrets


@dataclass(frozen=True)
class Version:
    content: Content
    text: str
    """Empty where the file is not text."""
    record: Record | None
    findings: tuple[Finding, ...]

    def reads_as(self, other: "Version") -> bool:
        """A checkout's line ends may differ from git's."""
        return self.content == other.content or (bool(self.text) and self.text == other.text)

    def findings_since(self, earlier: "Version | None") -> list[Finding]:
        inherited = Counter(earlier._identities() if earlier and self.findings else ())
        new = []
        for finding, identity in zip(self.findings, self._identities(), strict=True):
            inherited[identity] -= 1
            if inherited[identity] < 0:
                new.append(finding)
        return new

    def _identities(self) -> list[Hashable]:
        """What stays the same about each finding when lines are added above it."""
        if not self.findings:
            return []
        lines = dict(enumerate(self.text.split("\n"), start=1))
        secrets = frozenset(self.text[secret.start : secret.end] for secret in find_secrets(self.text))
        return [
            (finding.message, lines.get(finding.line), secrets if finding.check == "secret" else None)
            for finding in self.findings
        ]


def inspect_files(files: Mapping[str, Content], known: Mapping[str, Version]) -> dict[str, Version]:
    return {
        path: known[path] if path in known and known[path].content == content else _inspect(path, content)
        for path, content in files.items()
    }


def _inspect(path: str, content: Content) -> Version:
    if isinstance(content, str):
        return Version(content, "", None, (Finding(check="schema", level="error", path=path, line=1, message=content),))
    text = ""
    with suppress(BadInput):
        text = decode(content)
    return Version(content, text, *inspect_record(path, content))


_CLUES: tuple[Callable[[Version], Hashable], ...] = (
    lambda version: version.text or version.content,
    lambda version: version.record and version.record.lineage,
    lambda version: frontmatter.split(version.text).body.strip(),
)


def trace_origins(before: Mapping[str, Version], after: Mapping[str, Version]) -> dict[str, str]:
    """The earlier path of each file that is not new. A copy is new; only a file that is gone can have moved."""
    origins = {path: path for path in after if path in before}
    for clue in _CLUES:
        traced, gone = set(origins.values()), defaultdict(list)
        for path in before:
            if path not in traced and (key := clue(before[path])):
                gone[key].append(path)
        for path in after:
            if gone and path not in origins and (candidates := gone.get(clue(after[path]))):
                origins[path] = candidates.pop(0)
    return origins
