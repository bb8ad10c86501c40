"""How often the offline classifier agrees with the labelled kind, force and effect."""

import json
import sys
from collections import Counter

from benchmarks.labelled import read_rows
from benchmarks.report import Report
from benchmarks.scratch import output_of, scratch_home

# The rules were written with these repositories' records in view. Do not tune on the others.
DEVELOPED_ON = ("billing", "edgekit", "prism-ui")
KIND_TARGET, FORCE_TARGET = 0.70, 0.85
HEADING = ("Records", "Count", "Kind", "Force", "Effect", "Commonest kind", "Commonest force", "Target")


def classified(name: str) -> list[tuple[dict, dict]]:
    """Each record, and what the command says of its statement alone."""
    records = read_rows(name, "records")
    lines = "".join(json.dumps({"statement": record["statement"]}) + "\n" for record in records)
    command = (sys.executable, "-m", "oxagen_cli", "steering", "classify", "--no-llm", "--batch", "-")
    return list(zip(records, map(json.loads, output_of(*command, stdin=lines).splitlines()), strict=True))


def agreement(pairs: list[tuple[dict, dict]], field: str) -> float:
    return sum(label[field] == answer[field] for label, answer in pairs) / len(pairs)


def commonest(pairs: list[tuple[dict, dict]], field: str) -> float:
    return max(Counter(label[field] for label, _ in pairs).values()) / len(pairs)


def row(report: Report, name: str, pairs: list[tuple[dict, dict]]) -> list[str]:
    kind, force = agreement(pairs, "kind"), agreement(pairs, "force")
    constraints = [(label, answer) for label, answer in pairs if label["kind"] == answer["kind"] == "constraint"]
    scores = (kind, force, agreement(constraints, "effect"), commonest(pairs, "kind"), commonest(pairs, "force"))
    target = report.target(f"{KIND_TARGET:.2f} and {FORCE_TARGET:.2f}", kind >= KIND_TARGET and force >= FORCE_TARGET)
    return [name, str(len(pairs)), *(f"{score:.3f}" for score in scores), target]


def main() -> int:
    report = Report()
    with scratch_home():
        first, second = classified("recall"), classified("recall-second")
    seen = [pair for pair in first if pair[0]["repo"].endswith(DEVELOPED_ON)]
    parts = {
        "`recall`, all": first,
        "`recall`, developed on": seen,
        "`recall`, held out": [pair for pair in first if pair not in seen],
        "`recall-second`, held out": second,
    }
    report.table(HEADING, [row(report, name, pairs) for name, pairs in parts.items()])
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
