"""A launchd agent."""

import os
import plistlib
from pathlib import Path

from oxagen_collector.service.managers.protocol import NICENESS, RESTART_SECONDS, Service, control
from oxagen_steering.errors import Unavailable


class Launchd:
    name = "launchd"

    def probe(self) -> None:
        control("launchctl", "print", _domain())

    def definition_path(self, service: Service) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{service.name}.plist"

    def definition(self, service: Service) -> bytes:
        agent = {
            "Label": service.name,
            "ProgramArguments": ["/bin/sh", str(service.script)],
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "Nice": NICENESS,
            "LowPriorityIO": True,
        }
        try:
            return plistlib.dumps(agent)
        except ValueError as error:
            raise Unavailable(f"launchd cannot name {service.script}.", "Choose a plainer $OXAGEN_HOME.") from error

    def start(self, service: Service) -> None:
        control("launchctl", "enable", f"{_domain()}/{service.name}")
        control("launchctl", "bootstrap", _domain(), str(self.definition_path(service)))

    def stop(self, service: Service) -> None:
        control("launchctl", "bootout", f"{_domain()}/{service.name}", check=False)


def _domain() -> str:
    return f"gui/{os.getuid()}"
