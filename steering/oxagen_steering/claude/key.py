import os

KEY_VARIABLE = "ANTHROPIC_API_KEY"


def api_key() -> str:
    """The SDK would also find profiles and tokens that were set up for other tools. We spend only this key."""
    return os.environ.get(KEY_VARIABLE, "").strip()


def has_key() -> bool:
    return bool(api_key())
