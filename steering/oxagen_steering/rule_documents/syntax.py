"""Markdown as people write it for agents: loosely indented, with tags and banners for headings."""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

_DEEPEST = 24
_LAZY_QUOTE_LINES = 10
_TAG_LINE = re.compile(r"<(/?)([A-Za-z][\w:-]*+)((?:\s[^<>]*+)?)/?>")
_HTML = re.compile(r"details|summary|div|p|br|hr|center|section|span|ul|ol|picture|a", re.IGNORECASE)
_TITLE_LINE = re.compile(r"(?:<details>\s*)?<(?:summary|h([1-6]))\b[^<>]*>(.{1,200})</\w+>|={2,} (.{1,200}) ={2,}")
_STARTS_A_BLOCK = re.compile(r"(?:[-*+]|\d{1,9}[.)]) |```|~~~|\|")
_INTERRUPTS = ["paragraph", "blockquote", "list"]


def tokenize(text: str) -> list[Token]:
    """Block tokens only, and none for HTML, so that the Markdown between tags is read."""
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST}).enable("table")
    parser.disable(["code", "html_block", "reference", "inline", "text_join"])
    rules = parser.block.ruler
    rules.at("table", _table, {"alt": ["paragraph"]})
    rules.at("blockquote", _quote, {"alt": _INTERRUPTS})
    rules.before("table", "too_deep", _too_deep)
    rules.before("table", "indented_code", _indented_code)
    rules.before("table", "markup_line", _markup_line, {"alt": _INTERRUPTS})
    closed_tags = set(re.findall(r"</([\w:-]++)>", text))
    return parser.parse(text, {"closed_tags": closed_tags})


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _push(state: StateBlock, kind: str, start: int, end: int, content: str, info: str = "") -> bool:
    token = state.push(kind, "", 0)
    token.map, token.content, token.info = [start, end], content, info
    state.line = end
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past its own limit the parser would drop the text."""
    return state.level >= _DEEPEST and rules_block.paragraph(state, start, end, silent)


def _indented_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Indentation makes code only when it is deeper than that of the words above."""
    indent = state.sCount[start]
    if indent < 4 or len(state.tokens) < 3 or state.tokens[-1].type not in ("paragraph_close", "heading_close"):
        return False
    above = state.tokens[-3].map or [start]
    if (
        indent < state.sCount[above[0]] + 2
        or not state.isEmpty(start - 1)
        or _STARTS_A_BLOCK.match(_line(state, start))
    ):
        return False
    last = start
    for number in range(start + 1, end):
        if not state.isEmpty(number):
            if state.sCount[number] < indent:
                break
            last = number
    return _push(state, "fence", start, last + 1, state.getLines(start, last + 1, indent, True))


def _markup_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not state.src.startswith(("<", "=="), state.bMarks[start] + state.tShift[start]):
        return False
    line = _line(state, start)
    if title := _TITLE_LINE.fullmatch(line):
        level = title[1] or ("7" if title[2] else "1")
        return silent or _push(state, "title", start, start + 1, title[2] or title[3], level)
    tag = _TAG_LINE.fullmatch(line)
    if not tag or state.blkIndent or not (tag[2] in state.env["closed_tags"] or _HTML.fullmatch(tag[2])):
        return False
    label = "" if _HTML.fullmatch(tag[2]) else re.sub("[_-]", " ", tag[2]) + tag[3]
    return silent or _push(state, "tag_end" if tag[1] else "tag", start, start + 1, label, tag[2])


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token for the whole table. The parser's own rule makes three a cell, and pads short rows."""
    if not rules_block.table(state, start, end, True):
        return False
    if silent:
        return True
    after = start + 2
    while after < end and state.sCount[after] >= state.blkIndent and "|" in _line(state, after):
        after += 1
    return _push(state, "table", start, after, "\n".join(_line(state, number) for number in range(start, after)))


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Limits the search for unmarked lines, which would otherwise read on to the end from each quote."""
    if not rules_block.blockquote(state, start, end, True):
        return False
    after = start + 1
    while not silent and after < end and state.sCount[after] >= state.blkIndent and _line(state, after)[:1] == ">":
        after += 1
    return silent or rules_block.blockquote(state, start, min(end, after + _LAZY_QUOTE_LINES), False)
