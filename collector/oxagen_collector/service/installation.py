"""Installing the collector with this host's service manager, and removing it."""

import hashlib
import os
import sys
from pathlib import Path

import platformdirs

from oxagen_collector.service.managers import host_manager
from oxagen_collector.service.managers.protocol import Manager, Service
from oxagen_collector.service.script import script_path, write_script
from oxagen_collector.service.state import stop_service
from oxagen_steering.errors import Unavailable
from oxagen_steering.files import write_atomically
from oxagen_steering.home import make_private_folder
from oxagen_steering.messages.base import Message, Text

RUN_IT_YOURSELF = "Start `oxagen collector run` yourself, or go without: commands collect as they need to."
_NAME = "oxagen-collector"


class ServiceInstallation(Message):
    manager: str | None
    """None when there is none that can be used."""
    installed: bool
    path: Text | None = None
    """The file that defines the service, or would."""
    why_not: Text | None = None
    """Why no manager can be used."""


def service_installation(home: Path) -> ServiceInstallation:
    manager, service = host_manager(), _service(home)
    path, why_not = manager.definition_path(service), _why_unusable(manager)
    installed = path.is_file() and service.script.is_file()
    return ServiceInstallation(
        manager=None if why_not else manager.name,
        installed=installed,
        path=str(path) if installed or not why_not else None,
        why_not=why_not,
    )


def install_service(home: Path) -> ServiceInstallation:
    """Install it afresh and start it, in place of any collector that is running. A failure leaves none installed."""
    manager, service = host_manager(), _service(home)
    if why_not := _why_unusable(manager):
        raise Unavailable(why_not, RUN_IT_YOURSELF)
    path, definition = manager.definition_path(service), manager.definition(service)
    uninstall_service(home)
    write_script(make_private_folder(home))
    write_atomically(path, definition)
    try:
        manager.start(service)
    except Unavailable as error:
        uninstall_service(home)
        raise Unavailable(f"The service could not be started. {error.cause}", RUN_IT_YOURSELF) from error
    return ServiceInstallation(manager=manager.name, installed=True, path=str(path))


def uninstall_service(home: Path) -> Path | None:
    """Stop this home's collector, however it was started. Returns the definition that was removed, if any."""
    manager, service = host_manager(), _service(home)
    path = manager.definition_path(service)
    defined = path.is_file()
    if defined and not _why_unusable(manager):
        manager.stop(service)
    stop_service(home)
    for file in filter(Path.is_file, (path, service.script)):
        file.unlink()
    return path if defined else None


def _service(home: Path) -> Service:
    """Each home folder has a name of its own, so that trying Oxagen in another never replaces the usual service."""
    if home.absolute() == platformdirs.user_data_path("oxagen", appauthor=False):
        return Service(_NAME, script_path(home))
    return Service(f"{_NAME}-{hashlib.sha256(bytes(home.resolve())).hexdigest()[:8]}", script_path(home))


def _why_unusable(manager: Manager) -> str | None:
    # A manager belongs to the account, whatever $HOME says. A sandbox must not leave a service in it.
    if (own := account_home()) is None or own.resolve() != Path.home().resolve():
        return f"{Path.home()} is not this account's own home directory, so its service manager is left alone."
    try:
        manager.probe()
    except Unavailable as error:
        return f"This host has no {manager.name} for your user. {error.cause}"
    return None


def account_home() -> Path | None:
    """As the system has it, not the environment."""
    if sys.platform == "win32":
        import ctypes

        profile, folder = 0x28, ctypes.create_unicode_buffer(260)
        return None if ctypes.windll.shell32.SHGetFolderPathW(None, profile, None, 0, folder) else Path(folder.value)
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return None
