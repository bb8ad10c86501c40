"""One call through the SDK, with every way that it can fail turned into a sentence. Slow to import."""

import time
from typing import Any, NamedTuple

import anthropic
import httpx2
from pydantic import BaseModel, ConfigDict

from oxagen_steering.claude.key import KEY_VARIABLE, api_key
from oxagen_steering.secrets import REDACTED, redact
from oxagen_steering.settings import ClaudeSettings

_MOST_OUTPUT_TOKENS = 16_000
_CONNECT_SECONDS = 5.0
_RETRY_WAITS = (0.5, 1.5)
_LONGEST_WAIT = 5.0
_LONGEST_DETAIL = 200

_STOPS = {"refusal": "Claude declined to answer", "max_tokens": "Claude's reply was cut off"}
_STATUSES = {
    401: f"The API refused the key in {KEY_VARIABLE} (401)",
    403: f"The key in {KEY_VARIABLE} is not allowed to do this (403)",
    404: "The API does not know the model (404); choose another with `oxagen config claude.model NAME`",
    429: "Claude's rate limit was reached (429)",
    529: "Claude is overloaded (529)",
}


class Outcome(NamedTuple):
    text: str = ""
    problem: str | None = None
    lasting: bool = False
    """Further calls would fail in the same way."""
    input_tokens: int = 0
    output_tokens: int = 0


# The SDK does not check what it receives, and a proxy can send anything.
class _Received(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class _Block(_Received):
    text: str | None = None


class _Tokens(_Received):
    input_tokens: int
    output_tokens: int


class _Reply(_Received):
    content: list[_Block]
    stop_reason: str | None
    usage: _Tokens


def call(settings: ClaudeSettings, system: str, question: str, schema: dict[str, Any]) -> Outcome:
    key = api_key()
    if not (key.isascii() and key.isprintable()):
        return Outcome(problem=f"{KEY_VARIABLE} holds characters that no key has", lasting=True)
    # The SDK's own retries wait for as long as the server asks, which can be hours.
    waits = iter(_RETRY_WAITS)
    while True:
        try:
            return _outcome(_send(settings, system, question, schema))
        except anthropic.APIError as error:
            wait = _wait_before_retry(error, next(waits, None))
            if wait is None:
                return Outcome(problem=_describe(error, settings), lasting=True)
            time.sleep(wait)
        except (anthropic.AnthropicError, httpx2.InvalidURL, ValueError, OSError, ImportError):
            problem = "No usable reply came from the API; check ANTHROPIC_BASE_URL and any proxy settings"
            return Outcome(problem=problem, lasting=True)


def _send(settings: ClaudeSettings, system: str, question: str, schema: dict[str, Any]) -> _Reply:
    timeout = httpx2.Timeout(settings.timeout_seconds, connect=min(_CONNECT_SECONDS, settings.timeout_seconds))
    with anthropic.Anthropic(api_key=api_key(), timeout=timeout, max_retries=0, open_telemetry=False) as client:
        message = client.messages.create(
            model=settings.model,
            max_tokens=_MOST_OUTPUT_TOKENS,
            system=system,
            messages=[{"role": "user", "content": question}],
            output_config={"format": {"type": "json_schema", "schema": anthropic.transform_schema(schema)}},
        )
    return _Reply.model_validate(message)


def _outcome(reply: _Reply) -> Outcome:
    spent = Outcome(input_tokens=reply.usage.input_tokens, output_tokens=reply.usage.output_tokens)
    if reply.stop_reason != "end_turn":
        return spent._replace(problem=_STOPS.get(reply.stop_reason or "", "Claude did not finish its reply"))
    return spent._replace(text="".join(block.text or "" for block in reply.content))


def _wait_before_retry(error: anthropic.APIError, usual: float | None) -> float | None:
    # A call that timed out may still be billed, and the person has waited long enough.
    if usual is None or isinstance(error, anthropic.APITimeoutError):
        return None
    if not isinstance(error, anthropic.APIStatusError):
        return usual
    if error.status_code != 429 and error.status_code < 500:
        return None
    try:
        asked = float(error.response.headers.get("retry-after", usual))
    except ValueError:
        return usual
    return asked if 0 <= asked <= _LONGEST_WAIT else None


def _describe(error: anthropic.APIError, settings: ClaudeSettings) -> str:
    if isinstance(error, anthropic.APITimeoutError):
        return f"The call to Claude timed out (claude.timeout_seconds is {settings.timeout_seconds:g})"
    if not isinstance(error, anthropic.APIStatusError):
        return "Claude could not be reached"
    detail = " ".join(redact(str(error.api_message or "").replace(api_key(), REDACTED)).split())[:_LONGEST_DETAIL]
    return _STATUSES.get(error.status_code, f"The API answered {error.status_code}: {detail}".rstrip(":. "))
