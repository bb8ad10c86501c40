"""One collection pass. Its parts are imported when one starts, since most commands only ask for the last report."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from oxagen_collector.report import CollectReport, last_report, mark_new_problems, save_report
from oxagen_collector.watches import Watch, watched_paths
from oxagen_steering.errors import Unavailable
from oxagen_steering.home import make_private_folder
from oxagen_steering.interface import Curator

__all__ = ["CollectReport", "Watch", "collect", "forget_statements", "last_report", "watched_paths"]

_LOCK_SECONDS = 120


def collect(home: Path, curator: Curator, progress: Callable[[str, int, int], None] | None = None) -> CollectReport:
    """Queue what is new, and upload it if the curator answers.

    `progress` gets a label, the steps done and the steps in all. Raises `Unavailable` only for a fault on this host.
    """
    from oxagen_collector.hook.amnesia import is_paused
    from oxagen_collector.passes import run_pass

    if is_paused(str(make_private_folder(home))):
        return CollectReport(at=datetime.now(UTC), paused=True)
    with _exclusively(home):
        report = run_pass(home, curator, progress or (lambda label, done, total: None))
        report = mark_new_problems(report, last_report(home))
        save_report(home, report)
        return report


def forget_statements(home: Path, fingerprints: Iterable[str]) -> None:
    """Erase these texts from the ledger, and never collect them again. See `oxagen_steering.sameness.fingerprint`."""
    from oxagen_collector.forgotten import forget

    with _exclusively(make_private_folder(home)):
        forget(home, fingerprints)


@contextmanager
def _exclusively(home: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        with FileLock(home / "collect.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise Unavailable("Another collection is still running.", "Try again when it ends.") from error
    except OSError as error:
        raise Unavailable(f"Collecting stopped: {error}.", f"Check that {home} is writable and has space.") from error
