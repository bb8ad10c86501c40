"""The one way that Oxagen calls Claude. Importing this does not import the SDK; only a real call does."""

from oxagen_steering.claude.client import Claude
from oxagen_steering.claude.key import KEY_VARIABLE, has_key
from oxagen_steering.claude.task import Item, Task

__all__ = ["KEY_VARIABLE", "Claude", "Item", "Task", "has_key"]
