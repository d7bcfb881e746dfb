"""`style`, `classDef`, `class`, `linkStyle` and `click`: checked, though they change no edge."""

import re
from functools import cache

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.labels import ENTITY_END
from textflow_kit.charts.mermaid.nodes import has_only_letters
from textflow_kit.charts.mermaid.scanner import Scanner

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


def read_styling(scanner: Scanner, keyword: str) -> None:
    start = scanner.position
    scanner.position += len(keyword)
    if keyword != "click":
        scanner.check_traps()
    match = scanner.take(_pattern(keyword))
    letters = match and (keyword == "click" or has_only_letters(match[0]))
    if not (match and letters and scanner.end_statement(spaces_allowed=False)):
        advice = f"Write this statement like: {_EXAMPLES[keyword]}"
        scanner.position = start + len(keyword)
        match = scanner.take(_SUBJECT_AND_MORE)
        if not match or not _is_only_styling(keyword, match):
            raise scanner.error(advice, start)
        scanner.repair(advice, start)
    if keyword == "style":
        scanner.chart.add_node(match["node"])
    elif numbers := match.groupdict().get("edges"):
        count = len(scanner.chart.edges)
        if any(len(n) > 9 or int(n) >= count or n != str(int(n)) for n in numbers.split(",")):
            advice = f"Number links from 0, and style them afterwards: there are {count} so far."
            scanner.repair(advice, match.start("edges"))


def _is_only_styling(keyword: str, match: re.Match[str]) -> bool:
    """Whether a malformed statement is whole, and has no node or link hidden in it."""
    more = match["more"]
    if keyword == "style" and not (syntax.ANY_ID.fullmatch(match["node"]) and ":" in more):
        return False
    unquoted = match["node"] + "".join(more.split('"')[::2])
    if repairs.ARROW.search(unquoted) or re.search(
        rf"->|[\[{{]|{ENTITY_END}\s*+\w++(?![\w:-])", unquoted
    ):
        return False
    return unquoted.count("(") == unquoted.count(")") and not more.rstrip().endswith(",")


@cache
def _pattern(keyword: str) -> re.Pattern[str]:
    return re.compile(syntax.STYLING[keyword])
