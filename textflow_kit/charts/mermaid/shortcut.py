"""Reads the commonest statements in one match each: a node, or two nodes and a link.

It is there for speed alone. It takes only what the full scanner would read the same way, and
leaves the rest to it.
"""

import re

from textflow_kit.charts.chart import Edge, Node
from textflow_kit.charts.mermaid.builder import Builder
from textflow_kit.charts.mermaid.labels import visible_text
from textflow_kit.charts.mermaid.links import link_kind
from textflow_kit.charts.mermaid.syntax import KEYWORD, LINK_START
from textflow_kit.charts.shapes import BRACKETS

_ID = rf"((?:[A-Z](?<!L)|L(?!_)|(?!{KEYWORD}|[xo][-=.])[a-z])[A-Za-z0-9_]*+|[0-9]++)"
_TEXT = r'(?:"([^"`\\\n]++)"|((?!-)(?:[^\[\](){}|"~/\\\n]++|/(?![\]"]))++))'
_NODE = rf"{_ID}(?:(\[[\[(/]?+|\([\[(]?+|\{{\{{?+){_TEXT}(/?[\])}}]{{1,2}}+))?"
_LINK = (
    rf"(-->|---(?![-xo>])|-\.->|==>) *+(?:\|{_TEXT}\| ?)?"
    r'|-- ++(?:"([^"`\\\n]++)" *+|([^-"\n]++)(?<= ))--> *+'
)
_STATEMENT = re.compile(rf"[\s;]*+{_NODE}(?: *+(?:{_LINK}){_NODE})? *+(?:;|\n(?!\s*+{LINK_START}))")
_SHAPES: dict[tuple[str | None, str | None], str] = {(None, None): "rect"}
_SHAPES.update(BRACKETS.items())
_KINDS = {link: link_kind(link or "-->") for link in ("-->", "---", "-.->", "==>", None)}
_new = tuple.__new__  # three times as fast as a named tuple's own constructor


def read_plain_statements(text: str, position: int, chart: Builder) -> int:
    """Read as many as follow one another, and return the position after the last."""
    nodes, edges, mentions = chart.nodes, chart.edges, chart.mentions
    while match := _STATEMENT.match(text, position):
        (
            a, a_opener, a_quoted, a_bare, a_closer,
            link, quoted, bare, inline_quoted, inline_bare,
            b, b_opener, b_quoted, b_bare, b_closer,
        ) = match.groups()  # fmt: skip
        a_shape, b_shape = _SHAPES.get((a_opener, a_closer)), _SHAPES.get((b_opener, b_closer))
        if not (a_shape and b_shape):
            break
        if a_opener:
            nodes[a] = _new(Node, (a, visible_text(a_quoted or a_bare), a_shape))
        elif a not in nodes:
            nodes[a] = _new(Node, (a, a, a_shape))
        if b:
            if b_opener:
                nodes[b] = _new(Node, (b, visible_text(b_quoted or b_bare), b_shape))
            elif b not in nodes:
                nodes[b] = _new(Node, (b, b, b_shape))
            label = quoted or bare or inline_quoted or inline_bare
            arrow, stroke = _KINDS[link]
            edges.append(_new(Edge, (a, b, visible_text(label) if label else "", arrow, stroke)))
        if mentions:
            mentions[-1] += (b, a) if b else (a,)
        position = match.end()
    return position
