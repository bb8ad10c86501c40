"""The one way that Oxagen calls Claude."""

import os


def has_key() -> bool:
    return bool(os.environ.get("ANTHROPIC_API_KEY", "").strip())
