"""The text that a reader sees of a label: without its HTML, and without spare white space."""

import html
import re
from collections import Counter

_HUGE_NUMBER = re.compile(r"&#\d{100,}+;?")  # more digits than int() will take
# Elements that go with all that is in them: scripts and the like, and stray parts of SVG.
_UNSEEN = (
    "script|style|title|iframe|template|xmp|noembed|noframes|plaintext|circle|defs|desc|ellipse"
    "|filter|g|line|marker|mask|metadata|path|pattern|polygon|rect|stop|switch|symbol|text|view"
)
_TAG = re.compile(
    rf"""<(?P<unseen>{_UNSEEN})(?=[\s/>])
            .*?(?:</(?P=unseen)\s*+>|\Z)
      | <(?P<slash>/?)(?P<name>[a-z][^\s/>]*+)(?:=\s*+(?:"[^"]*+"?|'[^']*+'?)|[^>])*+(?P<end>>?)
      | <!--(?:-?>|.*?(?:-->|\Z))
      | <(?:[!?]|/(?!\Z))[^>]*+>?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_BLOCKS = {"p", "div", "li", "ul", "ol", "table", "hr", "pre", "center", "blockquote"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_TABLE_PARTS = {"tr": "\0", "td": " ", "th": " "}
_BLOCK_EDGE = re.compile(r"\n? ?\0[\0 ]*+")
_SPACES = re.compile(r"\s+")


def tidy_lines(*texts: str) -> str:
    """The texts one under another, with single spaces and no blank lines."""
    lines = (" ".join(line.split()) for text in texts for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def html_text(page: str) -> str:
    """Without tags, with entities decoded, and with a newline for each break and block."""
    flat = _flatten(_HUGE_NUMBER.sub("\ufffd", page))
    lines = _BLOCK_EDGE.sub("\n", re.sub("  +", " ", flat)).split("\n")
    return "\n".join(line.strip() for line in lines).strip()


def break_lines(page: str, newline: str = r"\n") -> str:
    """Turn each match of `newline` into `<br>`, except inside a tag."""
    breaks = re.compile(f"{_TAG.pattern} | (?P<newline>{newline})", _TAG.flags)
    return breaks.sub(lambda match: "<br>" if match["newline"] else match[0], page)


def _flatten(page: str) -> str:
    """The text of some HTML, with a newline for `<br>` and a NUL at each edge of a block."""
    pieces, position = [], 0
    depth: Counter[str] = Counter()
    for tag in _TAG.finditer(page):
        pieces.append(_SPACES.sub(" ", html.unescape(page[position : tag.start()])))
        position = tag.end()
        name = tag["name"].lower() if tag["end"] else ""
        if name == "br":
            pieces.append("\n")
        elif name in _TABLE_PARTS and depth["table"]:
            pieces.append(_TABLE_PARTS[name])
        elif name in _BLOCKS and (not tag["slash"] or depth[name] > 0 or name == "p"):
            depth[name] += -1 if tag["slash"] else 1
            pieces.append("\0")
    return "".join(pieces) + _SPACES.sub(" ", html.unescape(page[position:]))
