"""The text that a reader sees in a label, which mermaid.js shows as HTML."""

import html
import re
from collections import Counter

from textflow_kit.charts.mermaid.markdown import as_typed, markdown_to_html

# While the chart is scanned, noncharacters stand in for the `#` and `;` of an entity like `#quot;`.
NAMED, NUMBERED, ENTITY_END = "\ufdd0", "\ufdd1", "\ufdd2"
_ENTITY = re.compile(r"#(\w++);", re.ASCII)
_AS_WRITTEN = str.maketrans({NAMED: "#", NUMBERED: "#", ENTITY_END: ";"})
_AS_HTML = str.maketrans({NAMED: "&", NUMBERED: "&#", ENTITY_END: ";"})

_MARKUP = re.compile(rf"[<&\\\n:{ENTITY_END}]")
_FORMULA = re.compile(r"\$\$.*?\$\$")
_ICON = re.compile(r"fa[bklrs]?:fa-[\w-]+", re.ASCII)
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
_BREAK = re.compile(_TAG.pattern + r"| (?P<newline>(?-i:\\n)|\n)", _TAG.flags)
_BLOCKS = {"p", "div", "li", "ul", "ol", "table", "hr", "pre", "center", "blockquote"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_TABLE_PARTS = {"tr": "\0", "td": " ", "th": " "}
_BLOCK_EDGE = re.compile(r"\n? ?\0[\0 ]*+")
_SPACES = re.compile(r"\s+")


def hide_entities(text: str) -> str:
    return _ENTITY.sub(lambda m: f"{NUMBERED if m[1].isdigit() else NAMED}{m[1]}{ENTITY_END}", text)


def as_written(text: str) -> str:
    """Undoes `hide_entities`."""
    return text.translate(_AS_WRITTEN)


def visible_text(label: str, markdown: bool = False) -> str:
    """Without tags, icons and emphasis marks; with entities decoded and line breaks as newlines."""
    if not markdown and not _MARKUP.search(label):
        return " ".join(label.split())
    label = _FORMULA.sub(as_typed, label).replace("\0", "")
    page = markdown_to_html(label) if markdown else _break_lines(label)
    page = _HUGE_NUMBER.sub("\ufffd", _ICON.sub("<i></i>", page.translate(_AS_HTML)))
    lines = _BLOCK_EDGE.sub("\n", re.sub("  +", " ", _flatten(page))).split("\n")
    return "\n".join(line.strip() for line in lines).strip()


def _break_lines(label: str) -> str:
    """Turn newlines, real or spelled `\\n`, into `<br>`, except inside a tag."""
    return _BREAK.sub(lambda match: "<br>" if match["newline"] else match[0], label)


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
