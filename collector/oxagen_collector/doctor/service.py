"""Whether the background collector is alive and hears of changes."""

from collections.abc import Iterator
from pathlib import Path

from oxagen_collector.doctor.findings import Finding, finding
from oxagen_collector.service.installation import service_installation
from oxagen_collector.service.state import LOG, service_state

CHECK = "service"


def check_service(home: Path) -> Iterator[Finding]:
    state = service_state(home)
    restart = f"Run `oxagen collector install` to start it afresh. Its log is {home / LOG}"
    if state.answering:
        doing = "watching" if state.watching else "polling" if state.why_polling else "starting"
        yield finding(CHECK, "ok", f"Running as process {state.pid}, and {doing}.")
        if state.why_polling:
            yield finding(CHECK, "warning", f"It polls, so new memories arrive late. {state.why_polling}")
        for job, cause in state.failing.items():
            yield finding(CHECK, "fault", cause, f"It keeps trying. Its log is {home / LOG}", job)
    elif state.running:
        yield finding(CHECK, "fault", "Running, but not answering.", restart)
    elif (installation := service_installation(home)).installed:
        yield finding(CHECK, "fault", "Installed, but not running.", restart)
    else:
        cause = "Not running, so only commands collect and sync, and the hook matches by keywords alone."
        fix = "Keep `oxagen collector run` running." if installation.why_not else "Run `oxagen collector install`."
        yield finding(CHECK, "warning", f"{cause} {installation.why_not or ''}".strip(), fix)
