"""What is asked of recall, and what it answers. Both hold only plain values, so they can cross a socket."""

START = "start"
"""A run or subagent begins, or its history was compacted: the `load: always` records."""
PROMPT = "prompt"
COMMAND = "command"
"""Before a shell command: a record that clearly concerns it."""
EDIT = "edit"
"""Before files are changed: a record that clearly concerns their paths."""


class Query:
    __slots__ = ("agent", "cap_bytes", "loaded_files", "moment", "paths", "repository", "root", "served", "text")

    def __init__(
        self,
        moment: str,
        text: str = "",
        repository: str | None = None,
        *,
        agent: str | None = None,
        paths: tuple[str, ...] = (),
        root: str | None = None,
        served: tuple[str, ...] = (),
        loaded_files: tuple[str, ...] = (),
        cap_bytes: int = 10_000,
    ) -> None:
        self.moment = moment
        self.text = text
        """The prompt or the command."""
        self.repository = repository
        self.agent = agent
        """The subagent's name; None for the main agent."""
        self.paths = paths
        """The files about to be edited, relative to `root` and with forward slashes."""
        self.root = root
        """The checkout's folder."""
        self.served = served
        """The `Hit.key`s that this agent's context already holds."""
        self.loaded_files = loaded_files
        """Instruction files that the harness loads by itself, if they exist. What they say is not served again."""
        self.cap_bytes = cap_bytes
        """The most that the harness passes on whole."""


class Hit:
    __slots__ = ("entry", "key", "lineage", "path", "score")

    def __init__(self, key: str, lineage: str, path: str, score: float, entry: str) -> None:
        self.key = key
        """A short ASCII word that changes when the record's text does."""
        self.lineage = lineage
        self.path = path
        self.score = score
        self.entry = entry
        """Its part of the served block."""
