"""Whether `kill -9` at seeded moments of a collection changes any memory or use count. It needs `fork`."""

import os
import sys

from benchmarks.report import Report, progress
from benchmarks.scratch import scratch_home
from tests.support.kills import Story, memories, warm_up

KILLS = 200
KILLS_A_ROUND = 5


def main() -> int:
    report = Report()
    with scratch_home() as home:
        # The embedding model's threads would not survive a fork.
        os.environ.update(HF_HUB_CACHE=str(home / "no-models"), HF_HUB_OFFLINE="1")
        warm_up(home)
        story = Story(home, seed=9)
        while (left := KILLS - story.kills.total()) > 0:
            progress(f"{left} kills to go")
            story.play_round(min(left, KILLS_A_ROUND))
        wanted, found = memories(story.calm), memories(story.disturbed)
    stages = ", ".join(f"{stage.lower()} {count}" for stage, count in story.kills.most_common())
    figures = f"{KILLS} ({stages})", f"{len(found)} of {len(wanted)}"
    uses = " of ".join(str(sum(len(memory[4]) for memory in each)) for each in (found, wanted))
    report.table(
        ("Kills", "Memories", "Uses", "Target"), [(*figures, uses, report.target("identical", found == wanted))]
    )
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())
