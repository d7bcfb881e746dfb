"""The blocks of code in a document or a model's reply.

Every markup sets a block off in the same way: something opens it, and something that depends on
the opening closes it. So one scan finds them all, and needs no file name.
"""

import html
import json
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from textflow_kit.errors import ParseError

DEEPEST = 5  # of directives that hold others, such as tabs and notes

_SPACE = r"[^\S\n]*+"
_DIAGRAM = r"(?:mermaid|graphviz|dot|plantuml|uml)\b"
_CHART = r"\s*+(?:%%|@startuml|(?:strict |di|(?=graph|flowchart))\w++[^<\n]*+\n)"  # roughly
_OPENING = re.compile(
    rf"""^(?P<margin>{_SPACE}(?:>{_SPACE})*+) (?:
          (?P<fence> `{{3,}}+ | ~{{3,}}+ | :{{3,}}+(?=[ {{.]*+{_DIAGRAM}) ) [^`\n]*+$
        | (?P<sphinx> \.\.\ ++(?:{_DIAGRAM}|(?:di)?graph|code(?:-block)?|sourcecode):: ) .*+
        | \[(?:source,?\ *+|source\]|"?(?={_DIAGRAM})).*+\n
          (?:\.\w.*+\n)? (?P<asciidoc> -{{4,}}+ | \.{{4,}}+ ) {_SPACE}$
        | (?P<shortcode> \{{(?:\{{[<%]|%){_SPACE}{_DIAGRAM} ) .*+
        | (?=(?P<uml> @startuml ))
        | (?=(?P<dot> (?:strict\ ++)?digraph\b[^{{\n]{{0,200}}+\n?{_SPACE}\{{ ))
        | (?<=\ \ )(?=(?P<indented> (?:graph|flowchart)\ ++[A-Z]{{2}}\b.*+\n(?P=margin) )) )
      | (?<!`)(?P<late_fence> ``` ) \w++{_SPACE}$  # models open one at the end of a sentence
      | (?P<string> \"\"\" | \'\'\' ) \\? (?={_CHART})
      | <(?<!`<)(?:pre\b[^<>]*+>\s*+<)? (?P<element> code | pre | div )\b
        (?: (?=[^<>]*?class=["']?(?:[\w-]++\ )*(?:lang\w*-)?{_DIAGRAM}["'\ >]) [^<>]*+>
          | [^<>]*+> (?={_CHART}) ) (?!\s*+<(?!span))
    """,
    re.MULTILINE | re.VERBOSE,
)
_OPTIONS = re.compile(r"(?:[^\S\n]*+(?::[\w-]++:(?: .*+(?<!;))?)?\n)*+")
_BLANK_LINES = re.compile(r"(?:[^\S\n]*+\n)*+")
_HIGHLIGHTING = re.compile(r"</?span\b[^<>]*+>")


class Block(NamedTuple):
    text: str
    line: int = 1  # of its first line, in the whole text or in its notebook cell
    opening: str = ""  # the fence or tag, which may name its language
    closed: bool = True


def blocks(text: str) -> Iterator[Block]:
    """In Markdown, MyST, reStructuredText, AsciiDoc, HTML or a notebook's cells."""
    is_notebook = re.match(r'\s*+\{\s*+"(?:cells|metadata|nbformat)"', text)
    for part in _cells(text) if is_notebook else [text]:
        yield from _scan(part, 1, DEEPEST)


def _cells(notebook: str) -> list[str]:
    try:
        return ["".join(cell["source"]) for cell in json.loads(notebook)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ParseError("This is not a whole notebook. Open and save it in Jupyter.") from None


def _scan(text: str, line: int, depth: int) -> Iterator[Block]:
    position = counted = 0
    never_closed = set()
    while opening := _OPENING.search(text, position):
        kind, position = opening.lastgroup or "", opening.end()
        if opening[kind] in never_closed or (kind == "fence" and _is_underline(opening)):
            continue
        is_fence, is_bare = kind.endswith("fence"), kind in ("uml", "dot", "indented")
        is_directive = kind == "sphinx" or (is_fence and "{" in opening[0])
        start = opening.start() if is_bare else opening.end() + is_fence
        end = _closing(text, opening)
        if kind in ("string", "element") and not end:  # it was only mentioned
            never_closed.add(opening[kind])
            continue
        position = end.end() if end else len(text)
        stop = end.start() if end and not is_bare else position
        if is_directive or not is_fence:
            skipped = (_OPTIONS if is_directive else _BLANK_LINES).match(text, start, stop)
            start = skipped.end() if skipped else start
        line, counted = line + text.count("\n", counted, start), start
        body = _unwrapped(text[start:stop], opening)
        closed = bool(end) or kind not in ("fence", "late_fence", "asciidoc", "shortcode")
        yield Block(body, line, "" if is_bare else opening[0].strip(), closed)
        if is_fence and is_directive and depth and not re.search(_DIAGRAM + "|code", opening[0]):
            yield from _scan(body, line, depth - 1)


def _is_underline(fence: re.Match[str]) -> bool:
    """Whether a row of tildes or backticks stands under a title, as in reStructuredText."""
    row, end = fence[0].strip(), max(fence.start() - 1, 0)
    title = fence.string[fence.string.rfind("\n", 0, end) + 1 : end].strip()
    return row == fence["fence"] and len(row) > 3 and 0 < len(title) <= len(row) and title != row


def _closing(text: str, opening: re.Match[str]) -> re.Match[str] | None:
    mark, indent = opening[opening.lastgroup or 0], len(opening["margin"] or "")
    match opening.lastgroup:
        case "fence" | "late_fence" if mark[0] == "`":  # models close one after the last statement
            pattern = rf"(?<!`)(?P<closes>`{{{len(mark)},}}+){_SPACE}$"
        case "fence":
            pattern = rf"^(?:[^\S\n]|>)*+(?P<closes>{mark[0]}{{{len(mark)},}}+){_SPACE}$"
        case "asciidoc":
            pattern = rf"^{_SPACE}(?P<closes>{re.escape(mark)}){_SPACE}$"
        case "sphinx":
            pattern = rf"(?P<closes>\n)(?=[^\S\n]{{0,{indent}}}\S)"
        case "indented":
            pattern = rf"(?P<closes>\n)(?=[^\S\n]{{0,{indent - 1}}}\S)"
        case "shortcode":
            pattern = rf"(?P<closes>\{{(?:\{{[<%]|%){_SPACE}(?:/|end))"
        case "uml":
            pattern = rf"(?P<closes>^{_SPACE}@enduml|\n(?={_SPACE}@startuml))"
        case "dot":
            pattern = r'"(?:[^"\\]++|\\.?)*+"?|//.*+|(?P<opens>\{)|(?P<closes>\})'
        case "element":
            pattern = rf"(?P<opens><{mark}\b)|(?P<closes></{mark}>)"
        case _:
            pattern = f"(?P<closes>{mark})"
    depth, start = 1, opening.end("dot") if opening["dot"] else opening.end()
    for found in re.compile(pattern, re.MULTILINE).finditer(text, start):
        depth += (found.lastgroup == "opens") - (found.lastgroup == "closes")
        if not depth:
            return found
    return None


def _unwrapped(body: str, opening: re.Match[str]) -> str:
    """A block's text without what the document has added to it."""
    if margin := opening["margin"]:
        lines = body.split("\n")
        body = "\n".join(x.removeprefix(margin) if x != margin.rstrip() else "" for x in lines)
    if opening["element"]:
        body = html.unescape(body if "<br" in body else _HIGHLIGHTING.sub("", body))
    if not (opening["fence"] or opening["late_fence"]):
        body = textwrap.dedent(body)
    if graph := re.match(r"\s*+\.\. ++((?:di)?graph)::", opening[0]):  # Sphinx adds the braces
        body = f"{graph[1]} {{ {body}\n}}"
    return body.rstrip()
