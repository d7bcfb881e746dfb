"""Code fences in Markdown files and in models' replies."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Models also open a fence at the end of a sentence, and close it at the end of the last statement.
_OPENING = re.compile(
    r"^(?P<margin>[^\S\n]*+(?:>[^\S\n]*+)*+)(?P<fence>`{3,}+|~{3,}+)(?P<language>[^`\n]*+)$"
    r"|(?<!`)(?P<late_fence>```)(?P<late_language>\w++)[^\S\n]*+$",
    re.MULTILINE,
)


class Block(NamedTuple):
    text: str
    line: int  # of its first line, in the whole text
    language: str
    closed: bool


def fenced_blocks(text: str) -> Iterator[Block]:
    position, line = 0, 1
    while opening := _OPENING.search(text, position):
        fence = opening["fence"] or opening["late_fence"]
        language = opening["language"] or opening["late_language"] or ""
        start = opening.end() + 1
        line += text.count("\n", position, start)
        end = _closing(text, start, fence)
        body = text[start : end.start() if end else len(text)]
        if margin := opening["margin"]:
            lines = body.split("\n")
            body = "\n".join(x.removeprefix(margin) if x != margin.rstrip() else "" for x in lines)
        yield Block(body.rstrip(), line, language.strip(" {}").lower(), closed=bool(end))
        if not end:
            return
        position = end.end()
        line += text.count("\n", start, position)


_CLOSING = {
    "`": re.compile(r"(?<!`)(`{3,}+)[^\S\n]*+$", re.MULTILINE),
    "~": re.compile(r"^(?:[^\S\n]|>)*+(~{3,}+)[^\S\n]*+$", re.MULTILINE),
}


def _closing(text: str, start: int, fence: str) -> re.Match[str] | None:
    candidates = _CLOSING[fence[0]].finditer(text, start)
    return next((match for match in candidates if len(match[1]) >= len(fence)), None)
