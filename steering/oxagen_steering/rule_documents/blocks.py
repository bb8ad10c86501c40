"""A document as a tree of blocks, and each block as Markdown again."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from markdown_it.token import Token

from oxagen_steering.rule_documents.masking import GAP
from oxagen_steering.rule_documents.syntax import tokenize

Kind = Literal["paragraph", "heading", "code", "table", "list", "item", "rule", "tag", "tag_end"]

STEP_HEADINGS, BARE_LINES = "step headings", "bare lines"

_CHECKBOX = re.compile(r"\[[ xX]\]\s+")
_ALERT = re.compile(r"\[![A-Za-z]+\][+-]?\s*|:::+ ?\w*\s*")
_WRAPPED = re.compile(r"<(rule|instruction|guideline|item|note|important|li|p)>(.*)</\1>")


@dataclass(slots=True)
class Block:
    kind: Kind
    line: int
    text: str = ""
    # An item's bullet or number, a code block's language, a tag's name, or what a list was made from.
    mark: str = ""
    level: int = 0
    children: list["Block"] = field(default_factory=list)

    @property
    def words(self) -> str:
        """Its own text, or that which it opens with."""
        return self.children[0].words if self.children else self.text

    @property
    def numbered(self) -> bool:
        return self.kind == "list" and self.children[0].mark[0].isdigit()


def read_blocks(text: str) -> list[Block]:
    """A line that held only a comment neither ends a paragraph nor shifts the numbers."""
    lines = text.split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line != GAP]
    tokens = tokenize("\n".join(line for line in lines if line != GAP))
    return _Reader(iter(tokens), numbers).blocks()


@dataclass
class _Reader:
    tokens: Iterator[Token]
    numbers: list[int]

    def blocks(self) -> list[Block]:
        """Those up to the end of the enclosing block. A quote is only its content."""
        blocks: list[Block] = []
        for token in self.tokens:
            if token.nesting < 0 or token.map is None:
                break
            blocks += self.blocks() if token.type == "blockquote_open" else self._block(token, token.map[0])
        return blocks

    def _block(self, token: Token, at: int) -> list[Block]:
        line = self.numbers[at]
        match token.type:
            case "paragraph_open":
                return self._paragraph(self._inline(), at)
            case "heading_open":
                # Dashes under a sentence were meant as a divider.
                text = self._inline()
                if token.markup == "-" and ("\n" in text or text.endswith((".", "。"))):
                    return self._paragraph(text, at)
                return [Block("heading", line, " ".join(text.split()), level=int(token.tag[1]))]
            case "title":
                return [Block("heading", line, re.sub("</?(?:b|strong)>", "", token.content), level=int(token.info))]
            case "bullet_list_open" | "ordered_list_open":
                items = self.blocks()
                return [Block("list", items[0].line, children=items)] if items else []
            case "list_item_open":
                mark, content = token.info + token.markup if token.info else "-", self.blocks()
                return [Block("item", content[0].line, mark=mark, children=content)] if content else []
            case "fence":
                code = textwrap.dedent(token.content).strip("\n")
                return [Block("code", line, code, token.info.strip())] if code or token.info else []
        kinds: dict[str, Kind] = {"table": "table", "tag": "tag", "tag_end": "tag_end"}
        return [Block(kinds.get(token.type, "rule"), line, self._spaced(token.content, at), token.info)]

    def _inline(self) -> str:
        text = next(self.tokens).content
        next(self.tokens)
        return text

    def _paragraph(self, text: str, at: int) -> list[Block]:
        if marker := _CHECKBOX.match(text) or _ALERT.match(text):
            text, at = text[marker.end() :], at + marker[0].count("\n")
        lines = (line.strip() for line in text.removesuffix("\n:::").split("\n"))
        text = "\n".join(wrapped[2] if (wrapped := _WRAPPED.fullmatch(line)) else line for line in lines)
        return [Block("paragraph", self.numbers[at], self._spaced(text, at))] if text.strip() else []

    def _spaced(self, text: str, at: int) -> str:
        """With a `GAP` for each comment line that it had, so that lines can still be counted."""
        first, *rest = text.split("\n")
        numbers = self.numbers[at : at + len(rest) + 1]
        gaps = (GAP * (below - above - 1) for above, below in pairwise(numbers))
        return first + "".join(f"{gap}\n{line}" for gap, line in zip(gaps, rest, strict=True))


def numbered_lines(block: Block) -> Iterator[tuple[int, str]]:
    number = block.line
    for line in block.text.split("\n"):
        yield number, line.replace(GAP, "")
        number += 1 + line.count(GAP)


def tail(paragraph: Block, start: int) -> Block:
    """The paragraph from this offset on."""
    skipped = paragraph.text[:start]
    return Block("paragraph", paragraph.line + skipped.count("\n") + skipped.count(GAP), paragraph.text[start:])


def render(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    for block in blocks:
        tight = block.kind == "list" and (not block.numbered or block.children[0].mark[:-1] == "1")
        parts += ["\n" if tight else "\n\n", _render(block)]
    return "".join(parts).strip()


def _render(block: Block) -> str:
    match block.kind:
        case "list":
            return "\n".join(map(_render, block.children))
        case "item":
            indent = " " * (len(block.mark) + 1)
            return f"{block.mark} {textwrap.indent(render(block.children), indent).lstrip()}"
        case "code":
            tick = "~" if "`" in block.mark else "`"
            fence = tick * max([3, *(len(run) + 1 for run in re.findall(f"{tick}{{3,}}", block.text))])
            return f"{fence}{block.mark}\n{block.text}\n{fence}"
        case "table":
            return re.sub(" {2,}", " ", re.sub("-{4,}", "---", block.text.replace(GAP, "")))
    return block.text.replace(GAP, "")
