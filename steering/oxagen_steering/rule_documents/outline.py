"""A document's sections, each with the headings above it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from oxagen_steering.rule_documents import phrases, topics
from oxagen_steering.rule_documents.blocks import STEP_HEADINGS, Block
from oxagen_steering.rule_documents.lines import is_bold, looks_like_title
from oxagen_steering.rule_documents.topics import Heading

_PSEUDO_LEVEL = 7
_MOST_OPEN = 8
_STEP = re.compile(r"(?:step|phase) \d+\b|第.步")
_ASIDE = re.compile(r"(?:why|rationale|reason|exceptions?|how to apply|solution|fix)\W*")
_DEMONSTRATION = re.compile(r"(?:do|don['’]t|avoid|prefer(?:red)?|instead)(?: this)?\W*")
_BOUNDARIES = ("heading", "tag", "tag_end")


class Section(NamedTuple):
    headings: tuple[Heading, ...]
    blocks: list[Block]


def sections(blocks: list[Block], left_out: Counter[str], *, project_wide: bool) -> Iterator[Section]:
    blocks = _with_steps_joined(_with_stacks_joined(_with_true_headings(blocks, left_out)))
    outline = _Outline(project_wide, sum(block.kind == "heading" and block.level == 1 for block in blocks))
    body: list[Block] = []
    for block in blocks:
        ends_pseudo_section = outline.under_pseudo_heading and _ends_pseudo_section(body, block)
        if body and (block.kind in _BOUNDARIES or ends_pseudo_section):
            yield Section(outline.headings(), body)
            body = []
        if ends_pseudo_section:
            outline.close(_PSEUDO_LEVEL)
        if block.kind in _BOUNDARIES:
            outline.enter(block)
        else:
            body.append(block)
    if body:
        yield Section(outline.headings(), body)


class _Outline:
    """The headings and tags that are open at a point in the document."""

    def __init__(self, project_wide: bool, top_headings: int) -> None:
        self._open: list[Block] = []
        self._project_wide = project_wide
        self._top_headings = top_headings

    @property
    def under_pseudo_heading(self) -> bool:
        return bool(self._open) and self._open[-1].level == _PSEUDO_LEVEL

    def enter(self, block: Block) -> None:
        if block.kind == "tag_end":
            opened = [at for at, each in enumerate(self._open) if each.kind == "tag" and each.mark == block.mark]
            del self._open[opened[-1] if opened else len(self._open) :]
        elif block.kind == "heading":
            self.close(block.level)
            self._open.append(block)
        elif len(self._open) < _MOST_OPEN:
            self._open.append(block)

    def close(self, level: int) -> None:
        while self._open and self._open[-1].level >= level:
            self._open.pop()

    def headings(self) -> tuple[Heading, ...]:
        return tuple(
            Heading(topics.label(block.text[: topics.LONGEST_LABEL]), self._is_title(block)) for block in self._open
        )

    def _is_title(self, block: Block) -> bool:
        if block is self._open[-1]:
            return self._project_wide and block.level == 1 and self._top_headings == 1
        return block.kind == "tag" or (block.level == 1 and (self._project_wide or self._top_headings > 1))


def _ends_pseudo_section(body: list[Block], block: Block) -> bool:
    """Nothing marks the end of a bold heading's reach, and a "Never" must not spread to the next rule."""
    if not body or block.kind not in ("paragraph", "rule"):
        return False
    starts_anew = block.kind == "rule" or body[-1].kind == "list" or block.text.startswith("**")
    return starts_anew and not phrases.leans(block.text)


def _with_true_headings(blocks: list[Block], left_out: Counter[str]) -> Iterator[Block]:
    """Makes headings of paragraphs that act as one, and paragraphs of headings that are a rule or label an example."""
    for block, following in pairwise([*_without_underlines(blocks), Block("tag_end", 0)]):
        if block.kind in ("tag", "tag_end") and phrases.labels_example(re.sub("[_-]", " ", block.mark)):
            if block.kind == "tag":
                yield Block("paragraph", block.line, f"{block.text}:")
        elif block.kind == "heading":
            yield from _heading(block, following, left_out)
        elif block.kind == "paragraph" and _acts_as_heading(block.text, following):
            yield Block("heading", block.line, block.text, level=_PSEUDO_LEVEL)
        else:
            yield block


def _without_underlines(blocks: list[Block]) -> Iterator[Block]:
    under_heading = False
    for block in blocks:
        if block.kind != "rule" or not under_heading:
            under_heading = block.kind == "heading"
            yield block


def _acts_as_heading(text: str, following: Block) -> bool:
    if following.kind in (*_BOUNDARIES, "rule") or phrases.leans(text) or introduces_example(text, following):
        return False
    return not phrases.announces(text) and looks_like_title(text) and (is_bold(text) or following.kind != "code")


def introduces_example(text: str, following: Block) -> bool:
    opening = phrases.opening(text)
    labels = phrases.labels_example(text) or _DEMONSTRATION.fullmatch(opening) or (not opening and len(text) < 9)
    return following.kind == "code" and bool(labels)


def _heading(heading: Block, following: Block, left_out: Counter[str]) -> Iterator[Block]:
    text = heading.text
    if len(text) > topics.LONGEST_LABEL:
        yield Block("heading", heading.line, level=heading.level)
        yield Block("paragraph", heading.line, text)
    elif following.kind == "tag_end" or (following.kind == "heading" and following.level <= heading.level):
        yield Block("heading", heading.line, level=heading.level)
        if phrases.length(text) > 2 and (phrases.instructs(text) or phrases.ends_in(text, ".!。")):
            yield Block("paragraph", heading.line, text)
        elif topics.is_telling(text):
            left_out["heading with nothing under it"] += 1
    elif introduces_example(text, following) or (heading.level > 2 and _ASIDE.fullmatch(phrases.opening(text))):
        yield Block("paragraph", heading.line, f"{text.rstrip(':：')}:")
    else:
        yield heading


def _with_stacks_joined(blocks: Iterator[Block]) -> list[Block]:
    """Bold headings have no levels, so one right under another is read as a single heading."""
    joined: list[Block] = []
    for block in blocks:
        above = joined[-1] if joined else None
        if not above or above.level != _PSEUDO_LEVEL or block.level != _PSEUDO_LEVEL:
            joined.append(block)
        elif len(text := f"{topics.label(above.text)} > {topics.label(block.text)}") <= topics.LONGEST_LABEL:
            above.text = text
        else:
            joined[-1:] = [Block("paragraph", above.line, above.text), block]
    return joined


def _with_steps_joined(blocks: list[Block]) -> list[Block]:
    """Sections headed "Step 1", "Step 2" are the items of one procedure."""
    joined: list[Block] = []
    level = 0
    for block in blocks:
        if block.kind == "heading" and _STEP.match(phrases.opening(block.text)):
            if not level:
                joined += [
                    Block("heading", block.line, level=block.level),
                    Block("list", block.line, mark=STEP_HEADINGS),
                ]
            level = block.level
            joined[-1].children.append(Block("item", block.line, mark="-", children=[block]))
        elif level and block.kind not in ("tag", "tag_end") and (block.kind != "heading" or block.level > level):
            joined[-1].children[-1].children.append(block)
        else:
            level = 0
            joined.append(block)
    return joined
