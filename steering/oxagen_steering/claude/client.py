"""Asks about many items at once: cached, in batches, and never raising for a failure of the model."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxagen_steering.claude.cache import Cache, NoCache
from oxagen_steering.claude.key import KEY_VARIABLE, has_key
from oxagen_steering.claude.task import Answer, Item, Task, question, raw_answers
from oxagen_steering.messages.usage import Usage
from oxagen_steering.progress import Progress
from oxagen_steering.settings import ClaudeSettings
from oxagen_steering.wording import counted

if TYPE_CHECKING:
    from oxagen_steering.claude.api import Outcome

BATCH_ITEMS = 25
BATCH_CHARACTERS = 60_000
_CALLS_AT_ONCE = 4
_INVALID = "Claude's answer was missing or failed our checks"

Batch = dict[str, Item]
"""Items as they are sent, by cache key."""


class Claude:
    """One serves one command: it adds up usage and warnings, and stops calling once calls keep failing."""

    def __init__(self, home: Path, settings: ClaudeSettings, *, cache: bool = True) -> None:
        """Without `cache`, no answer is read from disk or written there."""
        self._cache_type = Cache if cache else NoCache
        self._home = home
        self._settings = settings
        self._given_up: Outcome | None = None
        self._unanswered: Counter[tuple[str, str]] = Counter()
        self.usage: Usage | None = None

    @property
    def warnings(self) -> list[str]:
        return [
            f"{problem}. No answer for {counted(count, 'item')}. {instead}"
            for (problem, instead), count in self._unanswered.items()
        ]

    def ask(self, task: Task[Answer], items: Sequence[Item], progress: Progress | None = None) -> list[Answer | None]:
        """One answer an item, in order. Where it is None, `warnings` says why."""
        if not items:
            return []
        if not has_key():
            self._unanswered[f"{KEY_VARIABLE} is not set", task.instead] += len(items)
            return [None] * len(items)
        cache = self._cache_type(self._home, self._settings.model, task.system_prompt, task.reply_schema())
        outgoing = [task.outgoing(item) for item in items]
        keys = [cache.key(item) for item in outgoing]
        distinct = dict(zip(keys, outgoing, strict=True))
        answers = {key: task.accept(item, cache.get(key)) for key, item in distinct.items()}
        wanted = {key: item for key, item in distinct.items() if answers[key] is None}
        done = len(distinct) - len(wanted)
        self._spend(cached=done)
        for batch, outcome in self._call_each(task, list(_batches(wanted))):
            answers |= self._read(task, batch, outcome, cache)
            done += len(batch)
            if progress:
                progress(task.stage, done, len(distinct))
        return [answers[key] for key in keys]

    def _call_each(self, task: Task[Any], batches: Sequence[Batch]) -> Iterator[tuple[Batch, Outcome]]:
        # The first goes alone, so that a bad key or a dead network is met once.
        yield from ((batch, self._call(task, batch)) for batch in batches[:1])
        if rest := batches[1:]:
            # Unlike an executor's, this pool's threads do not hold up Ctrl-C.
            from multiprocessing.pool import ThreadPool

            with ThreadPool(_CALLS_AT_ONCE) as pool:
                yield from pool.imap_unordered(lambda batch: (batch, self._call(task, batch)), rest)

    def _call(self, task: Task[Any], batch: Batch) -> Outcome:
        from oxagen_steering.claude import api

        if self._given_up:
            return self._given_up
        outcome = api.call(self._settings, task.system_prompt, question(list(batch.values())), task.reply_schema())
        if outcome.lasting:
            self._given_up = outcome
        return outcome

    def _read(self, task: Task[Answer], batch: Batch, outcome: Outcome, cache: Cache) -> dict[str, Answer]:
        self._spend(outcome.input_tokens, outcome.output_tokens)
        answers = {}
        for (key, item), raw in zip(batch.items(), raw_answers(outcome.text, len(batch)), strict=True):
            answer = task.accept(item, raw)
            if answer is None:
                self._unanswered[outcome.problem or _INVALID, task.instead] += 1
            else:
                answers[key] = answer
                cache.put(key, answer.model_dump_json())
        return answers

    def _spend(self, input_tokens: int = 0, output_tokens: int = 0, cached: int = 0) -> None:
        model = self._settings.model
        self.usage = (
            Usage(model=model, input_tokens=input_tokens, output_tokens=output_tokens, cached=cached) + self.usage
        )


def _batches(items: Mapping[str, Item]) -> Iterator[Batch]:
    batch: Batch = {}
    size = 0
    for key, item in items.items():
        length = len(json.dumps(item, ensure_ascii=False))
        if batch and (len(batch) == BATCH_ITEMS or size + length > BATCH_CHARACTERS):
            yield batch
            batch, size = {}, 0
        batch[key] = item
        size += length
    if batch:
        yield batch
