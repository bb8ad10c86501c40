"""Putting the hook into each harness's settings, and taking it out again."""

from oxagen_collector.install.operations import install, installed_hooks, plan_install, uninstall
from oxagen_collector.install.protocol import Change

__all__ = ["Change", "install", "installed_hooks", "plan_install", "uninstall"]
