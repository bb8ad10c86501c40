"""Each operation lists only the files that it changes or refuses. A refused file costs only itself."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oxagen_collector.install import claude_code
from oxagen_collector.install.editing import add_entry, has_entry, remove_entry
from oxagen_collector.install.launcher import has_launcher, remove_launcher, write_launcher
from oxagen_collector.install.protocol import Change, Entry, Installer
from oxagen_collector.install.receipts import Receipt, load_receipts, save_receipts
from oxagen_collector.install.settings_file import SettingsFile
from oxagen_steering.errors import BadInput, Unavailable
from oxagen_steering.home import make_private_folder

INSTALLERS: dict[str, Installer] = {claude_code.NAME: claude_code}

_EMPTY_SETTINGS = "{}\n"
_LOCK_SECONDS = 30


def plan_install(home: Path) -> list[Change]:
    """What `install` would do. Writes nothing."""
    return [change for harness in INSTALLERS if (change := _install_in(home, harness, write=False))]


def install(home: Path) -> list[Change]:
    with _exclusively(make_private_folder(home)):
        write_launcher(home)
        return [change for harness in INSTALLERS if (change := _install_in(home, harness, write=True))]


def uninstall(home: Path) -> list[Change]:
    with _exclusively(home):
        # A receipt also finds a file that the environment no longer points at.
        files = {installer.settings_path(): harness for harness, installer in INSTALLERS.items()}
        files |= {Path(path): r.harness for path, r in load_receipts(home).files.items() if r.harness in INSTALLERS}
        # This alone silences a hook whose settings file is refused.
        remove_launcher(home)
        return [change for path, harness in files.items() if (change := _uninstall_from(home, harness, path))]


def installed_hooks(home: Path) -> dict[str, bool]:
    return {harness: has_launcher(home) and _is_hooked(home, installer) for harness, installer in INSTALLERS.items()}


def _is_hooked(home: Path, installer: Installer) -> bool:
    try:
        text = SettingsFile.read(installer.settings_path()).text
        return all(has_entry(text, entry) for entry in installer.entries(home) if entry.is_hook)
    except (BadInput, OSError):
        return False


def _install_in(home: Path, harness: str, *, write: bool) -> Change | None:
    path, missing = INSTALLERS[harness].settings_path(), INSTALLERS[harness].entries(home)
    receipts = load_receipts(home)
    receipt = receipts.files.setdefault(str(path), Receipt(harness=harness))
    try:
        file = SettingsFile.read(path)
        text = file.text if file.text.strip() else _begin_file(file, receipt)
        if not (missing := [entry for entry in missing if not has_entry(text, entry)]):
            return None
        file.check_writable()
        for entry in missing:
            text = add_entry(text, entry, receipt)
        if write:
            # The receipt goes first: one for an edit that never happened is harmless.
            save_receipts(home, receipts)
            file.write(text)
    except (BadInput, OSError) as error:
        return _change(harness, path, "Add", missing, error)
    change, advice = _change(harness, path, "Add", missing), INSTALLERS[harness].advice(text)
    return change.model_copy(update={"summary": f"{change.summary}. {advice}"}) if advice else change


def _begin_file(file: SettingsFile, receipt: Receipt) -> str:
    receipt.created_folder |= not file.path.parent.exists()
    receipt.created_file = not file.exists
    receipt.blank_file = file.text
    return _EMPTY_SETTINGS


def _uninstall_from(home: Path, harness: str, path: Path) -> Change | None:
    receipts = load_receipts(home)
    receipt = receipts.files.pop(str(path), None)
    ours = INSTALLERS[harness].entries(home)
    try:
        file = SettingsFile.read(path)
        if ours := _our_entries(file.text, ours, receipt):
            _remove_entries(file, ours, receipt)
        if receipt:
            save_receipts(home, receipts)
    except (BadInput, OSError) as error:
        return _change(harness, path, "Remove", ours, error) if receipt or _mentions_oxagen(path) else None
    return _change(harness, path, "Remove", ours) if ours else None


def _our_entries(text: str, entries: list[Entry], receipt: Receipt | None) -> list[Entry]:
    present = [entry for entry in entries if text.strip() and has_entry(text, entry)]
    if receipt:
        return [entry for entry in present if entry.is_hook or entry.name in receipt.added]
    return present if any(entry.is_hook for entry in present) else []


def _remove_entries(file: SettingsFile, entries: list[Entry], receipt: Receipt | None) -> None:
    file.check_writable()
    text = file.text
    for entry in reversed(entries):
        text = remove_entry(text, entry, receipt)
    if receipt is None or receipt.blank_file is None or text.strip() != _EMPTY_SETTINGS.strip():
        file.write(text)
    elif not receipt.created_file:
        file.write(receipt.blank_file)
    else:
        file.path.resolve().unlink()
        if receipt.created_folder:
            with suppress(OSError):
                file.path.parent.rmdir()


def _mentions_oxagen(path: Path) -> bool:
    """A broken file that we never edited is no reason for uninstalling to fail."""
    try:
        return "oxagen" in SettingsFile.read(path).text
    except (BadInput, OSError):
        return False


def _change(harness: str, path: Path, verb: str, entries: list[Entry], error: Exception | None = None) -> Change:
    problem = str(error) if error else None
    if isinstance(error, OSError):
        problem = f"It cannot be edited: {error.strerror}. Check its permissions and run this again."
    summary = f"{verb} {' and '.join(entry.name for entry in entries)}"
    return Change(harness=harness, path=str(path), summary=summary, problem=problem)


@contextmanager
def _exclusively(home: Path) -> Iterator[None]:
    if not home.is_dir():
        yield
        return
    try:
        with FileLock(home / "install.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise Unavailable("Another Oxagen process is editing the hooks.", "Try again shortly.") from error
    except OSError as error:
        raise Unavailable(f"Cannot write in {home}: {error.strerror}.", "Check its permissions.") from error
