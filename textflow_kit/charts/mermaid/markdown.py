"""Markdown strings. mermaid.js shows bold and italic, and all other Markdown as it was typed."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_MARKDOWN = 10_000  # characters in one label
_MARKS = re.compile(r"[*_\\\n]")
_NOT_STYLED = re.compile(r"~~[^~\n]++~~|\[[^\[\]\n]*+\]\([^()\s]*+\)|https?://[^\s<]*[^\s<*_.,]")
_INERT = {ord(mark): f"&#{ord(mark)};" for mark in "\\*_`:"}


def as_typed(match: re.Match[str]) -> str:
    """HTML that shows a piece of text, with no mark left in it that could be taken for markup."""
    return match[0].translate(_INERT)


def markdown_to_html(text: str) -> str:
    if not _MARKS.search(text):
        return text
    text = _NOT_STYLED.sub(as_typed, text)
    lines, tokens = text.split("\n"), _parser().parse(text)
    page = []
    for index, token in enumerate(tokens):
        if token.level == 0 and token.type == "paragraph_open":
            page.append(f"<p>{''.join(map(_inline, tokens[index + 1].children or ()))}</p>")
        elif token.level == 0 and token.map:
            page.append("\n".join(lines[slice(*token.map)]) + "\n")
    return "".join(page)


def _inline(token: Token) -> str:
    if token.type == "code_inline":
        return token.markup + token.content + token.markup
    return {"softbreak": "<br>", "hardbreak": " "}.get(token.type, token.content)


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable(["entity", "link", "image", "autolink", "reference"])
