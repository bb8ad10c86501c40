"""Suggests a statement's kind and force from its wording."""

import re

from oxagen_steering.classify.model import Classification, Subject
from oxagen_steering.vocabulary import Force

_FORCE_WORDS: tuple[tuple[Force, re.Pattern[str]], ...] = (
    ("must", re.compile(r"\b(?:must(?: not| never)?|never|always)\b", re.IGNORECASE)),
    ("should", re.compile(r"\b(?:should(?: not)?|prefer|avoid|do not|don['’]t)\b", re.IGNORECASE)),
    ("should", re.compile(r"^(?:use|run|write|keep|add|ask|put|make|check|call|set)\b", re.IGNORECASE)),
    ("may", re.compile(r"\b(?:may|can|optional(?:ly)?)\b", re.IGNORECASE)),
)
_FORBIDDING = re.compile(r"never|must n|do not|don['’]t", re.IGNORECASE)


def classify(statement: str | Subject) -> Classification:
    lead = (statement if isinstance(statement, str) else statement.statement).partition("**Why")[0].strip()
    for force, pattern in _FORCE_WORDS:
        if found := pattern.search(lead):
            words = found[0]
            if _FORBIDDING.match(words):
                reason = "It rules something out."
                return Classification(kind="constraint", force=force, force_words=words, effect="forbid", reason=reason)
            if force == "may":
                return Classification(kind="preference", force=force, force_words=words, reason="It leaves a choice.")
            return Classification(kind="code-rule", force=force, force_words=words, reason="It gives an instruction.")
    return Classification(kind="fact", force="info", reason="It describes how things are.")
