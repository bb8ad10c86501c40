import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from oxagen_steering.repository import repository_name

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: object) -> object:
    """NULs and lone surrogates become U+FFFD, since databases and JSON disagree about them."""
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


def _repository(value: object) -> str:
    name = repository_name(value) if isinstance(value, str) else None
    if name is None:
        raise ValueError("a repository is named like github.com/acme/api")
    return name


Text = Annotated[str, BeforeValidator(storable)]
Repository = Annotated[str, BeforeValidator(_repository)]


class Message(BaseModel):
    # Unknown fields are ignored so that hosts and servers of different versions can talk.
    # Building validators on first use keeps them out of every command's start-up.
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Problem(Message):
    """One item that was left out while the rest went on."""

    subject: Text
    message: Text
