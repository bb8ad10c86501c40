"""A light English stemmer. Snowball's package takes longer to import than the hook takes to run."""

_VOWELS = frozenset("aeiouy")
# Each suffix with the shortest root that it may leave, which keeps `current` from `currency`.
_DERIVATIONS = {
    **dict.fromkeys(["ization", "isation", "ability", "ation", "ment", "able", "ize", "ise", "ate"], 4),
    **dict.fromkeys(["ency", "ence", "ent"], 5),
}
_SUFFIXES = tuple(_DERIVATIONS)


def stem(word: str) -> str:
    """One spelling for the forms of a lower-case word. It need not be a word itself."""
    if len(word) < 4 or not (word.isascii() and word.isalpha()):
        return word
    word = _without_derivation(_without_tense(_singular(word)))
    if len(word) > 3:
        if word[-1] == "y":
            return word[:-1] + "i"
        if word[-1] == "e" or (word[-1] == word[-2] and len(word) > 4):
            return word[:-1]
    return word


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word.removesuffix("s")


def _without_tense(word: str) -> str:
    root = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if root == word or len(root) < 2 or word.endswith("eed") or _VOWELS.isdisjoint(root):
        return word
    if len(root) > 3 and root[-1] == root[-2] and root[-1] not in "lsf":
        return root[:-1]
    return root + "e" if _lost_an_e(root) else root


def _lost_an_e(root: str) -> bool:
    """Only matters where the final e would have stayed (`use`) or is part of a suffix (`migrate`)."""
    return len(root) == 2 or root.endswith(("at", "iz", "is", "abl", "enc"))


def _without_derivation(word: str) -> str:
    if word.endswith(_SUFFIXES):
        for suffix, shortest_root in _DERIVATIONS.items():
            if word.endswith(suffix) and len(word) - len(suffix) >= shortest_root:
                return word.removesuffix(suffix)
    if word.endswith(("ction", "ption", "ssion", "etion")) and len(word) > 7:
        return word.removesuffix("ion")
    return word
