"""A systemd user unit."""

import os
from pathlib import Path

from oxagen_collector.service.managers.protocol import NICENESS, RESTART_SECONDS, Service, control

_UNIT = """\
[Unit]
Description=Oxagen collector
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh {script}
Restart=on-failure
RestartSec={restart}
TimeoutStopSec=15
KillMode=mixed
Nice={niceness}
IOSchedulingClass=best-effort
IOSchedulingPriority=7

[Install]
WantedBy=default.target
"""
_ESCAPES = {"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}


class Systemd:
    name = "systemd"

    def probe(self) -> None:
        control("systemctl", "--user", "show", "--property=Version")

    def definition_path(self, service: Service) -> Path:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
        return settings / "systemd/user" / f"{service.name}.service"

    def definition(self, service: Service) -> bytes:
        return _UNIT.format(script=_quote(service.script), restart=RESTART_SECONDS, niceness=NICENESS).encode()

    def start(self, service: Service) -> None:
        unit = self.definition_path(service)
        # By path, since the manager may not share this shell's $XDG_CONFIG_HOME. Enabling also reloads.
        control("systemctl", "--user", "enable", str(unit))
        control("systemctl", "--user", "restart", unit.name)

    def stop(self, service: Service) -> None:
        control("systemctl", "--user", "disable", "--now", self.definition_path(service).name, check=False)


def _quote(path: Path) -> str:
    spelled = (_ESCAPES.get(chr(byte), chr(byte)) if 32 <= byte < 127 else f"\\x{byte:02x}" for byte in bytes(path))
    return f'"{"".join(spelled)}"'
