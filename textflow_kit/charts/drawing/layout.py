"""Places a chart's nodes, edges and subgraphs with Graphviz's `dot`.

Graphviz is told only numbers: boxes of a given size, and which is joined to which. It never sees
a label or an attribute of the user's, so there is nothing for it to open or to take as markup.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import networkx as nx

from textflow_kit.charts.drawing.curves import leaving, within
from textflow_kit.charts.drawing.lettering import Text, set_text
from textflow_kit.charts.drawing.outlines import Outline, Point, outline, rounded
from textflow_kit.charts.graphviz import GaveUp, run_graphviz
from textflow_kit.charts.shapes import mermaid_shape
from textflow_kit.charts.structure import Edge, Nesting, Structure

SECONDS = 2.0
LONG_CHART = 100  # nodes


class Placed(NamedTuple):
    outline: Outline
    centre: Point


class Route(NamedTuple):
    spline: list[Point]
    label: Placed | None


@dataclass
class Layout:
    size: Point
    nodes: dict[str, Placed]
    subgraphs: dict[str, Placed]  # the outer ones first
    routes: dict[int, Route]  # by index in the chart's edges


def lay_out(chart: Structure) -> Layout | None:
    """Where everything goes, or None if Graphviz cannot work that out in time."""
    problem = _Problem(chart)
    found = solve(problem.dot())
    return problem.read(found) if found else None


@lru_cache(maxsize=32)  # lighting up other nodes of the same chart needs no new layout
def solve(dot: str) -> Any:
    try:
        return run_graphviz("lay_out", dot, SECONDS)[0]
    except GaveUp:
        return None


def _tag(label: str) -> Outline:
    text = set_text(label, 150)
    return rounded(round(text.width / 2) + 6, text.height / 2 + 1, 4, 4, text)


def _box(size: Point) -> str:
    return f"width={size.real / 72:.3f} height={size.imag / 72:.3f}"


def _blank(size: Point) -> str:
    """A label that takes up this much room and shows nothing."""
    cell = f'<td width="{size.real:.0f}" height="{size.imag:.0f}"></td>'
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr></table>>'


class _Problem:
    """A chart as a problem for Graphviz, and the way back from its solution."""

    def __init__(self, chart: Structure) -> None:
        self.chart = chart
        self.sideways = chart.direction in ("LR", "RL")
        self.outlines = {
            node.id: outline(mermaid_shape(node.shape), node.label, self.sideways)
            for node in chart.nodes.values()
        }
        self.nesting = Nesting(chart)
        self.lineage = self.nesting.lineage
        self.titles: dict[str, Text] = {}
        for id, title in self.nesting.titles.items():
            if self.nesting.children[id]:
                self.titles[id] = set_text(title, 320)
            else:  # Graphviz would drop an empty subgraph
                self.outlines[id] = outline("rect", title)
        self.names = {id: f"n{number}" for number, id in enumerate(self.outlines)}
        self.names |= {id: f"cluster{number}" for number, id in enumerate(self.titles)}
        self.tags = {
            index: _tag(edge.label)
            for index, edge in enumerate(chart.edges)
            if edge.label.strip() and edge.visible
        }
        # An edge to a subgraph is laid out to a node in it, and then cut at its frame.
        self.firsts = {id: [id] for id in self.outlines}
        self.lasts = dict(self.firsts)
        for id in sorted(self.titles, key=lambda id: -len(self.lineage(id))):
            self.find_extremes(id)
        self.ends = [self.anchors(edge) for edge in chart.edges]
        self.backward = _backward_edges(self.outlines, self.ends)
        forward = [ends for index, ends in enumerate(self.ends) if index not in self.backward]
        self.ways_out = Counter(source for source, _ in forward)
        self.ways_in = Counter(target for _, target in forward)

    def find_extremes(self, group: str) -> None:
        members = [id for id in self.outlines if group in self.lineage(id)]
        known = (e for e in self.chart.edges if e.source in self.lasts and e.target in self.firsts)
        self.firsts[group], self.lasts[group] = _extremes(members, [*map(self.anchors, known)])

    def anchors(self, edge: Edge) -> tuple[str, str]:
        sources, targets = self.lasts[edge.source], self.firsts[edge.target]
        return sources[len(sources) // 2], targets[len(targets) // 2]

    def dot(self) -> str:
        contents: dict[str | None, list[str]] = {id: [] for id in (None, *self.titles)}
        for id in self.outlines:
            contents[self.home(id)].append(f"{self.names[id]} [{_box(self.room(id))}]")
        links = []
        for index, edge in enumerate(self.chart.edges):
            middle, lines = self.links(index, edge)
            contents[self.home(edge.source, edge.target)] += middle
            links += lines

        def block(group: str | None) -> str:
            lines = contents[group]
            for id in filter(self.titles.__contains__, self.nesting.children[group]):
                label = _blank(Point(self.titles[id].width + 16, self.titles[id].height + 2))
                lines.append(
                    f"subgraph {self.names[id]} {{ margin=14 label={label}\n{block(id)} }}"
                )
            return "\n".join(lines)

        nodes = block(None)
        if len(self.outlines) > LONG_CHART:
            # Each branch shifts the rest sideways, until the picture is mostly empty and its PNG
            # slow to compress. Graphviz keeps a cluster narrow.
            nodes = f"subgraph cluster_all {{ margin=0\n{nodes} }}"
        return "\n".join([
            f"digraph {{ rankdir={self.chart.direction} newrank=true TBbalance=min",
            f"nodesep=0.42 ranksep={0.4 if self.titles else 0.3}",
            f"labeljust=l labelloc={'b' if self.chart.direction == 'BT' else 't'}",
            'node [shape=box fixedsize=true label=""]',
            "edge [dir=none headclip=false tailclip=false]",
            nodes,
            *links,
            "}",
        ])  # fmt: skip

    def room(self, id: str) -> Point:
        """A node's size, stretched along the flow to that of the labels on its own loops."""
        own = self.outlines[id].size
        sizes = [own, *(tag.size for i, tag in self.tags.items() if self.ends[i] == (id, id))]
        if self.sideways:
            return Point(max(size.real for size in sizes), own.imag)
        return Point(own.real, max(size.imag for size in sizes))

    def links(self, index: int, edge: Edge) -> tuple[list[str], list[str]]:
        """The statements for an edge: a node in its middle if it needs one, and its links."""
        backward, tag = index in self.backward, self.tags.get(index)
        tail, head = (self.names[id] for id in self.ends[index][:: -1 if backward else 1])
        if tail == head:
            # Graphviz keeps less room for a bare loop than it then takes.
            label = _blank(tag.size if tag else Point(13, 13))
            return [], [f'{tail} -> {head} [id="{index}" label={label}]']
        source, target = self.ends[index]
        in_chain = self.ways_out[source] == self.ways_in[target] == 1
        weight = 2 if backward else 24 if in_chain else 8  # the heavier, the straighter
        apart = edge.source not in self.lineage(edge.target) and (
            edge.target not in self.lineage(edge.source)
        )
        framed = apart and not backward and not self.titles.keys().isdisjoint(edge[:2])
        if not (tag or framed):
            return [], [f'{tail} -> {head} [id="{index}" weight={weight} minlen=2]']
        # A label is a node between the ends, so that it sits on its line and hides nothing. It is
        # pulled towards the source, where a reader looks for a decision's branches.
        middle = f"t{index}"
        links = [
            f'{tail} -> {middle} [id="{index}" weight={weight + (1 if backward else 2)}]',
            f'{middle} -> {head} [id="{index}+" weight={weight + (2 if backward else 1)}]',
        ]
        if framed:  # the whole of a subgraph comes before what it leads to
            pairs = [(self.names[id], middle) for id in self.lasts[edge.source]]
            pairs += [(middle, self.names[id]) for id in self.firsts[edge.target]]
            links += [f"{a} -> {b} [weight=4]" for a, b in pairs if a != tail and b != head]
        return [f"{middle} [{_box(tag.size if tag else Point(2, 16))}]"], links

    def home(self, *ids: str) -> str | None:
        """The innermost subgraph that holds all of these."""
        first, last = self.lineage(ids[0])[1:], self.lineage(ids[-1])[1:]
        return next((id for id in first if id in last), None)

    def read(self, found: dict[str, Any]) -> Layout:
        left, bottom, right, top = map(float, found["bb"].split(","))

        def point(text: str) -> Point:
            x, y = map(float, text.split(","))
            return Point(x - left, top - y)

        objects = {item["name"]: item for item in found.get("objects", [])}
        lines = {item.get("id"): item for item in found.get("edges", [])}
        nodes = {
            id: Placed(shape, point(objects[self.names[id]]["pos"]))
            for id, shape in self.outlines.items()
        }
        subgraphs = {}
        for id in sorted(self.titles, key=lambda id: len(self.lineage(id))):
            x0, y0, x1, y1 = objects[self.names[id]]["bb"].split(",")
            start, end = point(f"{x0},{y1}"), point(f"{x1},{y0}")
            half = (end - start) / 2
            frame = rounded(half.real, half.imag, 8, 8, self.titles[id])
            subgraphs[id] = Placed(frame, start + half)

        def spline(id: str, start: Point, end: Point) -> list[Point]:
            if "pos" not in lines.get(id, {}):  # Graphviz found no way round: go straight
                return [start, start, end, end]
            curve = [point(pair) for pair in lines[id]["pos"].split(";")[0].split()]
            return curve[::-1] if abs(curve[0] - start) > abs(curve[-1] - start) + 1 else curve

        routes = {}
        for index, edge in enumerate(self.chart.edges):
            ends = source, target = self.ends[index]
            start, end = nodes[source].centre, nodes[target].centre
            if middle := objects.get(f"t{index}"):
                at = point(middle["pos"])
                halves = [str(index), f"{index}+"][:: -1 if index in self.backward else 1]
                first, second = spline(halves[0], start, at), spline(halves[1], at, end)
                curve = [*first, first[-1], second[0], *second]
            else:
                at = point(lines.get(str(index), {}).get("lp", "0,0"))
                curve = spline(str(index), start, end)
            for id, anchor, other in zip(edge[:2], ends, ends[::-1], strict=True):
                stop = nodes[anchor if id in subgraphs else id]
                if id in subgraphs and id not in self.lineage(other):
                    stop = subgraphs[id]
                curve = leaving(curve, within(stop.outline.hull, stop.centre))[::-1]
            routes[index] = Route(
                curve, Placed(self.tags[index], at) if index in self.tags else None
            )
        return Layout(Point(right - left, top - bottom), nodes, subgraphs, routes)


def _backward_edges(nodes: Iterable[str], edges: list[tuple[str, str]]) -> set[int]:
    """The indices of the edges that close a loop, walking depth first from the chart's starts."""
    targets = {target for _, target in edges}
    graph: nx.DiGraph = nx.DiGraph()
    graph.add_nodes_from(sorted(nodes, key=targets.__contains__))
    graph.add_edges_from(edges)
    # The walk leaves a node before every node that it came through.
    left = {node: turn for turn, node in enumerate(nx.dfs_postorder_nodes(graph))}
    return {index for index, (source, target) in enumerate(edges) if left[source] <= left[target]}


def _extremes(members: list[str], edges: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """The members that come first and those that come last, going by the edges among them."""
    inside = set(members)
    edges = [edge for edge in edges if inside.issuperset(edge)]
    backward = _backward_edges(members, edges)
    forward = [edge for index, edge in enumerate(edges) if index not in backward]
    sources, targets = {edge[0] for edge in forward}, {edge[1] for edge in forward}
    return [id for id in members if id not in targets], [id for id in members if id not in sources]
