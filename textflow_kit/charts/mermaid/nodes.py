"""Nodes: an id, then perhaps a label in brackets, a `:::class` and an `@{ ... }`."""

import re
from difflib import get_close_matches

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.metadata import read_metadata
from textflow_kit.charts.mermaid.scanner import Scanner
from textflow_kit.charts.shapes import BRACKETS, SHORT_NAMES

_CLASS_BEFORE_BRACKET = re.compile(r":::[\w-]++(?=[\[({])")
_SPACE_BEFORE_BRACKET = re.compile(rf"{syntax.SPACE}++(?=[\[({{])")


def read_group(scanner: Scanner) -> list[str]:
    """The ids in `A & B & C`."""
    ids = [_read_node(scanner)]
    while True:
        id, settings = ids[-1], _read_settings(scanner, ids[-1]) if scanner.sees("@{") else {}
        if ampersand := scanner.take(syntax.AMPERSAND):
            if not (ampersand[1] and ampersand[2]):
                scanner.repair("Put a space on each side of '&'.", ampersand.end(1))
            ids.append(_read_node(scanner))
        if settings:
            _apply_settings(scanner, id, settings)  # after the next node, as in mermaid.js
        if not ampersand:
            return ids


def _read_node(scanner: Scanner) -> str:
    scanner.check_traps()
    id = _read_id(scanner)
    if scanner.take(_CLASS_BEFORE_BRACKET):
        scanner.repair("Put the class after the label, as in A[text]:::name.")
    if scanner.take(_SPACE_BEFORE_BRACKET):
        scanner.repair("Take out the space between the id and its bracket.", scanner.position - 1)
    if not syntax.OPENER.match(scanner.text, scanner.position):
        scanner.chart.add_node(id)
    elif len(id) > 1 and id[-1] == "-" and scanner.sees(">") and not _is_odd_shape(scanner):
        id, scanner.position = id[:-1], scanner.position - 1  # A->B
        scanner.chart.add_node(id)
    else:
        scanner.chart.add_node(id, *_read_label(scanner))
    if scanner.sees(":::"):
        scanner.position += 3
        _read_id(scanner)
    return id


def _read_id(scanner: Scanner) -> str:
    start = scanner.position
    match = syntax.ANY_ID.match(scanner.text, start)
    id = match[0] if match else ""
    if "%%" in id and not scanner.strict and not scanner.sees("%%\n"):
        id = id.partition("%%")[0]
    if not id:
        raise scanner.error(_missing_node(scanner))
    accepted = syntax.ID.match(scanner.text, start)
    if "@" in id:
        scanner.repair(f"Rename {id[:40]!r}: an id cannot have '@' in it.")
    elif not accepted or len(accepted[0]) < len(id):
        scanner.repair(f"Rename {id[:40]!r}: a Mermaid keyword cannot be an id, or start one.")
    elif not has_only_letters(id):
        scanner.repair(f"Rename {id[:40]!r}: use letters and digits, and put the rest in a label.")
    scanner.position += len(id)
    return id


def has_only_letters(word: str) -> bool:
    """Whether all that is not ASCII in a word is a letter to mermaid.js."""
    return word.isascii() or all(
        char.isascii() or char.isspace() or (char.isalpha() and char <= "\uffff") for char in word
    )


def _read_label(scanner: Scanner) -> tuple[str, str]:
    """The label and the shape, from the opening bracket at the scanner's position."""
    text = scanner.text
    opening = syntax.OPENER.match(text, scanner.position)
    assert opening
    opener, start = opening[0], opening.end()
    if opener == "[" and (setting := syntax.PROPERTY.match(text, start)):
        start = setting.end()
    match = syntax.LABELS[opener].match(text, start)
    if not match or is_misread(scanner, match):
        return repairs.bracketed_label(scanner)
    closer = match["closer"]
    if (opener, closer) not in BRACKETS:  # mermaid.js lets a few other signs stand for these
        closer = "-)" if opener == "(-" else "\\]"
    label = scanner.label(match)
    scanner.position = match.end()
    return label, BRACKETS[opener, closer]


def is_misread(scanner: Scanner, label: re.Match[str]) -> bool:
    r"""mermaid.js accepts "Press \"OK\"", and shows backslashes in place of the quotes."""
    escaped = (label["string"] or "").endswith('\\"') and label["rest"].endswith('\\""')
    return escaped and not scanner.strict and "\n" not in label[0]


def _is_odd_shape(scanner: Scanner) -> bool:
    start = scanner.position + 1  # looking any further for a `]` would make `A->B` quadratic
    return bool(syntax.LABELS[">"].match(scanner.text, start, start + 500))


def _missing_node(scanner: Scanner) -> str:
    if scanner.at_end():
        return "The chart stops in mid-statement. Add the node that the link leads to."
    if scanner.sees('"', "“", "[", "(", "{"):
        return 'A label needs an id before it, as in A["text"].'
    return "Expected a node's id here, as in A --> B."


def _read_settings(scanner: Scanner, id: str) -> dict[str, str]:
    match = syntax.METADATA.match(scanner.text, scanner.position)
    if not match:
        raise scanner.error("Close this with '}', and close each quote in it.")
    if "^" in "".join(match[1].split('"')[::2]):
        scanner.repair("Put a value that has '^' in it in double quotes.")
    chart = scanner.chart
    is_node = not chart.is_edge(id) and id not in chart.subgraph_ids
    try:
        data = _settings(match[1], is_node)
    except ValueError as problem:
        advice = f'Write this as @{{ shape: rect, label: "text" }}: {problem}.'
        try:
            data = _settings(match[1], is_node, one_line=True)
        except ValueError:
            raise scanner.error(advice) from None
        scanner.repair("Separate these settings by commas or by line breaks, not by both.")
    scanner.position = scanner.metadata_end = match.end()
    return data if is_node else {}


def _apply_settings(scanner: Scanner, id: str, data: dict[str, str]) -> None:
    markdown = data.get("labelType") not in ("text", "string")
    label = scanner.shown(data["label"], markdown) if "label" in data else None
    scanner.chart.add_node(id, label, SHORT_NAMES.get(data.get("shape", "")))
    for key, kind in [("icon", "icon"), ("img", "image")]:
        if key in data:
            scanner.chart.add_picture(id, kind, has_label=label is not None)


def _settings(body: str, is_node: bool, one_line: bool = False) -> dict[str, str]:
    data = read_metadata(body, one_line)
    if is_node and (shape := data.get("shape", "rect")[:40]) not in SHORT_NAMES:
        near = get_close_matches(shape.lower(), SHORT_NAMES, n=1)
        raise ValueError(f"there is no shape {shape!r}" + (f"; try {near[0]!r}" if near else ""))
    return data
