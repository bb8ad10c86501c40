"""How long commands take from start to exit, with 10,000 memories in a scratch home."""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.report import Report
from benchmarks.scratch import scratch_home
from tests.support.cli import COMMAND, Project

REPOSITORIES = 20
MEMORIES = 10_000
RUNS = 500
ROUNDS = 7
BARE_PYTHON = [sys.executable, "-c", "pass"]
# Each name, with its command and its target in seconds.
CASES = {
    "python -c pass": (BARE_PYTHON, None),
    "oxagen --help": ([*COMMAND, "--help"], 0.3),
    "memory list --help": ([*COMMAND, "memory", "list", "--help"], None),
    "memory list --no-collect": ([*COMMAND, "memory", "list", "--no-collect"], 1.2),
    "memory list, collecting first": ([*COMMAND, "memory", "list"], 1.2),
}


def write_memories(home: Path) -> None:
    """Bodies average 2.3 KB, the median of real ones."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)]
    for number in range(REPOSITORIES):
        project = Project(home, f"service-{number}")
        paths = [
            project.remember(f"note-{note}", " ".join(chance.choices(words, k=chance.randint(20, 690))))
            for note in range(MEMORIES // REPOSITORIES)
        ]
        for _ in range(RUNS // REPOSITORIES):
            project.run(*chance.sample(paths, 10))
    # A file written a moment ago may still be changing, so a collector has to read it again.
    yesterday = time.time() - 86_400
    for path in (home / ".claude").rglob("*"):
        os.utime(path, (yesterday, yesterday))


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(home: Path) -> dict[str, float]:
    write_memories(home)
    seconds([*COMMAND, "config", "collect.fresh_seconds", "0"])
    print(f"First collection of {MEMORIES:,} memories and {RUNS} runs: {seconds([*COMMAND, 'collect']):.1f} s.\n")
    listed = json.loads(subprocess.check_output([*COMMAND, "memory", "list", "--json"]))
    if listed["total"] != MEMORIES or not listed["rows"][0]["uses"]:
        sys.exit(f"The list has {listed['total']:,} rows, or no uses, so its time would mean nothing.")
    # Taking turns spreads a busy moment over every case.
    rounds = [{name: seconds(command) for name, (command, _) in CASES.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in CASES}


def main() -> int:
    report = Report()
    with scratch_home() as home:
        medians = measure(home)
    rows = []
    for name, (_, target) in CASES.items():
        verdict = report.target(f"{target} s", medians[name] <= target) if target else ""
        rows.append((name, f"{medians[name]:.3f}", f"{medians[name] / medians['python -c pass']:.1f}", verdict))
    report.table(("Command", "Median, s", "× Python", "Target"), rows)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
