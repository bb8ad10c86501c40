"""What a statement asks for, what it rules out, and where it applies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from oxagen_steering.judge import lexicon
from oxagen_steering.judge.tokens import Kind, Token, tokenise

Keys = frozenset[str]

_LEADS = lexicon.SCOPES | lexicon.MEANS | lexicon.CONDITIONS | lexicon.ORDERS | {"of", "per"}
_GRAMMAR = lexicon.FILLERS | lexicon.NEGATIONS | _LEADS | lexicon.REASONS | {"instead", "without", "only"}
_PROVISOS = frozenset({"without", "unless", "until"})
_SUBORDINATE = lexicon.CONDITIONS | lexicon.RELATIVES | lexicon.ORDERS


class Term(NamedTuple):
    """A word that carries content."""

    key: str
    text: str
    kind: Kind
    lead: str
    """The preposition or conjunction that governs it, or nothing in a subject or a direct object."""
    clause: int
    denied: bool


@dataclass(frozen=True, slots=True)
class Reading:
    tokens: tuple[Token, ...]
    words: Keys
    terms: tuple[Term, ...]
    keys: Keys
    affirmed: Keys
    denied: Keys
    """What is only ever ruled out: in "use X for tests, don't use Y for tests", just Y."""
    bans: tuple[Keys, ...]
    """The terms of each clause that rules something out."""
    order: tuple[Keys, Keys] | None
    """What comes first, and what follows."""
    english: bool

    def terms_in(self, keys: Keys) -> list[Term]:
        return [term for term in self.terms if term.key in keys]

    @property
    def light_verbs(self) -> list[Term]:
        """They are no terms, yet "keep" still has an opposite."""
        verbs = (token for token in self.tokens if token.kind == "word" and token.key in lexicon.LIGHT)
        return [] if self.bans else [Term(verb.key, verb.text, "word", "", 0, False) for verb in verbs]

    def quote(self, keys: Keys, most: int = 4) -> str:
        texts = list(dict.fromkeys(term.text for term in self.terms_in(keys)))
        return f'"{" ".join(texts[:most])}{" …" if len(texts) > most else ""}"'


@lru_cache(maxsize=20_000)
def read(statement: str) -> Reading:
    tokens = tokenise(statement)
    terms: list[Term] = []
    order = None
    for number, clause in enumerate(_clauses(tokens)):
        denied, clause = _polarity(clause)
        terms += _terms(clause, number, denied)
        order = order or _order(clause)
    words = frozenset(token.word for token in tokens)
    affirmed = frozenset(term.key for term in terms if not term.denied)
    keys = frozenset(term.key for term in terms)
    banning = dict.fromkeys(term.clause for term in terms if term.denied)
    bans = tuple(frozenset(term.key for term in terms if term.clause == number) for number in banning)
    english = words.isdisjoint(lexicon.FOREIGN) and all(t.word.isascii() for t in tokens if t.kind == "word")
    return Reading(tuple(tokens), words, tuple(terms), keys, affirmed, keys - affirmed, bans, order, english)


def _clauses(tokens: list[Token]) -> Iterator[list[Token]]:
    """Split wherever a negation's reach starts or ends."""
    clause: list[Token] = []
    for token in tokens:
        if _starts_clause(token.word, clause):
            yield clause
            clause = []
        if token.word != ";":
            clause.append(token)
    yield clause


def _starts_clause(word: str, clause: list[Token]) -> bool:
    if not clause:
        return False
    if word in (";", "but", "instead") or word in lexicon.REASONS:
        return True
    if word == "over":
        return any(token.key == "prefer" for token in clause)
    if word == "without":
        return not any(token.word in lexicon.NEGATIONS for token in clause)
    previous = clause[-1].word
    if clause[0].word in lexicon.CONDITIONS | lexicon.SCOPES | lexicon.ORDERS and _commas(clause) <= (previous == ","):
        return False
    if previous == "," and (word == "use" or (word in _LEADS and _is_aside(clause))):
        return True
    return previous in (",", "and", "with") and (word in lexicon.NEGATIONS or word == "do")


def _is_aside(clause: list[Token]) -> bool:
    """As "not Y" is in "use X, not Y, for Z"."""
    return clause[0].word in ("not", "instead") and _commas(clause) == 1


def _commas(clause: list[Token]) -> int:
    return sum(token.word == "," for token in clause)


def _polarity(clause: list[Token]) -> tuple[bool, list[Token]]:
    """Whether the clause rules something out. A negation that only qualifies it becomes a term of its own."""
    contrast = len(clause) > 1 and clause[0].word in ("instead", "over", "without")
    negations, subordinate = int(contrast), False
    result: list[Token] = []
    for token in clause:
        subordinate = token.word in _SUBORDINATE or (subordinate and token.word != ",")
        if token.word in lexicon.NEGATIONS and subordinate:
            token = Token(token.text, "¬", "¬", "name")
        # "Not in chat, nor in code" and Russian "никогда не" negate once. "Never skip" negates twice.
        elif token.word in lexicon.NEGATIONS and not (negations and token.word in lexicon.PLAIN_NEGATIONS | {"nor"}):
            negations += 1
        elif token.word in _PROVISOS and negations % 2 and result:
            # "Never deploy without asking" is "deploy after asking".
            negations, token = 0, Token(token.text, "after", "after", "word")
        result.append(token)
    return negations % 2 == 1, result


def _terms(clause: list[Token], number: int, denied: bool) -> Iterator[Term]:
    lead = ""
    for token in clause:
        if token.word in _LEADS:
            lead = lead if token.word == "of" or lead in lexicon.CONDITIONS else token.word
        elif token.word == ",":
            lead = ""
        elif is_content(token):
            yield Term(token.key, token.text, token.kind, lead, number, denied)


def is_content(token: Token) -> bool:
    if token.kind == "word":
        return token.word not in _GRAMMAR and token.key not in lexicon.LIGHT
    return token.kind != "mark"


def _order(clause: list[Token]) -> tuple[Keys, Keys] | None:
    words = [token.word for token in clause]
    if "first" in words and "afterwards" in words:
        words[words.index("first")] = "then"
    at = next((at for at, word in enumerate(words) if word in ("before", "after", "once", "then")), None)
    if at is None:
        return None
    if at == 0 and "," in words:
        main, other = clause[words.index(",") :], clause[: words.index(",")]
    else:
        main, other = clause[:at], clause[at:]
    first, second = (frozenset(token.key for token in part if is_content(token)) for part in (main, other))
    first, second = first - second, second - first
    return (first, second) if words[at] in ("before", "then") else (second, first)
