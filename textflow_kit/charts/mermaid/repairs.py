"""Labels that mermaid.js rejects, read wherever only one reading is possible.

Such a label stays on one line, and its brackets pair up. So a missing quote or bracket is never
taken for part of a label that runs on into the next node.
"""

import re

from textflow_kit.charts.errors import ParseError
from textflow_kit.charts.mermaid.scanner import Scanner
from textflow_kit.charts.shapes import BRACKETS

ARROW = re.compile(r"-->|---|==>|\.->|~~~")
EMPTY_ADVICE = "Give this empty label some text, or take it out."

_CLOSERS = {"(": ")", "[": "]", "{": "}", ">": "]"}
_PAIRS = ["()", "[]", "{}"]
_OWN_KIND = {pair[1]: re.compile(f"[{re.escape(pair)}\n]") for pair in _PAIRS}
_PIPED = re.compile(r'\|(\s*+["“](?:[^\n"”]|["”](?! *+\|))*+["”] *+|[^|\n]*+)\|')
_QUOTED = re.compile(r'(?:\\?"|[“”„])(.*?)(?:\\?"|[“”])')


def bracketed_label(scanner: Scanner, only: str = "") -> tuple[str, str]:
    """The label and shape that start at the scanner's position, which is an opening bracket."""
    text, start = scanner.text, scanner.position
    end = _matching_bracket(text, start)
    for (opener, closer), shape in BRACKETS.items():
        inside = slice(start + len(opener), end - len(closer))
        fits = (
            inside.start <= inside.stop and scanner.sees(opener) and text.endswith(closer, 0, end)
        )
        if fits and only in ("", opener) and is_one_label(text[inside], own=closer):
            label = mended_label(scanner, text[inside])
            scanner.position = end
            return label, shape
    raise _unclosed(scanner)


def piped_label(scanner: Scanner) -> str:
    match = _PIPED.match(scanner.text, scanner.position)
    if not match or ARROW.search(match[1]) or not is_one_label(match[1]):
        raise scanner.error('Close this label on its line, as in A -->|"text"| B.')
    label = mended_label(scanner, match[1])
    scanner.position = match.end()
    return label


def is_one_label(text: str, own: str = "") -> bool:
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


def mended_label(scanner: Scanner, written: str) -> str:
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
        advice = EMPTY_ADVICE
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
