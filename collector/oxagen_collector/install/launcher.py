"""The script between a harness's settings and whichever Python holds Oxagen today.

Settings name only this script, so an upgrade never edits them. On Windows, Git's `sh` runs it.
"""

import shlex
import sys
from pathlib import Path

import oxagen_collector
import oxagen_steering
from oxagen_collector.hook import layout
from oxagen_steering.files import write_atomically

# -I and -S keep the project's files, PYTHON* variables and site-packages' start-up code out of the hook.
# It is imported, not run as a script, so that its bytecode is cached.
_BOOTSTRAP = "import sys; sys.path += sys.argv[3:]; from oxagen_collector.hook.main import main; main()"
_PYTHON_IS_GONE = "The Python that the hook runs on is gone. Run `oxagen sync` to point it at this one."


def launcher_argument(home: Path) -> str:
    """The part of the command by which this home's hook is told from any other."""
    return _quote(home / layout.LAUNCHER)


def hook_command(home: Path, harness: str) -> str:
    """Exits 0 even with the script gone, because a harness takes exit 2 as an order to discard the prompt."""
    return f"/bin/sh {launcher_argument(home)} {harness} 2>/dev/null || exit 0"


def write_launcher(home: Path) -> None:
    path, script = home / layout.LAUNCHER, _script(home).encode("utf-8", "surrogateescape")
    if not path.is_file() or path.read_bytes() != script:
        write_atomically(path, script)


def repair_launcher(home: Path) -> None:
    """After an upgrade or a move, point an installed hook at the code that is running now."""
    if has_launcher(home):
        write_launcher(home)


def has_launcher(home: Path) -> bool:
    return (home / layout.LAUNCHER).is_file()


def remove_launcher(home: Path) -> None:
    (home / layout.LAUNCHER).unlink(missing_ok=True)


def _script(home: Path) -> str:
    roots = dict.fromkeys(Path(package.__path__[0]).parent for package in (oxagen_collector, oxagen_steering))
    return (
        "# Oxagen's prompt hook. `oxagen init` and `oxagen sync` write this file.\n"
        f"python={_quote(Path(sys.executable))}\n"
        f'[ -x "$python" ] || {{ echo {shlex.quote(_PYTHON_IS_GONE)} >{_quote(home / layout.FAILURE)}; exit 0; }}\n'
        f'exec "$python" -I -S -c {shlex.quote(_BOOTSTRAP)} {_quote(home)} "$1" {" ".join(map(_quote, roots))}\n'
    )


def _quote(path: Path) -> str:
    return shlex.quote(path.absolute().as_posix())
