"""Labels and styles that mermaid.js rejects, read wherever only one reading is possible.

Such a label stays on one line, and its brackets pair up. So a missing quote or bracket is never
taken for part of a label that runs on into the next node.
"""

import re

from textflow_kit.charts.mermaid import syntax
from textflow_kit.charts.mermaid.labels import ENTITY_END
from textflow_kit.charts.mermaid.scanner import Scanner
from textflow_kit.charts.shapes import BRACKETS
from textflow_kit.errors import ParseError

ARROW = re.compile(r"-->|---|==>|\.->|~~~")

_CLOSERS = {"(": ")", "[": "]", "{": "}", ">": "]"}
_PAIRS = ["()", "[]", "{}"]
_OWN_KIND = {pair[1]: re.compile(f"[{re.escape(pair)}\n]") for pair in _PAIRS}
_PIPED = re.compile(r'\|(\s*+["“](?:[^\n"”]|["”](?! *+\|))*+["”] *+|[^|\n]*+)\|')
_QUOTED = re.compile(r'(?:\\?"|[“”„])(.*?)(?:\\?"|[“”])')
_INLINE_TEXTS = {
    half: re.compile(rf"(?P<text>.*?)(?P<end>{end})\s*+")
    for half, end in {
        "--": rf"-{{2,20}}[-xo>]|(?<=\s){syntax.NEAR_ARROW}",
        "==": r"={2,20}[=xo>]",
        "-.": r"-?\.{1,20}-[xo>]?",
    }.items()
}
_ANY_TITLE = re.compile(r'(?:"[^"\n]*+"|(?!%%)[^;\n])*+')
_CSS = r"(?:fill|stroke|color|font|background|border|opacity|padding|text|width|r[xy])[a-z-]*+"
_WRAPPED_STYLING = re.compile(
    rf"(?:style|classDef|linkStyle) ++(?P<node>[^\s;]++)[^\[;\n]*+;?"
    rf"(?:\n[\s,]*+{_CSS} *+:(?!:)[^\[;\n]++;?)++(?=\s*?\n)"
)
_EXAMPLES = {
    "style": "style A fill:#f9f,stroke:#333",
    "classDef": "classDef warm fill:#f9f,stroke:#333",
    "class": "class A,B warm",
    "linkStyle": "linkStyle 0,1 stroke:#333",
    "click": 'click A "https://example.com"',
}
_SUBJECT_AND_MORE = re.compile(
    rf'{syntax.SPACE}++(?P<node>[^\s;]++){syntax.SPACE}++(?P<more>(?:"[^"\n]*+"|[^";\n])++)[;\n]'
)


def bracketed_label(scanner: Scanner, only: str = "") -> tuple[str, str]:
    """The label and shape that start at the scanner's position, which is an opening bracket."""
    text, start = scanner.text, scanner.position
    end = _matching_bracket(text, start)
    for (opener, closer), shape in BRACKETS.items():
        inside = slice(start + len(opener), end - len(closer))
        fits = (
            inside.start <= inside.stop and scanner.sees(opener) and text.endswith(closer, 0, end)
        )
        if fits and only in ("", opener) and _is_one_label(text[inside], own=closer):
            label = _mended_label(scanner, text[inside])
            scanner.position = end
            return label, shape
    raise _unclosed(scanner)


def piped_label(scanner: Scanner) -> str:
    match = _PIPED.match(scanner.text, scanner.position)
    if not match or ARROW.search(match[1]) or not _is_one_label(match[1]):
        raise scanner.error('Close this label on its line, as in A -->|"text"| B.')
    label = _mended_label(scanner, match[1])
    scanner.position = match.end()
    return label


def inline_label(scanner: Scanner, link: re.Match[str]) -> tuple[str, str]:
    """The text after the first half of a link, and the second half."""
    half = link["half"][-2:]
    loose = _INLINE_TEXTS[half].match(scanner.text, scanner.position)
    if not loose or not _is_one_label(loose["text"]) or ARROW.search(loose["text"]):
        whole = {"--": "-->", "==": "==>", "-.": "-.->"}[half]
        advice = f'Finish this link, as in A {whole} B or A {whole}|"text"| B.'
        if link["half"].startswith("<"):
            advice = f"No link points left. Swap its nodes, as in B {whole} A, or write <{whole}."
        raise scanner.error(advice, link.start("half"))
    if syntax.LINK_ENDS[half].fullmatch(loose["end"]):
        label, written = _mended_label(scanner, loose["text"]), loose["end"]
    else:
        scanner.repair(f"Write --> for {loose['end']}.", loose.start("end"))
        label, written = scanner.shown(loose["text"].strip().strip('"'), markdown=False), "-->"
    scanner.position = loose.end()
    return label, written


def bare_title(scanner: Scanner) -> str:
    """All that follows `subgraph`, as a title."""
    match = scanner.peek(_ANY_TITLE)
    written = match[0].strip()
    if ARROW.search(written) or not _is_one_label(written) or "[" in written.split('"')[0]:
        raise scanner.error('Write this line as: subgraph id ["title"]', scanner.position + 1)
    if written:
        scanner.position += 1
        title = _mended_label(scanner, match[0][1:] if match[0][0] == " " else match[0])
    else:
        scanner.repair("Give the subgraph a title.")
        title = ""
    scanner.position = match.end()
    return title


def wrapped_styling(scanner: Scanner) -> re.Match[str] | None:
    """Step over a style that goes on in further lines, of which mermaid.js would make nodes."""
    match = _WRAPPED_STYLING.match(scanner.text, scanner.position)
    if not match or scanner.strict or ARROW.search(match[0]):
        return None
    scanner.repair("Write this statement on one line.")
    scanner.position = match.end()
    return match


def styling(scanner: Scanner, keyword: str) -> re.Match[str]:
    """Step over a malformed `style` or the like."""
    advice = f"Write this statement like: {_EXAMPLES[keyword]}"
    match = _SUBJECT_AND_MORE.match(scanner.text, scanner.position + len(keyword))
    if not match or not _is_only_styling(keyword, match):
        raise scanner.error(advice)
    scanner.repair(advice)
    scanner.position = match.end()
    return match


def _is_only_styling(keyword: str, match: re.Match[str]) -> bool:
    """Whether a malformed statement is whole, and has no node or link hidden in it."""
    more = match["more"]
    if keyword == "style" and not (syntax.ANY_ID.fullmatch(match["node"]) and ":" in more):
        return False
    unquoted = match["node"] + "".join(more.split('"')[::2])
    if ARROW.search(unquoted) or re.search(rf"->|[\[{{]|{ENTITY_END}\s*+\w++(?![\w:-])", unquoted):
        return False
    return unquoted.count("(") == unquoted.count(")") and not more.rstrip().endswith(",")


def _is_one_label(text: str, own: str = "") -> bool:
    """Whether `text` is a whole label, inside brackets that close with `own`."""
    text = text.strip()
    unpaired = [pair for pair in _PAIRS if not _pairs_up(text, pair)]
    odd_quotes = text.count('"') % 2
    if any(pair[1] in own for pair in unpaired) or (
        ARROW.search(text) and (unpaired or odd_quotes)
    ):
        return False
    if _QUOTED.fullmatch(text):
        return True
    if text.startswith(('/"', '\\"')) or (odd_quotes and text.startswith('"')):
        return False
    return not any(text[0] in pair or text[-1] in pair for pair in unpaired)


def _mended_label(scanner: Scanner, written: str) -> str:
    """Note what is wrong with a label, and return what it was meant to show."""
    text = written.strip()
    quoted = _QUOTED.fullmatch(text)
    if quoted and not _starts_with_quotation(quoted[1]):
        text = quoted[1]
    else:
        quoted = None
    markdown = bool(quoted) and len(text) > 1 and text[0] == text[-1] == "`"
    markdown = markdown and "`" not in text[1:-1]
    if not text:
        advice = "Give this empty label some text, or take it out."
    elif '"' in text:
        advice = 'Write a quote inside a label as #quot;, as in "Press #quot;OK#quot;".'
    elif not quoted:
        advice = 'Put a label with brackets or other signs in double quotes, as in "Pay (card)".'
    elif not written.startswith('"') or not written.endswith('"'):
        advice = 'Put straight quotes (") around this label, with nothing outside them.'
    else:
        advice = "Write a backtick at the start of a label, or inside Markdown, as #96;."
    scanner.repair(advice)
    return scanner.shown((text[1:-1] if markdown else text).replace('\\"', '"'), markdown)


def _starts_with_quotation(inside: str) -> bool:
    """True of `"Yes" or "No"`, whose outer quotes are not a pair."""
    return bool(re.match(r'[^"]*[^\s"\\(\[=:]"\s[^"]*\s"\S', inside[:200]))


def _matching_bracket(text: str, start: int) -> int:
    """The position after the bracket that closes the one at `start` on its line, or 0."""
    closer, depth = _CLOSERS[text[start]], 1
    for match in _OWN_KIND[closer].finditer(text, start + 1):
        if match[0] == "\n":
            break
        depth += -1 if match[0] == closer else 1
        if not depth:
            return match.end()
    return 0


def _pairs_up(text: str, pair: str) -> bool:
    depth = 0
    for bracket in _OWN_KIND[pair[1]].findall(text):
        depth += 1 if bracket == pair[0] else -1
        if depth < 0:
            break
    return depth == 0


def _unclosed(scanner: Scanner) -> ParseError:
    opener, closer = next(pair for pair in BRACKETS if scanner.sees(pair[0]))
    return scanner.error(
        f"This label is not closed, or its brackets and quotes do not pair up. "
        f'Write it as {opener}"text"{closer}.'
    )
