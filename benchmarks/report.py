"""Results, in the Markdown that docs/benchmarks.md holds."""

import os
import platform
import sys
from collections.abc import Iterable, Sequence


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Report:
    def __init__(self) -> None:
        self.exit_code = 0
        system = f"{platform.system()} {platform.machine()}"
        print(f"Python {platform.python_version()}, {system}, {os.cpu_count()} cores.\n", flush=True)

    def target(self, wanted: str, met: bool) -> str:
        """The text of a target's cell. A miss fails the benchmark."""
        if not met:
            self.exit_code = 1
        return f"{wanted}: {'met' if met else '**missed**'}"

    def table(self, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
        print(lines[0], "|---" * len(heading) + "|", *lines[1:], "", sep="\n", flush=True)
