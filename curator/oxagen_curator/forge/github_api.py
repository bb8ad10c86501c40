"""Requests to GitHub's REST API through PyGithub: short waits where waiting helps, and otherwise a clear error."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

from oxagen_curator.forge.git import sentence
from oxagen_curator.forge.github_access import login_advice
from oxagen_curator.forge.remote import TokenSource
from oxagen_steering.errors import NotFound, OxagenError, Refused, Unavailable

if TYPE_CHECKING:
    from github import Github

# Later versions no longer say which commit a pull request was merged as.
API_VERSION = "2022-11-28"
TIMEOUT_SECONDS = 20
RETRY_SECONDS = 0.5
SECONDS_BETWEEN_WRITES = 1.0
_ATTEMPTS = 3
_REDIRECTS = 3
_LONGEST_WAIT_SECONDS = 5
_UNSTATED_WAIT_SECONDS = 60


class NoAnswer(Unavailable):
    """The request may have taken effect all the same."""


class Invalid(Refused):
    """GitHub's 422."""


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: Mapping[str, str]
    data: Any

    @property
    def reason(self) -> str:
        data = self.data if isinstance(self.data, dict) else {}
        details = [error.get("message") if isinstance(error, dict) else error for error in data.get("errors") or []]
        return ": ".join(str(part) for part in (data.get("message"), *details) if part) or f"HTTP {self.status}"

    @property
    def wait(self) -> float | None:
        """How many seconds a rate limit asks for, or None if this is not one."""
        if self.status not in (403, 429):
            return None
        retry_after, reset = self.headers.get("retry-after", ""), self.headers.get("x-ratelimit-reset", "")
        if retry_after.isdecimal():
            return int(retry_after)
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 1)
        return _UNSTATED_WAIT_SECONDS if self.status == 429 or "rate limit" in self.reason.lower() else None


class GitHubApi:
    def __init__(self, url: str, host: str, repository: str, token: TokenSource) -> None:
        self.url = url
        self.host = host
        self.repository = repository
        self._token = token
        self._seen: dict[str, _Reply] = {}
        self._limited_until = 0.0

    @cached_property
    def _client(self) -> "Github":
        token = self._token()
        if token is None:
            raise Unavailable(f"There is no GitHub token for {self.host}.", login_advice(self.host))
        from github import Auth, Github

        # PyGithub's own retries would sleep for up to an hour at a rate limit.
        return Github(
            auth=Auth.Token(token),
            base_url=self.url,
            user_agent="oxagen",
            timeout=TIMEOUT_SECONDS,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=SECONDS_BETWEEN_WRITES,
        )

    def get(self, path: str, **query: str | int) -> Any:
        """Asking again for something that has not changed costs no quota."""
        path += f"?{urlencode(query)}" if query else ""
        seen = self._seen.get(path)
        reply = self._request("GET", path, {"If-None-Match": seen.headers["etag"]} if seen else {}, None)
        if seen and reply.status == 304:
            return seen.data
        if "etag" in reply.headers:
            self._seen[path] = reply
        return reply.data

    def write(self, verb: str, path: str, **fields: str) -> Any:
        """The request may be sent more than once."""
        return self._request(verb, path, {}, fields).data

    def _request(self, verb: str, path: str, headers: dict[str, str], fields: dict[str, str] | None) -> _Reply:
        if time.time() < self._limited_until:
            raise self._rate_limited()
        for attempt in range(_ATTEMPTS):
            reply = self._send(verb, path, headers, fields)
            if reply.status in (200, 201, 304):
                return reply
            wait = RETRY_SECONDS * 2**attempt if reply.status >= 500 else reply.wait
            if wait is None or wait > _LONGEST_WAIT_SECONDS or attempt == _ATTEMPTS - 1:
                break
            time.sleep(wait)
        if reply.wait is not None:
            self._limited_until = time.time() + reply.wait
            raise self._rate_limited()
        raise self._failure(reply)

    def _send(self, verb: str, url: str, headers: dict[str, str], fields: dict[str, str] | None) -> _Reply:
        requester = self._client.requester
        for _ in range(_REDIRECTS):
            try:
                sent = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION, **headers}
                status, received, text = requester.requestJson(verb, url, headers=sent, input=fields)
            except OSError as error:
                cause = f"{self.url} did not answer ({type(error).__name__})."
                raise NoAnswer(cause, "Check your connection and try again.") from error
            except RuntimeError as error:
                # PyGithub follows a 301 by itself, and raises this when it leads off the host or in a circle.
                raise self.not_github() from error
            if status not in (302, 307, 308):
                return _Reply(status, received, _parsed(text))
            url = received.get("location", "")
            if urlsplit(url)[:2] != urlsplit(self.url)[:2]:
                break
        raise self.not_github()

    def not_github(self) -> Unavailable:
        return Unavailable(
            f"{self.url} did not answer as GitHub's API does.",
            "Check your connection, or correct it with `oxagen init --steering URL --forge github --api-url URL`.",
        )

    def _rate_limited(self) -> Unavailable:
        minutes = max(1, math.ceil((self._limited_until - time.time()) / 60))
        return Unavailable("GitHub's rate limit is used up.", f"Try again in {minutes} minute{'s' * (minutes > 1)}.")

    def _failure(self, reply: _Reply) -> OxagenError:
        reason = sentence(reply.reason.replace(self._token() or "", "[token]"))
        access = f"Check that the token may read and write the contents and pull requests of {self.repository}."
        if reply.status == 401:
            return Unavailable(f"{self.host} did not accept the token: {reason}", login_advice(self.host))
        if reply.status == 404:
            return NotFound(f"{self.host} does not show {self.repository} to this token.", access)
        if reply.status == 422:
            return Invalid(f"GitHub refused: {reason}", "Put that right and try again.")
        if reply.status >= 500:
            return NoAnswer(f"GitHub is failing: {reason}", "Try again in a few minutes.")
        return Unavailable(f"GitHub refused: {reason}", access)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
