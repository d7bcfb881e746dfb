"""`parse` and `load`: find the chart in a text, recognise its notation, and call its reader."""

import re
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.errors import ParseError
from textflow_kit.charts.fences import Block, fenced_blocks
from textflow_kit.files import read_text

__all__ = ["NOTATIONS", "ParseError", "load", "parse"]

MAX_CHARACTERS = 20_000_000
MAX_BYTES = 2 * MAX_CHARACTERS


class Notation(NamedTuple):
    reader: str  # "module:function" in this package, of (text, strict); imported on first use
    names: tuple[str, ...]  # its file suffixes, and its names on a code fence
    opening: re.Pattern[str]  # how a chart in it starts, comments included


NOTATIONS = {
    "graphviz": Notation(
        "dot:read_dot",
        ("dot", "gv"),
        re.compile(
            r"(?:\s++|//.*+|#.*+|/\*(?s:.*?)\*/)*+(?:strict\s++)?"
            r"""(?:di)?graph\b[^\S\n]*+(?:"[^"]*+"|[\w.]++)?(?:\s++|//.*+|/\*(?s:.*?)\*/)*+\{"""
            r"|\s*+(?:strict\s++)?digraph\b",
            re.IGNORECASE,
        ),
    ),
    "mermaid": Notation(
        "mermaid:read_mermaid",
        ("mmd",),
        re.compile(
            r"\s*+(?>---(?s:.*?)\n[^\S\n]*+---)?(?:\s++|%%\{(?s:.*?)(?:\}%%|\Z)|%%.*+)*+"
            r"(?:graph|flowchart(?:-elk)?)"
            r"(?:[^\S\n]*+(?:[\n;<>^]|%%|\Z)|[^\S\n]++(?:T[BD]|B[TR]|LR|RL|v)\b)",
            re.IGNORECASE,
        ),
    ),
    "plantuml": Notation(
        "plantuml:read_plantuml",
        ("puml", "pu", "iuml", "uml"),
        re.compile(r"(?:\s++|'.*+)*+@start[a-z]+", re.IGNORECASE),
    ),
}
_BY_NAME = {name: key for key, notation in NOTATIONS.items() for name in (key, *notation.names)}
_MARKDOWN = {"md", "markdown", "mdx", "qmd", "rmd"}
_FILE_NAME = re.compile(rf".{{1,300}}\.(?:{'|'.join([*_BY_NAME, *_MARKDOWN])})")


def parse(
    text: str, notation: str | None = None, *, strict: bool = False, pick: int | None = None
) -> Chart:
    """Read a flowchart in Mermaid, Graphviz DOT or PlantUML.

    >>> parse("graph TD; A-->B; A-->C;")
    <Chart: 3 nodes, 2 edges>

    The notation is recognised unless it is given. A slip with only one reading is repaired and
    listed in `chart.warnings`; any other, and with `strict` every one, raises `ParseError`.
    `pick` chooses among several fenced charts, counting from 1.
    """
    return _read(text, notation, strict, pick, suffix="")


def load(
    path: str | PathLike[str],
    notation: str | None = None,
    *,
    strict: bool = False,
    pick: int | None = None,
) -> Chart:
    """Read the flowchart in a file, as `parse` does. In a Markdown file, a fence is no slip."""
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_BYTES:
        raise ParseError(f"{file} is over the limit of {MAX_BYTES:,} bytes. Split the chart.")
    return _read(read_text(file), notation, strict, pick, file.suffix[1:].lower())


def recognise(text: str) -> str | None:
    """The notation of the chart that `text` starts with, if it starts with one."""
    for name, notation in NOTATIONS.items():
        if notation.opening.match(text):
            return name
    return None


def _read(text: str, notation: str | None, strict: bool, pick: int | None, suffix: str) -> Chart:
    if not isinstance(text, str):
        raise TypeError(
            f"Expected a chart's text, not {type(text).__name__}. For a file, use load."
        )
    if notation and notation.lower() not in _BY_NAME:
        raise ParseError(f"There is no notation {notation!r}. Use one of: {', '.join(NOTATIONS)}.")
    if len(text) > MAX_CHARACTERS:
        raise ParseError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Split it.")
    notation = notation and _BY_NAME[notation.lower()]
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise ParseError("There is no chart: the text is empty.")

    found = recognise(text)
    if not found and _FILE_NAME.fullmatch(text):
        raise ParseError(f"{text!r} looks like a file's name, not a chart. Read a file with load.")
    blocks = _charts_in(text, notation) if "```" in text or not found else []
    block = _choose(blocks or [Block(text, 1, suffix, closed=True)], pick)
    repairs = []
    if blocks:
        found = recognise(block.text)
        if not block.closed:
            repairs = [Repair(block.line - 1, "This fence is never closed: is the chart cut off?")]
        elif suffix not in _MARKDOWN:
            repairs = [Repair(block.line - 1, "Leave out the code fence and any text around it.")]
    if repairs and strict:
        raise ParseError(repairs[0].message, repairs[0].line, text)

    chart = _call_reader(
        notation or found or _BY_NAME.get(block.language, "mermaid"), block, strict
    )
    chart.warnings[:0] = repairs
    return chart


def _charts_in(text: str, notation: str | None) -> list[Block]:
    """The fenced flowcharts or, failing those, a block whose reader can say what is wrong."""
    blocks = list(fenced_blocks(text))
    wanted = [notation] if notation else NOTATIONS
    charts = [block for block in blocks if recognise(block.text) in wanted]
    return charts or [block for block in blocks if _BY_NAME.get(block.language) in wanted][:1]


def _choose(blocks: list[Block], pick: int | None) -> Block:
    if pick is None and len(blocks) == 1:
        return blocks[0]
    if pick is not None and 1 <= pick <= len(blocks):
        return blocks[pick - 1]
    listing = "".join(
        f"\n  {number}. line {block.line}: {' '.join(block.text[:200].split())[:60]!r}"
        for number, block in enumerate(blocks[:50], 1)
    )
    count = "is one chart" if len(blocks) == 1 else f"are {len(blocks)} charts"
    reason = f"There {count}. Choose by number, with pick=N or --pick N:{listing}"
    raise ParseError(reason, blocks[0].line)


def _call_reader(notation: str, block: Block, strict: bool) -> Chart:
    """Read a block, and count its lines from the top of the whole text."""
    module, function = NOTATIONS[notation].reader.split(":")
    reader = getattr(import_module(f"{__package__}.{module}"), function)
    try:
        chart: Chart = reader(block.text, strict)
    except ParseError as error:
        error.line += block.line - 1
        raise
    chart.warnings = [Repair(line + block.line - 1, message) for line, message in chart.warnings]
    return chart
