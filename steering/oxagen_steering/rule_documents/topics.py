"""Which headings say something, and which of those a statement needs in front of it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from oxagen_steering.recall.loaded import is_decoration
from oxagen_steering.rule_documents import phrases

LONGEST_LABEL = 240
_MOST_TOPICS = 2
_SUBJECT_REACH = 100

_GENERIC = """
    a about additional adhere agent agentic ai all an and any apply architecture are assistant at background basic
    behavior behaviour below best checklist claude cline code codebase codex coding command common consideration
    constraint context convention copilot core critical cursor cursorrule custom detail dev developer development do
    doe dont essential everyday few follow following for foundation foundational gemini general getting global golden
    gotcha guidance guide guideline hard here high implementation important in info information instruction intro
    introduction is it key level list main md memory mind misc miscellaneou more my note of on other our overview
    particular pattern please point policy practice preference principle project quality quick reference reminder repo
    repository requirement rule s section short some specific standard start started structure style summary t team
    the these thi thing tip tldr to tool tooling us usage useful we windsurf with work workflow working you your
"""
_GENERIC_WORDS = frozenset(_GENERIC.split())
_GENERIC_PHRASES = re.compile(
    r"\bdo(?:['’]?s)? ?(?:and|&|/|vs\.?) ?(?:don['’]?t|do not)['’]?s?|keep in mind|tl;dr|enforced in review"
    "|规范|规则|指南|准则|原则|注意事项|通用|编码|代码|项目|信息|概述|核心|开发|行为|说明|其他|新增内容|结构|格式"
)
# Subjects that an instruction shows by itself.
_BROAD = """
    change control dependencie dependency design error exception formatting handling lint linting management
    naming package performance safety security setup validation version
"""
_BROAD_WORDS = frozenset(_BROAD.split())
_SCOPES = """
    android angular api backend bash c client cpp csharp css dart database django docker elixir flutter frontend git go
    golang html io java javascript js kotlin kubernete laravel linux maco mobile node php python rail react ruby rust
    scala server shell sql svelte swift terraform test ts typescript ui vue web window zig
"""
_SCOPE_WORDS = frozenset(_SCOPES.split())
_NUMBER = re.compile(r"^\d+(?:\.\d+)*[.)]\s+")
_AFFIRMS = re.compile(r"\bdos?\b|best practice")
_CODE = re.compile(r"`[^`]*`?")
_TERM = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")


class Heading(NamedTuple):
    text: str
    # It covers a whole document, so it may be no more than the project's name.
    is_title: bool = False


def label(text: str) -> str:
    """A heading without its number, decoration, emphasis and colon."""
    first, _, rest = text.strip().partition(" ")
    text = rest if rest and is_decoration(first) else text.strip()
    if "`" not in text or (text.startswith("**") and text.count("**") == 2):
        text = text.replace("**", "")
    return _NUMBER.sub("", text.strip()).rstrip(":：.… ")


def _terms(text: str) -> frozenset[str]:
    words = _TERM.findall(text)
    return frozenset(
        word[:4] if word == "testing" else word.removesuffix("s") if len(word) > 2 else word for word in words
    )


@lru_cache(maxsize=256)
def topic(text: str) -> frozenset[str]:
    """The words that set this heading apart from any other."""
    return _terms(_GENERIC_PHRASES.sub(" ", phrases.plain(text))) - _GENERIC_WORDS


@lru_cache(maxsize=256)
def _governs(text: str) -> bool:
    return phrases.governs(text)


def is_telling(text: str) -> bool:
    return bool(topic(text)) or _governs(text)


def nearest_telling(headings: Sequence[Heading]) -> str | None:
    return next((each.text for each in reversed(headings) if _counts(each)), None)


def _counts(heading: Heading) -> bool:
    if heading.is_title and not _governs(heading.text):
        return bool(topic(heading.text)) and topic(heading.text) <= _SCOPE_WORDS
    return is_telling(heading.text)


def _cancels(governor: str, text: str) -> bool:
    """Whether a bare "Don't" in front of a text that forbids by itself would read as a double negative."""
    if not phrases.opens_negative(text) or not phrases.forbids(governor):
        return False
    return all(map(phrases.forbids, topic(governor) - {"don", "what"}))


def _lifts_prohibition(text: str, above: Sequence[Heading]) -> bool:
    """A "Do" says nothing by itself, but under "Common mistakes" it marks what is not one."""
    return bool(_AFFIRMS.search(phrases.plain(text))) and any(phrases.forbids(each.text) for each in above)


def needed_lead_ins(headings: Sequence[Heading], lead_ins: Sequence[str], text: str) -> list[str]:
    telling = (each for each in lead_ins if is_telling(each) or _lifts_prohibition(each, headings))
    return [each for each in telling if not _cancels(each, text)]


def prefix(headings: Sequence[Heading], text: str) -> list[str]:
    """The headings that govern the text and those that give its subject, unless it names that itself."""
    kept: list[str] = []
    subject: frozenset[str] = frozenset()
    for depth, heading in reversed(list(enumerate(headings))):
        words = topic(heading.text)
        if not _counts(heading):
            needed = _lifts_prohibition(heading.text, headings[:depth])
        elif _governs(heading.text):
            needed = not _cancels(heading.text, text)
        else:
            needed = len(kept) < _MOST_TOPICS and not words & subject
            needed = needed and not (words <= _BROAD_WORDS and (kept or phrases.instructs(text)))
        if needed:
            kept.insert(0, heading.text)
            subject |= words
    first_words = _CODE.sub(" ", phrases.plain(text)[:_SUBJECT_REACH])
    return [] if subject <= _terms(first_words) and not any(map(_governs, kept)) else kept
