"""`parse` and `load`: find the charts in a text, recognise their notation, and call its reader."""

import html
import os
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path, PurePath
from typing import NamedTuple

from textflow_kit.charts import documents, drawio, foreign
from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.documents import Block
from textflow_kit.errors import ParseError, TextflowError
from textflow_kit.files import decode

MAX_CHARACTERS = 20_000_000
MAX_BYTES = 2 * MAX_CHARACTERS


class Notation(NamedTuple):
    module: str  # has `read_MODULE(text, strict)`, and is imported on first use
    names: tuple[str, ...]  # its file suffixes, and its names on a code fence
    opening: re.Pattern[str]  # how a chart in it starts, comments included


NOTATIONS = {
    "graphviz": Notation(
        "dot",
        ("dot", "gv"),
        re.compile(
            r"(?:\s++|//.*+|#.*+|/\*(?s:.*?)\*/)*+(?:strict\s++)?"
            r"""(?:di)?graph\b[^\S\n]*+(?:"[^"]*+"|[\w.]++)?(?:\s++|//.*+|/\*(?s:.*?)\*/)*+\{"""
            r"|\s*+(?:strict\s++)?digraph\b",
            re.IGNORECASE,
        ),
    ),
    "mermaid": Notation(
        "mermaid",
        ("mmd",),
        re.compile(
            r"\s*+(?>---(?s:.*?)\n[^\S\n]*+---)?(?:\s++|%%\{(?s:.*?)(?:\}%%|\Z)|%%.*+)*+"
            r"(?!(?-i:Graph|Flowchart|FLOWCHART)[^\S\n]*+\n)"  # a document's title
            r"(?:graph|flowchart(?:-elk)?)"
            r"(?:[^\S\n]*+(?:[\n;<>^]|%%|\Z)|[^\S\n]++(?:T[BD]|B[TR]|LR|RL|v)\b)",
            re.IGNORECASE,
        ),
    ),
    "plantuml": Notation(
        "plantuml",
        ("puml", "pu", "iuml", "uml"),
        re.compile(r"(?:\s++|'.*+)*+@start[a-z]+", re.IGNORECASE),
    ),
}
_BY_NAME = {name: key for key, notation in NOTATIONS.items() for name in (key, *notation.names)}
_BY_NAME["digraph"] = _BY_NAME["graph"] = "graphviz"  # Sphinx's directives
_DOCUMENTS = {"md", "markdown", "mdx", "qmd", "rmd", "myst", "rst", "rest", "adoc", "asciidoc"}
_DOCUMENTS |= {"html", "htm", "ipynb"}
_FILE_NAME = re.compile(rf".{{1,300}}\.(?:{'|'.join([*_BY_NAME, *_DOCUMENTS])})")
_MERMAID_HEADER = re.compile(r"^[^\S\n]*+(?:graph|flowchart) ++[A-Z]{2}\b", re.MULTILINE)
# Quarto's, AsciiDoc's, MkDocs's, and Sphinx's or MyST's ways to take a block from a file.
_INCLUDE = re.compile(
    r"""(?:\| ?file: *+|include::|--8<-- ++"|(?:mermaid|graphviz|uml)(?:::|\}) ++)"""
    r"""([^\s"\[]{1,300}\.\w++)"""
)
_LABELS = re.compile(r'"[^"]*+"|\[[^][\n]*+\]|%%.*+')
_ESCAPED_HEADER = re.compile(r"(?:(?:graph|flowchart) ++\w\w;?|digraph[\w ]*+\{|@startuml)\\[rn]")
_ESCAPES = {"n": "\n", "r": "", "t": "\t", '"': '"', "\\": "\\"}


class Found(NamedTuple):
    """One of the charts in a text."""

    title: str
    read: Callable[[bool], Chart]  # given `strict`


def parse(
    text: str, notation: str | None = None, *, strict: bool = False, pick: int | None = None
) -> Chart:
    """Read a flowchart in Mermaid, DOT or PlantUML, bare or in a document, or draw.io's XML.

    >>> parse("graph TD; A-->B; A-->C;")
    <Chart: 3 nodes, 2 edges>

    The notation is recognised unless it is given. A slip with only one reading is repaired and
    listed in `chart.warnings`; any other, and with `strict` every one, raises `ParseError`.
    `pick` chooses among several charts or pages, counting from 1.
    """
    if not isinstance(text, str):
        kind = type(text).__name__
        raise TypeError(f"Expected a chart's text, not {kind}. For a file, use load.")
    return _choose(_find(text, notation), pick).read(strict)


def load(
    path: str | PathLike[str],
    notation: str | None = None,
    *,
    strict: bool = False,
    pick: int | None = None,
) -> Chart:
    """Read the flowchart in a file, as `parse` does. In a document, a fence is no slip."""
    return load_bytes(_bytes_of(path), str(path), notation, strict=strict, pick=pick)


def load_bytes(
    data: bytes,
    name: str = "The input",
    notation: str | None = None,
    *,
    strict: bool = False,
    pick: int | None = None,
) -> Chart:
    """What `load` makes of a file called `name` that holds `data`."""
    return _choose(_find(source_text(data, name), notation, name), pick).read(strict)


def list_charts(data: bytes, name: str = "The input") -> list[str]:
    """A line about each chart in a file. The first is `pick=1`."""
    return [found.title for found in _find(source_text(data, name), None, name)]


def source_text(data: bytes, name: str = "The input") -> str:
    """The text in a chart's file, which `parse` reads."""
    if len(data) > MAX_BYTES:
        raise ParseError(f"{name} is over the limit of {MAX_BYTES:,} bytes. Split the chart.")
    try:
        return drawio.text_in_png(data, MAX_CHARACTERS) or decode(data, name)
    except ParseError:
        raise
    except TextflowError as error:
        raise ParseError(foreign.refusal(data) or str(error)) from None


def embeds_chart(picture: object) -> bool:
    """Whether a picture, as bytes or as a path, is a PNG with a draw.io diagram in it."""
    if isinstance(picture, str | PathLike):
        picture = _bytes_of(picture) if os.path.isfile(os.path.expanduser(picture)) else None  # noqa: PTH111, PTH113
    return isinstance(picture, bytes) and bool(drawio.text_in_png(picture, MAX_CHARACTERS))


def recognise(text: str) -> str | None:
    """The notation of the chart that `text` starts with, if it starts with one."""
    for name, notation in NOTATIONS.items():
        if notation.opening.match(text):
            return name
    return None


def _bytes_of(path: str | PathLike[str]) -> bytes:
    with Path(path).expanduser().open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _find(text: str, notation: str | None, name: str = "") -> list[Found]:
    """The charts in a text. Where there is none, a reader is left to say what is wrong."""
    if notation and notation.lower() not in _BY_NAME:
        raise ParseError(f"There is no notation {notation!r}. Use one of: {', '.join(NOTATIONS)}.")
    if len(text) > MAX_CHARACTERS:
        raise ParseError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Split it.")
    notation = notation and _BY_NAME[notation.lower()]
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise ParseError("There is no chart: the text is empty.")

    if drawio.OPENING.match(text):
        return _pages(text)
    starts_as, suffix = recognise(text), name and PurePath(name).suffix[1:].lower()
    is_plain = starts_as == "mermaid" and "```" not in text
    blocks = [] if is_plain else _chart_blocks(text, notation)
    if starts_as and len(blocks) == 1 and not blocks[0].opening:
        blocks = []  # the text is that one chart, comments and all
    if not (starts_as or blocks):
        _refuse_if_no_chart(text, suffix)
    found = []
    for block in blocks or [Block(text)]:
        slip = None
        if not block.closed:
            slip = "This fence is never closed: is the chart cut off?"
        elif blocks and suffix not in _DOCUMENTS and (block.opening or not starts_as):
            slip = "Leave out the code fence and any text around it."
            slip = slip if block.opening else "Leave out the text around the chart."
        language = notation or recognise(block.text) or _language(block) or _BY_NAME.get(suffix)
        title = f"line {block.line}: {' '.join(block.text[:200].split())[:60]!r}"
        found.append(Found(title, partial(_read, block, language or "mermaid", slip, text)))
    return found


def _pages(text: str) -> list[Found]:
    from textflow_kit.charts.drawio.reader import read_page  # shapely is slow to import

    pages = drawio.read_pages(text, MAX_CHARACTERS)
    return [Found(page.title, partial(read_page, page.model)) for page in pages]


def _chart_blocks(text: str, notation: str | None) -> list[Block]:
    """The flowcharts or, failing those, a block whose reader can say what is wrong."""
    wanted = [notation] if notation else NOTATIONS
    charts: list[Block] = []
    others: list[Block] = []
    for block in documents.blocks(text):
        starts_as, language = recognise(block.text), _language(block)
        if starts_as in wanted:
            charts.append(block)
        elif not starts_as and language in wanted:
            # Sphinx and AsciiDoc let PlantUML go without its first line.
            is_chart = language == "plantuml" or _MERMAID_HEADER.search(block.text)
            (charts if is_chart or _included_file(block) else others).append(block)
    return charts or others[:1]


def _language(block: Block) -> str | None:
    words = re.findall("[a-z]+", block.opening.lower())
    return next((_BY_NAME[word] for word in words if word in _BY_NAME), None)


def _included_file(block: Block) -> str | None:
    is_short = block.opening and block.text.count("\n") < 10 and not recognise(block.text)
    named = is_short and _INCLUDE.search(f"{block.opening}\n{block.text}")
    return named[1] if named else None


def _refuse_if_no_chart(text: str, suffix: str) -> None:
    if _FILE_NAME.fullmatch(text):
        raise ParseError(f"{text!r} looks like a file's name, not a chart. Read a file with load.")
    if _MERMAID_HEADER.search(text):
        return
    if reason := foreign.refusal(text):
        raise ParseError(reason)
    if suffix in _DOCUMENTS:
        raise ParseError("This document has no chart in Mermaid, DOT or PlantUML.")


def _choose(found: list[Found], pick: int | None) -> Found:
    if pick is None and len(found) == 1:
        return found[0]
    if pick is not None and 1 <= pick <= len(found):
        return found[pick - 1]
    listing = "".join(f"\n  {number}. {each.title}" for number, each in enumerate(found[:50], 1))
    count = "is one chart" if len(found) == 1 else f"are {len(found)} charts"
    raise ParseError(f"There {count}. Choose by number, with pick=N or --pick N:{listing}")


def _read(block: Block, notation: str, slip: str | None, document: str, strict: bool) -> Chart:
    """Read a block, and count its lines from the top of the document."""
    if file := _included_file(block):
        raise ParseError(f"The chart is not here, but in {file!r}. Load that file.", block.line)
    text, escaping = _unescaped(block.text)
    repairs = [Repair(max(block.line - 1, 1), message) for message in (slip, escaping) if message]
    notation = (escaping and recognise(text)) or notation
    if repairs and strict:
        raise ParseError(repairs[0].message, repairs[0].line, document)
    module = import_module(f"{__package__}.{NOTATIONS[notation].module}")
    try:
        chart: Chart = getattr(module, f"read_{NOTATIONS[notation].module}")(text, strict)
    except ParseError as error:
        error.line += block.line - 1
        raise
    shifted = [Repair(line + block.line - 1, message) for line, message in chart.warnings]
    chart.warnings = repairs + shifted
    return chart


def _unescaped(text: str) -> tuple[str, str | None]:
    """A chart that was copied from a page's source or from a string, and what to say of that."""
    if "&gt;" in text and ">" not in text and re.search("[-=]&gt;", _LABELS.sub("", text)):
        return html.unescape(text), "This text is escaped for HTML. Write > for &gt;, and so on."
    if _ESCAPED_HEADER.match(text):
        lines = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)
        return lines, "This text is escaped as a string. Write real line breaks for \\n."
    return text, None
