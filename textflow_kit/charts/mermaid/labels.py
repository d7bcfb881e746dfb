"""The text that a reader sees in a label, which mermaid.js shows as HTML."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from textflow_kit.charts.markup import break_lines, html_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_MARKDOWN = 10_000  # characters in one label

# While the chart is scanned, noncharacters stand in for the `#` and `;` of an entity like `#quot;`.
NAMED, NUMBERED, ENTITY_END = "\ufdd0", "\ufdd1", "\ufdd2"
_ENTITY = re.compile(r"#(\w++);", re.ASCII)
_AS_WRITTEN = str.maketrans({NAMED: "#", NUMBERED: "#", ENTITY_END: ";"})
_AS_HTML = str.maketrans({NAMED: "&", NUMBERED: "&#", ENTITY_END: ";"})

_MARKUP = re.compile(rf"[<&\\\n:{ENTITY_END}]")
_FORMULA = re.compile(r"\$\$.*?\$\$")
_ICON = re.compile(r"fa[bklrs]?:fa-[\w-]+", re.ASCII)
_MARKS = re.compile(r"[*_\\\n]")
_NOT_STYLED = re.compile(r"~~[^~\n]++~~|\[[^\[\]\n]*+\]\([^()\s]*+\)|https?://[^\s<]*[^\s<*_.,]")
_INERT = {ord(mark): f"&#{ord(mark)};" for mark in "\\*_`:"}


def hide_entities(text: str) -> str:
    return _ENTITY.sub(lambda m: f"{NUMBERED if m[1].isdigit() else NAMED}{m[1]}{ENTITY_END}", text)


def as_written(text: str) -> str:
    """Undoes `hide_entities`."""
    return text.translate(_AS_WRITTEN)


def visible_text(label: str, markdown: bool = False) -> str:
    """Without tags, icons and emphasis marks; with entities decoded and line breaks as newlines."""
    if not markdown and not _MARKUP.search(label):
        return " ".join(label.split())
    label = _FORMULA.sub(_as_typed, label).replace("\0", "")
    page = _markdown_to_html(label) if markdown else break_lines(label, r"(?-i:\\n)|\n")
    return html_text(_ICON.sub("<i></i>", page.translate(_AS_HTML)))


def _as_typed(match: re.Match[str]) -> str:
    """HTML that shows a piece of text, with no mark left in it that could be taken for markup."""
    return match[0].translate(_INERT)


def _markdown_to_html(text: str) -> str:
    """mermaid.js shows bold and italic, and all other Markdown as it was typed."""
    if not _MARKS.search(text):
        return text
    text = _NOT_STYLED.sub(_as_typed, text)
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
