"""A Windows logon task."""

import getpass
import os
from pathlib import Path
from xml.sax.saxutils import escape

from oxagen_collector.service.managers.protocol import Service, control

# Windows does not restart a program that exits with an error, so a second trigger starts it whenever it is not running.
# `conhost --headless` keeps a window from opening. The script is named from its folder, which needs no quoting.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Oxagen collector</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT5M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="user"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>7</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions Context="user">
    <Exec>
      <Command>%SystemRoot%\\System32\\conhost.exe</Command>
      <Arguments>--headless cmd.exe /d /c .\\{script}</Arguments>
      <WorkingDirectory>{folder}</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
"""


class TaskScheduler:
    name = "Task Scheduler"

    def probe(self) -> None:
        control("schtasks", "/Query", "/FO", "CSV")

    def definition_path(self, service: Service) -> Path:
        return service.script.with_suffix(".xml")

    def definition(self, service: Service) -> bytes:
        values = {"user": _user(), "script": service.script.name, "folder": str(service.script.parent)}
        return _TASK.format_map({key: escape(value) for key, value in values.items()}).encode("utf-16")

    def start(self, service: Service) -> None:
        control("schtasks", "/Create", "/TN", _task(service), "/XML", str(self.definition_path(service)), "/F")
        control("schtasks", "/Run", "/TN", _task(service))

    def stop(self, service: Service) -> None:
        # `/End` would kill only the console. Deleting leaves the collector running, to be asked to stop.
        control("schtasks", "/Delete", "/TN", _task(service), "/F", check=False)


def _task(service: Service) -> str:
    """All users' tasks share one list of names."""
    return f"{service.name}-{getpass.getuser()}"


def _user() -> str:
    return "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))
