"""Paragraphs that are really a list without bullets, as in a `.cursorrules` with a rule a line."""

import re
from itertools import pairwise

from oxagen_steering.rule_documents import phrases
from oxagen_steering.rule_documents.blocks import BARE_LINES, Block, numbered_lines

_NARROWEST_WRAP = 60
_BULLET = re.compile(r"•\s*")
_OWN_LINE = re.compile(r"[•✅❌✓✗🚫⛔]|@[\w~./-]+$|\*\*[^*]{1,40}(?::\*\*|\*\*:)|\[[^\]]{1,200}\]: ")
_DANGLING = re.compile(r"(?:[,，、(]|\b(?:a|an|the|and|or|of|to|in|for|with|from|by|than|as|is|are|not|use))$")


def unfold(paragraph: Block, *, plain_text: bool) -> list[Block]:
    lines = list(numbered_lines(paragraph))
    breaks = [_is_break(above, below, plain_text) for (_, above), (_, below) in pairwise(lines)]
    bulleted = any(_BULLET.match(line) for _, line in lines)
    marked = any(_OWN_LINE.match(line) for _, line in lines[1:]) or paragraph.text.startswith("@")
    # Two or three sentences, a line each, are as likely one thought.
    listed = all(breaks) and (len(lines) > 3 or all(phrases.instructs(line) for _, line in lines))
    labelled = all(breaks) and len(lines) > 2 and phrases.announces(lines[0][1])
    if not bulleted and not (any(breaks) and (plain_text or listed or labelled or (marked and all(breaks)))):
        return [paragraph]
    runs: list[list[tuple[int, str]]] = []
    for line, starts in zip(lines, [True, *breaks], strict=True):
        if starts:
            runs.append([])
        runs[-1].append(line)
    return _blocks([Block("paragraph", run[0][0], "\n".join(text for _, text in run)) for run in runs])


def _is_break(above: str, below: str, plain_text: bool) -> bool:
    if _OWN_LINE.match(below) or phrases.announces(above):
        return True
    if _DANGLING.search(above[-10:]):
        return False
    if below[:1].islower():
        return plain_text and len(above) < _NARROWEST_WRAP
    return phrases.ends_in(above, ".!?。") or len(above) < _NARROWEST_WRAP or phrases.instructs(below[:20])


def _blocks(lines: list[Block]) -> list[Block]:
    blocks: list[Block] = []
    for position, line in enumerate(lines):
        if bullet := _BULLET.match(line.text):
            line.text = line.text[bullet.end() :]
        opens = position == 0 and not phrases.ends_in(line.text, ".!?。") and looks_like_title(line.text)
        if not bullet and (opens or phrases.announces(line.text)):
            blocks.append(line)
        elif line.text:
            if not blocks or blocks[-1].kind != "list":
                blocks.append(Block("list", line.line, mark="" if bullet else BARE_LINES))
            blocks[-1].children.append(Block("item", line.line, mark="-", children=[line]))
    return blocks


def looks_like_title(text: str) -> bool:
    """A few words in bold, in capitals or in title case."""
    if "\n" in text or phrases.length(text) > 6 or len(text) > 80 or phrases.ends_in(text, ".!?,;。"):
        return False
    if phrases.instructs(text) and phrases.length(text) > 2:
        return False
    words = text.split()
    capitals = all(word[0].isupper() or (word.islower() and len(word) < 4) or word == "&" for word in words)
    return is_bold(text) or (capitals and text[:1].isupper() and ": " not in text and not phrases.instructs(text))


def is_bold(text: str) -> bool:
    text = text.rstrip(":：")
    return any(text.startswith(mark) and text.endswith(mark) and text.count(mark) == 2 for mark in ("**", "__"))
