"""The part of a chart to show when the whole is too large."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from textflow_kit.charts.chart import Chart, Edge, Node

MAX_BYTES = 12_000  # of UTF-8, which follows the token count across scripts better than characters
EXCERPT_NODES = 30
EXCERPT_EDGES = 60
LABEL_CHARACTERS = 300


class Excerpt(NamedTuple):
    text: str
    nodes: list[str]


def fits(text: str, max_bytes: int = MAX_BYTES) -> bool:
    return len(text) <= max_bytes and len(text.encode(errors="replace")) <= max_bytes


def around(chart: Chart, centres: list[str], steps: int | None = None) -> Excerpt:
    """The nodes nearest to `centres`, or to the chart's first node, as Mermaid under a heading."""
    graph = chart.graph
    nodes: dict[str, Node] = {}
    room = MAX_BYTES // 2
    for node in _nearest_first(chart, centres or list(graph)[:1], steps):
        label = graph.nodes[node]["label"]
        label = label if len(label) <= LABEL_CHARACTERS else f"{label[:LABEL_CHARACTERS]}…"
        nodes[node] = Node(node, label, graph.nodes[node]["shape"])
        room -= len(label.encode(errors="replace"))
        if room < 0 or len(nodes) == EXCERPT_NODES:
            break
    edges = [
        Edge(source, target, arc["label"][:LABEL_CHARACTERS])
        for source in nodes
        for target in nodes
        for arc in graph[source].get(target, {}).values()
    ][:EXCERPT_EDGES]
    heading = (
        f"Part of the chart, with {len(nodes)} of its {len(graph):,} nodes "
        f"and {len(edges)} of its {graph.number_of_edges():,} edges:"
    )
    return Excerpt(f"{heading}\n{Chart(nodes, edges).text.rstrip()}", list(nodes))


def _nearest_first(chart: Chart, centres: list[str], steps: int | None) -> Iterator[str]:
    distance = dict.fromkeys(centres, 0)
    waiting = deque(distance)
    while waiting:
        yield (node := waiting.popleft())
        if distance[node] != steps:
            for other in chain(chart.graph.succ[node], chart.graph.pred[node]):
                if other not in distance:
                    distance[other] = distance[node] + 1
                    waiting.append(other)
