"""How long `steering check` takes from cold on the largest pull request, and whether it finds what was planted."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.corpus import distinct_records
from benchmarks.labelled import record_files
from benchmarks.report import Report
from benchmarks.scratch import scratch_home
from oxagen_steering.limits import RECORDS_PER_PULL_REQUEST
from tests.support.cli import COMMAND
from tests.support.git import commit_files, git, make_checkout
from tests.support.model import model_cache

EXISTING = 5000
PLANTED = 20
TARGET_SECONDS = 60


def make_pull_request(folder: Path) -> set[tuple[str, str]]:
    """Returns the planted conflicts, as the new record's lineage and the old one's."""
    records = distinct_records(EXISTING + RECORDS_PER_PULL_REQUEST)
    planted = set()
    for number in range(PLANTED):
        old, new = records[number * (EXISTING // PLANTED)], records[EXISTING + number]
        rule = f"restart shard {number} of the ledger service before a migration."
        old["statement"], new["statement"] = f"Always {rule}", f"Never {rule}"
        planted.add((new["id"], old["id"]))
    commit_files(make_checkout(folder), record_files(records[:EXISTING]))
    git(folder, "switch", "--quiet", "--create", "change")
    commit_files(folder, record_files(records[EXISTING:]))
    return planted


def check(folder: Path, models: Path) -> tuple[float, set[tuple[str, str]], int]:
    """Seconds, the errors and the number of warnings, in a new process with an empty home."""
    command = [*COMMAND, "steering", "check", str(folder), "--base", "main", "--json"]
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | {"HF_HUB_CACHE": str(models)}, stdout=subprocess.PIPE, timeout=900)
    seconds = time.perf_counter() - start
    findings = json.loads(done.stdout)["findings"]
    errors = {(Path(each["path"]).stem, each["other"]) for each in findings if each["level"] == "error"}
    return seconds, errors, sum(each["level"] == "warning" for each in findings)


def main() -> int:
    report = Report()
    with scratch_home() as home:
        planted = make_pull_request(home / "repository")
        caches = {"No model, as in the action": home / "no-models", "With the embedding model": model_cache()}
        results = {name: check(home / "repository", models) for name, models in caches.items()}
    agreed = len({frozenset(errors) for _, errors, _ in results.values()}) == 1
    rows = [
        (
            name,
            f"{seconds:.1f}",
            f"{len(errors & planted)} of {PLANTED}",
            str(len(errors - planted)),
            str(warnings),
            report.target(
                f"{TARGET_SECONDS} s, all found, same errors", seconds < TARGET_SECONDS and planted <= errors and agreed
            ),
        )
        for name, (seconds, errors, warnings) in results.items()
    ]
    report.table(("Check", "Seconds", "Planted conflicts found", "Other errors", "Warnings", "Target"), rows)
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
