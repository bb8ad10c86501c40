"""The part of a search that says when: "flaky tests since January"."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from oxagen_steering.dates import Period, read_period

_TICK = timedelta(microseconds=1)
_MOST_WORDS = 10
_EARLIEST_YEAR = 2000
_PUNCTUATION = ".,;:?!"
_PLAINLY_A_TIME = re.compile(r"(?:this|last|past|the) .*|today|yesterday|.* ago")
_RANGE = re.compile(r"(?:between|from) (.+?) (?:and|to|until) (.+)")
_QUOTED_OR_WORD = re.compile(r'"[^"]*"|\S+')
_FILLER = "what did do have has was were we i you they our my the learn learned learnt save saved new show me all"
_SAYS_NOTHING = frozenset([*_FILLER.split(), "memories", "notes", "lessons", "everything", "anything", "happened"])


class TimedText(NamedTuple):
    text: str
    phrases: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None

    def within(self, since: datetime | None, until: datetime | None) -> "TimedText":
        return self._replace(
            since=max(filter(None, (self.since, since)), default=None),
            until=min(filter(None, (self.until, until)), default=None),
        )


def split_time(query: str, now: datetime) -> TimedText:
    """Words in double quotes are never a time. The text is empty when the query asks for a period and no more."""
    words, at = _QUOTED_OR_WORD.findall(query), 0
    found, kept = TimedText(""), []
    while at < len(words):
        for stop in range(min(at + _MOST_WORDS, len(words)), at, -1):
            phrase = " ".join(words[at:stop]).rstrip(_PUNCTUATION)
            if bounds := _bounds(phrase.lower(), now, alone=stop - at == len(words)):
                found, at = found.within(*bounds)._replace(phrases=(*found.phrases, phrase)), stop
                break
        else:
            kept.append(words[at].strip('"'))
            at += 1
    only_time = found.phrases and all(word.lower().rstrip(_PUNCTUATION) in _SAYS_NOTHING for word in kept)
    return found._replace(text="" if only_time else " ".join(kept))


def _bounds(phrase: str, now: datetime, *, alone: bool) -> tuple[datetime | None, datetime | None] | None:
    if (ends := _RANGE.fullmatch(phrase)) and (last := _period(ends[2], now)) and (first := _period(ends[1], now)):
        if last.end < first.start:
            # In March, "from January to April" ends in the coming April.
            last = _period(ends[2], now + timedelta(days=365)) or last
        return first.start, last.end
    preposition, _, rest = phrase.partition(" ")
    # "Never deploy on Friday" is a lesson, not a period.
    is_habit = rest.endswith("day") and not _PLAINLY_A_TIME.fullmatch(rest) and preposition != "since" and not alone
    if not is_habit and (period := _period(rest, now)):
        match preposition:
            case "since":
                return period.start, None
            case "after":
                return period.end + _TICK, None
            case "before":
                return None, period.start - _TICK
            case "until":
                return None, period.end
            case "in" | "on" | "during" | "from" | "within" | "over":
                return period
    return _period(phrase, now) if alone or _PLAINLY_A_TIME.fullmatch(phrase) else None


def _period(text: str, now: datetime) -> Period | None:
    """A number such as 8080 or 1024 is no year in which memories were saved."""
    period = None if text == "now" else read_period(text, now)
    return period if period and (not text.isdigit() or _EARLIEST_YEAR <= period.start.year <= now.year) else None
