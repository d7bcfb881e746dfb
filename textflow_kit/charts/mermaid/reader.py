"""Reads Mermaid flowcharts."""

import html
import re

from textflow_kit.charts.chart import Chart, Edge, Node
from textflow_kit.charts.errors import ParseError

_SHAPES = {"[": "rect", "(": "rounded", "([": "stadium", "[/": "lean-r", "{": "diam"}
_SHAPES |= {"((": "circle", "[[": "fr-rect", "[(": "cyl", "{{": "hex", "[\\": "lean-l"}
_HEADER = re.compile(r"(?:\s|%%.*)*(?:graph|flowchart) *(\w*)")
_BLANK = re.compile(r"(?:[\s;]|%%.*)*")
_NODE = re.compile(r'(\w+)(?:([\[({]+[/\\]?)(?:"([^"]*)"|([^\])}]*?))[/\\]?[\])}]+)?')
_LINK = re.compile(r'\s*(?:-->\s*(?:\|"?([^|]*?)"?\|)?|--\s*"?(.*?)"?\s*-->)\s*')


def read_mermaid(text: str, strict: bool = False) -> Chart:
    if not (header := _HEADER.match(text)):
        raise ParseError("Start the chart with 'flowchart TD'.", 1, text)
    nodes: dict[str, Node] = {}
    edges: list[Edge] = []
    position, source, label = header.end(), None, ""
    while (position := _BLANK.match(text, position).end()) < len(text) or source:
        if not (node := _NODE.match(text, position)):
            raise ParseError.at("Expected a node.", text, position)
        if node[2] or node[1] not in nodes:
            shown = " ".join(html.unescape(node[3] or node[4] or node[1]).split())
            nodes[node[1]] = Node(node[1], shown, _SHAPES.get(node[2], "rect"))
        if source:
            edges.append(Edge(source, node[1], label))
        position, source = node.end(), None
        if link := _LINK.match(text, position):
            position, source, label = link.end(), node[1], (link[1] or link[2] or "").strip()
    return Chart(nodes, edges, [], header[1].replace("TD", "TB") or "TB", text)
