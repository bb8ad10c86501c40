"""Text to keyword terms. Records and prompts pass through the same function, so they meet in the middle."""

from oxagen_steering.recall.stemming import stem
from oxagen_steering.recall.words import CHINESE_STOP_CHARACTERS, STOP_WORDS

# Longer than this is a hash or an encoded blob.
_LONGEST_WORD = 64
_SYMBOL_NAMES = (("C++", "cpp "), ("c++", "cpp "), ("C#", "csharp "), ("c#", "csharp "))
_ASCII_SEPARATORS = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}
# Thai and Lao, katakana, Han, hangul and the rarer Han: words that spaces do not set apart from what follows.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u30a1", "\u30ff"),
    ("\u3400", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\U00020000", "\U0003ffff"),
)


def terms(text: str) -> list[str]:
    """Stems without stop words, identifiers both whole and in parts, and pairs of characters for CJK."""
    for symbols, name in _SYMBOL_NAMES:
        text = text.replace(symbols, name)
    found: list[str] = []
    for word in text.translate(_ASCII_SEPARATORS).split():
        found += _word_terms(word) if word.isascii() else _unicode_terms(word)
    return found


def _word_terms(word: str) -> list[str]:
    if len(word) > _LONGEST_WORD:
        return []
    parts = [part for piece in word.split("_") for part in _split_camel_case(piece)]
    if len(parts) > 1:
        parts.append("".join(parts))
    return [stem(part) for part in map(str.casefold, parts) if _is_telling(part)]


def _is_telling(word: str) -> bool:
    # Three digits may be a status code or a port; fewer are just a count.
    return len(word) > (2 if word.isdigit() else 1) and word not in STOP_WORDS


def _split_camel_case(word: str) -> list[str]:
    """`parseHTTPResponse` has three parts, and `APIs` has one."""
    if word[1:].islower() or word.removesuffix("s").isupper():
        return [word]
    starts = [0]
    for at in range(1, len(word)):
        if word[at].isupper() and (word[at - 1].islower() or word[at + 1 : at + 2].islower()):
            starts.append(at)
    return [word[start:end] for start, end in zip(starts, [*starts[1:], len(word)], strict=True)]


def _unicode_terms(word: str) -> list[str]:
    import unicodedata

    spaced, unspaced = [], []
    for character in unicodedata.normalize("NFKC", word):
        # Hiragana is mostly grammar, which would make any two Japanese sentences match.
        skipped = character in CHINESE_STOP_CHARACTERS or "\u3040" <= character <= "\u30a0"
        if skipped or (unicodedata.category(character)[0] not in "LNM" and character != "_"):
            spaced.append(" ")
            unspaced.append(" ")
        elif character >= _UNSPACED[0][0] and any(first <= character <= last for first, last in _UNSPACED):
            spaced.append(" ")
            unspaced.append(character)
        else:
            is_latin = character < "\u0250" or "\u1e00" <= character <= "\u1eff"
            spaced.append(unicodedata.normalize("NFD", character)[0] if is_latin else character)
            unspaced.append(" ")
    words = [term for part in "".join(spaced).split() for term in _word_terms(part)]
    return words + [run[at : at + 2] for run in "".join(unspaced).split() for at in range(len(run) - 1)]
