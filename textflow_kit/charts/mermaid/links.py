"""Links: `-->`, `-->|text|`, `-- text -->` and their kin, with an optional `id@` before them."""

import re
from functools import lru_cache
from typing import NamedTuple

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.nodes import is_misread
from textflow_kit.charts.mermaid.scanner import Scanner

_HEADS = {">": "arrow_point", "<": "arrow_point", "x": "arrow_cross", "o": "arrow_circle"}
_KEYWORD = re.compile(syntax.KEYWORD)
_NEAR_ARROW = r"(?:[-–—]?[–—]>|->|=>|[→⟶➔➜])(?!>)"
_NEAR_LINK = re.compile(rf"{syntax.SPACE}*+(?P<arrow><->|{_NEAR_ARROW}){syntax.SPACE}*+")
_INLINE_TEXTS = {
    half: re.compile(rf"(?P<text>.*?)(?P<end>{end})\s*+")
    for half, end in {
        "--": rf"-{{2,20}}[-xo>]|(?<=\s){_NEAR_ARROW}",
        "==": r"={2,20}[=xo>]",
        "-.": r"-?\.{1,20}-[xo>]?",
    }.items()
}


class Link(NamedTuple):
    label: str
    arrow: str
    stroke: str
    id: str | None


def read_link(scanner: Scanner) -> Link | None:
    """The link at the scanner's position, if there is one."""
    id = _read_edge_id(scanner) if scanner.has_traps else None
    start = scanner.position
    if link := syntax.LINK.match(scanner.text, start):
        scanner.check_traps()
        scanner.position = link.end()
        if link["half"]:
            label, end = _read_inline_label(scanner, link["half"][-2:], link.start("half"))
            return Link(label, *link_kind(end, link["half"]), id)
        written = link["whole"]
    elif near := scanner.take(_NEAR_LINK):
        written = "<-->" if near["arrow"] == "<->" else "-->"
        scanner.repair(f"Write {written} for {near['arrow']}.", near.start("arrow"))
    else:
        return None
    return Link(_read_piped_label(scanner) if scanner.sees("|") else "", *link_kind(written), id)


@lru_cache(maxsize=256)
def link_kind(end: str, start: str = "") -> tuple[str, str]:
    """The arrow and stroke of a whole link, or of the two halves around a label."""
    arrow, line = _HEADS.get(end[-1], "arrow_open"), end
    if _HEADS.get(end[0]) == arrow:
        arrow, line = f"double_{arrow}", end[1:]
    stroke = "dotted" if "." in end else {"=": "thick", "~": "invisible"}.get(line[0], "normal")
    tail = _HEADS.get(start[:1])
    if (tail and tail != arrow) or (start.endswith("=") and stroke != "thick"):
        return "INVALID", "INVALID"  # mermaid.js's name for halves that do not match
    return f"double_{arrow}" if tail else arrow, stroke


def _read_edge_id(scanner: Scanner) -> str | None:
    text, before = scanner.text, scanner.position
    spaces = syntax.SPACES.match(text, before)
    start = spaces.end() if spaces else before
    end = scanner.edge_ids.end_around(start)
    if not end or not syntax.LINK.match(text, end):
        return None
    if start > before and syntax.LINK.match(text, before):
        return None
    scanner.position = start
    if start > before == scanner.metadata_end:
        scanner.repair("Declare the node on a line of its own: an edge's id cannot follow '@{ }'.")
    if _KEYWORD.match(text, start):
        scanner.repair("Rename this edge: a Mermaid keyword cannot be an id, or start one.")
    scanner.position = end
    return text[start:end].replace("@", "", 1)


def _read_piped_label(scanner: Scanner) -> str:
    scanner.check_traps()
    match = syntax.LABELS["|"].match(scanner.text, scanner.position + 1)
    if match and not is_misread(scanner, match):
        label, scanner.position = scanner.label(match), match.end()
    else:
        label = repairs.piped_label(scanner)
    if scanner.sees(">"):
        scanner.repair("Take out the '>' after the label.")
        scanner.position += 1
    gap = scanner.take(syntax.WHITE)
    if gap and (len(gap[0]) > 1 or gap[0] == "\n") and not scanner.at_end():
        if "\n" in gap[0]:
            raise scanner.error("Add the node that this link leads to, on its line.", gap.start())
        scanner.repair("Leave at most one space after a link's label.", gap.start())
    return label


def _read_inline_label(scanner: Scanner, half: str, opened: int) -> tuple[str, str]:
    """The text between the halves of a link, and the second half."""
    text, start = scanner.text, scanner.position
    match = syntax.LINK_TEXTS[half].match(text, start)
    end = match and syntax.LINK_ENDS[half].match(text, match.end())
    if match and end and not is_misread(scanner, match) and not _runs_on(scanner, match):
        label, scanner.position = scanner.label(match), end.end()
        return label, end[1]
    loose = _INLINE_TEXTS[half].match(text, start)
    if not loose or not repairs.is_one_label(loose["text"]) or repairs.ARROW.search(loose["text"]):
        whole = {"--": "-->", "==": "==>", "-.": "-.->"}[half]
        advice = f'Finish this link, as in A {whole} B or A {whole}|"text"| B.'
        raise scanner.error(advice, opened)
    if syntax.LINK_ENDS[half].fullmatch(loose["end"]):
        label, written = repairs.mended_label(scanner, loose["text"]), loose["end"]
    else:
        scanner.repair(f"Write --> for {loose['end']}.", loose.start("end"))
        label, written = scanner.shown(loose["text"].strip().strip('"'), markdown=False), "-->"
    scanner.position = loose.end()
    return label, written


def _runs_on(scanner: Scanner, label: re.Match[str]) -> bool:
    """After `A -- yes -> B`, mermaid.js takes all up to a later line's arrow for the label."""
    first_line, newline, _ = label["rest"].partition("\n")
    return bool(newline) and " -> " in first_line and not scanner.strict
