"""Whether the records that load at the start of every run fit in the room that they have."""

from collections import Counter
from collections.abc import Iterator, Sequence

from oxagen_steering.checks.finding import Finding
from oxagen_steering.recall.block import BYTES_PER_TOKEN, render_block
from oxagen_steering.recall.entries import short_entry
from oxagen_steering.record import Record

_EVERYWHERE = "every repository"


def check_budget(introduced: Sequence[Record], existing: Sequence[Record], always_tokens: int) -> Iterator[Finding]:
    """One warning, on an introduced record that loads where the budget is furthest exceeded. All must be in force."""
    sizes = Counter[str]()
    for record in (*existing, *introduced):
        sizes.update(dict.fromkeys(record.repos or [_EVERYWHERE], size_at_start(record)))
    shared = sizes.pop(_EVERYWHERE, 0) + len(render_block(["\n"])) - 1
    adding = list(filter(size_at_start, introduced))
    for place, size in [*sizes.most_common(), (_EVERYWHERE, 0)]:
        tokens = -(-(shared + size) // BYTES_PER_TOKEN)
        if tokens <= always_tokens:
            return
        if culprit := next((each for each in adding if not each.repos or place in each.repos), None):
            message = (
                f"The records that always load in {place} take about {tokens:,} tokens, and a run starts with at most "
                f"{always_tokens:,}. Give some of them `load: relevant`, or shorten them."
            )
            yield Finding(check="budget", level="warning", path=culprit.path, line=1, message=message)
            return


def size_at_start(record: Record) -> int:
    """The least that it takes, in bytes, at the start of a top-level run."""
    return len(short_entry(record).encode()) if record.loads_always and not record.agents else 0
