"""Conflicts that the words alone prove: all else is equal, word for word."""

from collections.abc import Sequence

from oxagen_steering.judge import lexicon
from oxagen_steering.judge.reading import Reading, is_content
from oxagen_steering.judge.tokens import Token

# With one of these, a statement and its negation can both hold: "some tests are (not) slow".
_PARTIAL = frozenset({"some", "sometimes", "often", "usually", "many", "might", "may", "could", "either"})
_EMBEDDING = lexicon.CONDITIONS | lexicon.RELATIVES | lexicon.REASONS | lexicon.ORDERS | {"to", "with"}


def negated(a: Reading, b: Reading) -> str | None:
    """The negation that one has and the other lacks, if nothing else differs."""
    for plain, negative in ((a, b), (b, a)):
        left, right = _difference(_bare(plain), _bare(negative))
        if left or not right or plain.words & _PARTIAL or not plain.terms:
            continue
        one = len(right) == 1 or [token.word for token in right] == ["никогда", "не"]
        if one and all(token.word in lexicon.PLAIN_NEGATIONS for token in right) and _governs(right[0], negative):
            return right[0].text.lower()
    return None


def swapped(a: Reading, b: Reading) -> tuple[str, str, bool] | None:
    """The two phrases that trade places, and whether the words between them give the order a meaning."""
    left, right = _difference(_bare(a), _bare(b))
    x, y = [token.key for token in left], [token.key for token in right]
    if len(x) < 3 or sorted(x) != sorted(y):
        return None
    size, found = len(x), []
    for first in (n for n in range(1, size - 1) if x[:n] == y[-n:]):
        for last in (n for n in range(1, size - first) if x[-n:] == y[:n] and x[first:-n] == y[n:-first]):
            found.append((left[:first], left[first:-last], left[-last:]))
    if not found or any(_is_list(between) for _, between, _ in found):
        return None
    head, between, tail = found[0]
    if not all(any(map(is_content, part)) and part[0].word not in lexicon.SCOPES for part in (head, tail)):
        return None
    directed = any(token.word in lexicon.DIRECTIONS for token in between)
    # "Never A before B" and "never B before A" can both be kept, as can two bans in either order.
    return _text(head), _text(tail), directed and bool(a.affirmed) and (not a.bans or a.affirmed != b.affirmed)


def _is_list(between: Sequence[Token]) -> bool:
    words = {token.word for token in between}
    return not words & lexicon.DIRECTIONS and (words <= lexicon.SYMMETRIC or bool(words & {",", ";", "and", "or"}))


def _bare(reading: Reading) -> list[Token]:
    return [token for token in reading.tokens if token.word not in lexicon.INSISTENCE]


def _difference(a: list[Token], b: list[Token]) -> tuple[list[Token], list[Token]]:
    """Both, without the start and the end that they share."""
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and _alike(a[start], b[start]):
        start += 1
    while end < shorter - start and _alike(a[-1 - end], b[-1 - end]):
        end += 1
    return a[start : len(a) - end], b[start : len(b) - end]


def _alike(a: Token, b: Token) -> bool:
    """Synonyms are too loose for a proof."""
    return a.key == b.key and a.word.strip("`")[:3] == b.word.strip("`")[:3]


def _governs(negation: Token, reading: Reading) -> bool:
    """Whether it negates the rule itself. "If it is (not) ready, wait" and "not always" do not."""
    words = [token.word for token in reading.tokens]
    if not reading.english and len(set(words) & {",", *lexicon.CONDITIONS}) > 0:
        return False
    for at in (at for at, word in enumerate(words) if word == negation.word):
        start = max((n + 1 for n in range(at) if words[n] in (",", ";")), default=0)
        if _EMBEDDING.intersection(words[start:at]) or words[at + 1 : at + 2] in (["always"], ["all"], ["every"]):
            return False
    return True


def _text(tokens: Sequence[Token]) -> str:
    return " ".join(dict.fromkeys(token.text for token in tokens))
