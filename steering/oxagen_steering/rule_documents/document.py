from typing import NamedTuple

from markdown_it import MarkdownIt

from oxagen_steering import frontmatter


class Statement(NamedTuple):
    text: str
    line: int
    heading: str | None
    title: str


class RuleDocument(NamedTuple):
    statements: tuple[Statement, ...]
    applies_to: tuple[str, ...]
    description: str | None
    always: bool | None
    left_out: dict[str, int]


def parse_document(text: str, name: str) -> RuleDocument:
    document = frontmatter.split(text)
    tokens = MarkdownIt("commonmark").parse(document.body)
    statements = tuple(
        Statement(inline.content, inline.map[0] + document.body_line, None, inline.content[:60])
        for opening, inline in zip(tokens, tokens[1:], strict=False)
        if opening.type == "paragraph_open" and inline.map
    )
    return RuleDocument(statements, (), None, None, {})
