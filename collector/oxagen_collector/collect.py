"""One collection pass. Its parts are imported when one starts, since most commands only ask for the last report."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from oxagen_collector.report import CollectReport, last_report, mark_new_problems, save_report
from oxagen_collector.watches import Watch, save_watches, watched_paths
from oxagen_steering.errors import Unavailable
from oxagen_steering.home import make_private_folder
from oxagen_steering.interface import Curator

__all__ = ["CollectReport", "Watch", "collect", "last_report", "watched_paths"]

_LOCK_SECONDS = 120


def collect(home: Path, curator: Curator, progress: Callable[[str, int, int], None] | None = None) -> CollectReport:
    """Send the curator what it does not have yet. `progress` gets a label, the steps done and the steps in all."""
    from filelock import FileLock, Timeout

    from oxagen_collector.collection import Collection
    from oxagen_collector.harnesses import HARNESSES
    from oxagen_collector.hook.amnesia import is_paused
    from oxagen_collector.host import identify_host
    from oxagen_collector.ledger import open_ledger
    from oxagen_collector.pauses import Pauses
    from oxagen_collector.served import send_servings

    if is_paused(str(make_private_folder(home))):
        return CollectReport(at=datetime.now(UTC), paused=True)
    try:
        with FileLock(home / "collect.lock", timeout=_LOCK_SECONDS), open_ledger(home) as ledger:
            host = identify_host(home)
            collection = Collection(ledger, curator, host, Pauses(home), progress or (lambda label, done, total: None))
            report = collection.run(HARNESSES.values())
            send_servings(home, curator, host)
            save_watches(home, collection.watches)
            report = mark_new_problems(report, last_report(home))
            save_report(home, report)
            return report
    except Timeout as error:
        raise Unavailable("Another collection is still running.", "Try again when it ends.") from error
    except OSError as error:
        raise Unavailable(f"Collecting stopped: {error}.", f"Check that {home} is writable and has space.") from error
