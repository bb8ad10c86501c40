"""The parts of a statement that speak for it: not its code, its quotations or its **Why:** part."""

import re
from itertools import pairwise
from typing import NamedTuple

# Stands in for each character of code or of a quotation, so that offsets stay true.
OPAQUE = "\ufffc"

_READ_CHARACTERS = 8000
_LEAD_SENTENCES = 4
_LONGEST_SENTENCE = 600

_FENCE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[^\n`]*+\n(.*?)(?:^[ \t>]*+\1|\Z)", re.MULTILINE | re.DOTALL)
_SPAN = re.compile(r"(?<!`)(`++)((?:(?!\n\n).)+?)(?<!`)\1(?!`)", re.DOTALL)
_QUOTED = re.compile(r"\"[^\"\n]{1,200}\"|“[^”\n]{1,200}”|「[^」\n]{1,200}」|https?://[^\s)]++|(?<=\])\([^)\s]++\)")


def _label(words: str) -> re.Pattern[str]:
    bold = rf"(?:\*\*|__)(?:{words})(?:[:：?](?:\*\*|__)|(?:\*\*|__)[:：])"
    return re.compile(rf"{bold}|^[ \t>*-]*+(?:{words})[:：]|^#++ (?:{words})[:：?]?$", re.IGNORECASE | re.MULTILINE)


_WHY = _label("why|reason|rationale")
_HOW = _label("how to apply|when to apply|applies when")
_MARKUP = re.compile(
    r"^[ \t>]*+(?:#++ |[-+*] |\d++[.)] )?(?:\[[ x]\] )?|"
    r"\*++|(?<!\w)_++|_++(?!\w)|</?(?:p|b|i|em|strong|li|br|div|span) ?/?>",
    re.MULTILINE,
)
_HEADING = re.compile(r"^#++ .*+", re.MULTILINE)
_BREAK = re.compile(
    r"(?<!e\.g)(?<!i\.e)(?<!\bvs)(?<!\d)[.!?][*_)]*+\s|(?<=[^\n\d]\d)\.\s|[。！？]|"
    r"\n(?=[ \t>]*+(?:\n|[-+*#|] |\d++[.)] ))"
)


class Sentence(NamedTuple):
    text: str
    plain: str
    """As long as `text`, with Markdown's marks as spaces and with code and quotations opaque."""

    def part(self, start: int, end: int | None = None) -> "Sentence":
        return Sentence(self.text[start:end], self.plain[start:end])


class Prose:
    def __init__(self, statement: str) -> None:
        self.text = statement[:_READ_CHARACTERS]
        self._masked = _without_code(self.text)
        why, how = _WHY.search(self._masked), _HOW.search(self._masked)
        self._lead_end = min((found.start() for found in (why, how) if found), default=len(self.text))
        self._how = (0, 0)
        if how:
            later_why = _WHY.search(self._masked, how.end())
            self._how = (how.end(), later_why.start() if later_why else len(self.text))
        self._plain = _MARKUP.sub(_blank, _QUOTED.sub(_opaque, self._masked)).replace("’", "'").replace("\n", " ")

    def lead(self) -> list[Sentence]:
        """The opening sentences. A Markdown heading is a sentence of its own."""
        return self._sentences(0, self._lead_end)

    def how_to_apply(self) -> list[Sentence]:
        return self._sentences(*self._how)

    def opening(self) -> str:
        """Everything before the **Why:** and **How to apply:** parts."""
        return self.text[: self._lead_end]

    def says(self, words: str) -> bool:
        """Whether these exact words stand outside code and outside the **Why:** part."""
        parts = (self._masked[: self._lead_end], self._masked[slice(*self._how)])
        return words in self.text and any(words in part for part in parts)

    def _sentences(self, start: int, end: int) -> list[Sentence]:
        breaks = (found.end() for pattern in (_BREAK, _HEADING) for found in pattern.finditer(self._masked, start, end))
        edges = sorted({start, end, *breaks})
        whole = Sentence(self.text, self._plain)
        parts = (whole.part(a, min(b, a + _LONGEST_SENTENCE)) for a, b in pairwise(edges))
        return [part for part in parts if re.search(rf"[^\W\d]|{OPAQUE}", part.plain)][:_LEAD_SENTENCES]


def code_in(text: str) -> list[str]:
    """Each line of fenced code, and each code span."""
    fenced = [line.strip() for fence in _FENCE.finditer(text) for line in fence[2].split("\n")]
    return [*filter(None, fenced), *(span[2].strip() for span in _SPAN.finditer(_FENCE.sub(_opaque, text)))]


def _without_code(text: str) -> str:
    return _SPAN.sub(_opaque, _FENCE.sub(_opaque, text))


def _opaque(found: re.Match[str]) -> str:
    return OPAQUE * len(found[0])


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
