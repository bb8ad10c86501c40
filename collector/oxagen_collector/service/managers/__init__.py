"""The systems that keep a user's program running."""

import sys

from oxagen_collector.service.managers.protocol import Manager


def host_manager(platform: str = sys.platform) -> Manager:
    if platform == "darwin":
        from oxagen_collector.service.managers.launchd import Launchd

        return Launchd()
    if platform == "win32":
        from oxagen_collector.service.managers.task_scheduler import TaskScheduler

        return TaskScheduler()
    from oxagen_collector.service.managers.systemd import Systemd

    return Systemd()
