"""Cuts a section into passages that need nothing but their headings and lead-ins."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from oxagen_steering.rule_documents import lists, phrases, topics
from oxagen_steering.rule_documents.blocks import Block, render
from oxagen_steering.rule_documents.lines import is_bold
from oxagen_steering.rule_documents.outline import introduces_example

_POINTS_AHEAD = re.compile(r"\b(?:following|as follows|below|these)\b|以下|如下")
_NAME = re.compile(r"`([^`\n]{4,80})`")


class Passage(NamedTuple):
    blocks: list[Block]
    lead_ins: tuple[str, ...] = ()
    # Cut from a list, table or code block that no sentence explains.
    bare: bool = False


def passages(blocks: list[Block], heading: str) -> Iterator[Passage]:
    for run in _runs(_with_lists_mended(blocks)):
        yield from _cut(run, heading, ())


def _with_lists_mended(blocks: list[Block]) -> list[Block]:
    """Markdown ends a list at another bullet sign or an unindented example. The author did not."""
    mended: list[Block] = []
    for block, following in pairwise([*blocks, Block("rule", 0)]):
        last = mended[-1] if mended and mended[-1].kind == "list" else None
        if last and block.kind == "list" and block.numbered == last.numbered and not (last.mark or block.mark):
            last.children += block.children
        elif last and _belongs_to_item(last, block, following):
            last.children[-1].children.append(block)
        else:
            mended.append(block)
    return mended


def _belongs_to_item(above: Block, block: Block, following: Block) -> bool:
    if block.kind != "paragraph":
        return block.kind == "code" or (block.kind == "list" and above.numbered and not block.mark)
    if above.numbered and following.numbered and following.children[0].mark[:-1] != "1":
        return True
    return introduces_example(block.text, following) or (
        phrases.leans(block.text) and not phrases.qualifies_all(block.text) and following.kind != "list"
    )


def _runs(blocks: list[Block]) -> Iterator[list[Block]]:
    run: list[Block] = []
    for block, following in pairwise([*blocks, Block("rule", 0)]):
        if run and (block.kind == "rule" or not _continues(run, block, following)):
            yield run
            run = []
        if block.kind != "rule":
            run.append(block)
    if run:
        yield run


def _continues(run: list[Block], block: Block, following: Block) -> bool:
    last = run[-1]
    if block.kind == "code":
        return True
    if block.kind != "paragraph":
        return last.kind == "paragraph" and (len(run) == 1 or bool(_lead_in(last.text)))
    if phrases.leans(block.text) or introduces_example(block.text, following):
        return True
    if following.kind == "code" and {run[0].words[:1], block.text[:1]} == {"✅", "❌"}:
        return len(run) == 2
    if last.kind == "paragraph":
        return phrases.announces(last.text) or (block.text[:1].islower() and last.text[-1].isalnum())
    return last.kind == "code" and _explains(last, block, following)


def _explains(code: Block, paragraph: Block, following: Block) -> bool:
    """Whether the paragraph after a code block is still about it."""
    if paragraph.text.startswith("**") or phrases.announces(paragraph.text) or following.kind in ("code", "list"):
        return False
    names = _NAME.findall(paragraph.text[:200])
    is_afterword = (
        following.kind == "rule" and phrases.length(paragraph.text) <= 15 and not phrases.binds(paragraph.text)
    )
    return is_afterword or paragraph.text[:1].islower() or bool(names and names[0] in code.text)


def _lead_in(text: str) -> str:
    """The paragraph's last sentence, if it announces what follows."""
    sentence = text[phrases.sentence_starts(text)[-1] :]
    unfinished = not phrases.ends_in(sentence, ".!?。") and phrases.length(sentence) <= 8
    points_ahead = _POINTS_AHEAD.search(phrases.plain(sentence))
    return sentence if phrases.announces(sentence) or unfinished or points_ahead else ""


def _prohibition(text: str, block: Block) -> str:
    """The paragraph's last sentence, if it rules out the bare things listed after it."""
    sentence = text[phrases.sentence_starts(text)[-1] :]
    is_bare = not any(phrases.instructs(item.words) for item in block.children)
    return sentence if is_bare and phrases.forbids(sentence) else ""


def _cut(run: list[Block], heading: str, lead_ins: tuple[str, ...]) -> Iterator[Passage]:
    *before, last = run
    intro = before[0] if len(before) == 1 and before[0].kind == "paragraph" else None
    lead_in = (_lead_in(intro.text) or _prohibition(intro.text, last)) if intro else ""
    if last.kind not in ("list", "table") or (before and not intro) or not _divides(last, lead_in, heading):
        yield Passage(run, lead_ins, bare=run[0].kind != "paragraph")
        return
    if intro and (own := intro.text[: len(intro.text) - len(lead_in)].rstrip()):
        yield Passage([Block("paragraph", intro.line, own)], lead_ins)
    if label := topics.label(" ".join(render([Block("paragraph", 0, lead_in)]).split())):
        lead_ins = (*lead_ins, label)
    if last.kind == "table":
        yield from (Passage([row], lead_ins) for row in lists.table_rows(last))
    else:
        yield from _items(last, heading, lead_ins)


def _divides(block: Block, lead_in: str, heading: str) -> bool:
    needs_its_paragraph = phrases.leans(lead_in) and topics.is_telling(lead_in)
    is_rule_with_reasons = is_bold(lead_in) and not phrases.announces(lead_in) and phrases.instructs(lead_in)
    if len(lead_in) > topics.LONGEST_LABEL or needs_its_paragraph or is_rule_with_reasons:
        return False
    return lists.is_divisible(block, lead_in, heading)


def _items(block: Block, heading: str, lead_ins: tuple[str, ...]) -> Iterator[Passage]:
    for first, *rest in lists.item_groups(block):
        if rest:
            for item in rest:
                item.mark = "-"
            yield Passage([*first.children, Block("list", rest[0].line, children=rest)], lead_ins)
        elif lists.is_labelled_list(first):
            yield from _cut(first.children, heading, lead_ins)
        else:
            yield Passage(first.children, lead_ins)
