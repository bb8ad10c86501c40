"""Which hosts are Gitea or Forgejo, and which token is meant for each."""

from oxagen_curator.forge.remote import token_from_environment

# These run Forgejo.
KNOWN_HOSTS = ("codeberg.org",)
_VARIABLES = ("GITEA_TOKEN", "FORGEJO_TOKEN")


def find_token(host: str) -> str | None:
    return token_from_environment(_variables(host))


def login_advice(host: str) -> str:
    return f"Set {' or '.join(_variables(host))} to a token with the write:repository scope, then try again."


def _variables(host: str) -> tuple[str, ...]:
    return _VARIABLES[::-1] if host in KNOWN_HOSTS else _VARIABLES
