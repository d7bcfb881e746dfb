"""Places a chart's nodes, edges and subgraphs with Graphviz's `dot`.

Graphviz is told only numbers: boxes of a given size, and which is joined to which. It never sees
a label or an attribute of the user's, so there is nothing for it to open or to take as markup.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.graphviz.client import GaveUp, run_graphviz
from textflow_kit.charts.nesting import Nesting
from textflow_kit.charts.rendering.curves import leaving, within
from textflow_kit.charts.rendering.figures import Figure, Point, figure, rounded
from textflow_kit.charts.rendering.lettering import Text, set_text
from textflow_kit.charts.shapes import mermaid_shape

SECONDS = 2.0
_PORTS = {"TB": "ns", "BT": "sn", "LR": "we", "RL": "ew"}  # where the flow enters and leaves


class Placed(NamedTuple):
    figure: Figure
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


def lay_out(chart: Chart) -> Layout | None:
    """Where everything goes, or None if Graphviz cannot work that out in time."""
    plan = _Plan(chart)
    found = _run(plan.dot())
    return plan.read(found) if found else None


@lru_cache(maxsize=32)  # lighting up other nodes of the same chart needs no new layout
def _run(dot: str) -> Any:
    try:
        return run_graphviz("lay_out", dot, SECONDS)[0]
    except GaveUp:
        return None


def _tag(label: str) -> Figure:
    text = set_text(label, 150)
    return rounded(round(text.width / 2) + 6, text.height / 2 + 1, 4, 4, text)


def _box(shape: Figure) -> str:
    return f"width={shape.size.real / 72:.3f} height={shape.size.imag / 72:.3f}"


def _blank(size: Point) -> str:
    """A label that takes up this much room and shows nothing."""
    table = f'table fixedsize="true" width="{size.real:.0f}" height="{size.imag:.0f}"'
    return f"<<{table}><tr><td></td></tr></table>>"


class _Plan:
    """A chart as a problem for Graphviz, and the way back from its solution."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        sideways = chart.direction in ("LR", "RL")
        self.figures = {
            node.id: figure(mermaid_shape(node.shape), node.label, sideways)
            for node in chart.nodes.values()
        }
        self.nesting = Nesting(chart)
        self.lineage = self.nesting.lineage
        self.titles: dict[str, Text] = {}
        for id, title in self.nesting.titles.items():
            if self.nesting.children[id]:
                self.titles[id] = set_text(title, 320)
            else:  # Graphviz would drop an empty subgraph
                self.figures[id] = figure("rect", title)
        self.names = {id: f"n{number}" for number, id in enumerate(self.figures)}
        self.names |= {id: f"cluster{number}" for number, id in enumerate(self.titles)}
        self.tags = {
            index: _tag(edge.label)
            for index, edge in enumerate(chart.edges)
            if edge.label.strip() and edge.visible
        }
        self.ends = [
            (self.anchor(edge.source, leaving=True), self.anchor(edge.target, leaving=False))
            for edge in chart.edges
        ]
        self.backward = self.backward_edges()

    def anchor(self, id: str, leaving: bool) -> str:
        """The node at which Graphviz ends an edge. For a subgraph: its last or first step."""
        while id in self.titles:
            members = self.nesting.children[id]
            inner = {
                edge.source if leaving else edge.target
                for edge in self.chart.edges
                if edge.source in members and edge.target in members
            }
            outer = [member for member in members if member not in inner] or members
            id = outer[len(outer) // 2]
        return id

    def backward_edges(self) -> set[int]:
        """The edges that close a loop, walking depth first from the chart's starts."""
        onward: dict[str, list[int]] = {id: [] for id in self.figures}
        for index, (source, _) in enumerate(self.ends):
            onward[source].append(index)
        targets = {target for _, target in self.ends}
        backward, open_nodes, seen = set(), set(), set()
        for start in sorted(onward, key=targets.__contains__):
            stack = [] if start in seen else [(start, iter(onward[start]))]
            while stack:
                node, edges = stack[-1]
                seen.add(node)
                open_nodes.add(node)
                if (index := next(edges, -1)) < 0:
                    open_nodes.remove(stack.pop()[0])
                elif (target := self.ends[index][1]) in open_nodes:
                    backward.add(index)
                elif target not in seen:
                    stack.append((target, iter(onward[target])))
        return backward

    def dot(self) -> str:
        contents: dict[str | None, list[str]] = {id: [] for id in (None, *self.titles)}
        for id, shape in self.figures.items():
            contents[self.home(id)].append(f"{self.names[id]} [{_box(shape)}]")
        enter, leave = _PORTS[self.chart.direction]
        links = []
        for index, ends in enumerate(self.ends):
            ends = ends[::-1] if index in self.backward else ends
            tail, head = (self.names[id] for id in ends)
            weight = 1 if index in self.backward else 4
            tag = self.tags.get(index)
            if tail == head:
                label = _blank(tag.size) if tag else '""'
                links.append(f'{tail} -> {head} [id="{index}" label={label}]')
            elif tag:
                # A label is a node between the ends, so that it sits on its line and hides nothing.
                contents[self.home(*ends)].append(f"t{index} [{_box(tag)}]")
                links.append(f'{tail} -> t{index}:{enter} [id="{index}" weight={weight}]')
                links.append(f'  t{index}:{leave} -> {head} [id="{index}+" weight={weight}]')
            else:
                links.append(f'{tail} -> {head} [id="{index}" weight={weight} minlen=2]')

        def block(group: str | None) -> str:
            lines = contents[group]
            for id, title in self.titles.items():
                if self.home(id) == group:
                    label = _blank(Point(title.width + 16, title.height + 2))
                    lines.append(f"subgraph {self.names[id]} {{ label={label}\n{block(id)} }}")
            return "\n".join(lines)

        return "\n".join([
            f"digraph {{ rankdir={self.chart.direction} margin=14 labeljust=l labelloc=t",
            "nodesep=0.42 ranksep=0.26 nslimit=20",
            'node [shape=box fixedsize=true label=""] edge [dir=none]',
            "edge [headclip=false tailclip=false]",
            block(None),
            *links,
            "}",
        ])  # fmt: skip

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
        lines = {item["id"]: item for item in found.get("edges", [])}
        nodes = {
            id: Placed(shape, point(objects[self.names[id]]["pos"]))
            for id, shape in self.figures.items()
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
            return [point(pair) for pair in lines[id]["pos"].split(";")[0].split()]

        routes = {}
        for index, edge in enumerate(self.chart.edges):
            step = -1 if index in self.backward else 1
            tail, head = (nodes[id].centre for id in self.ends[index][::step])
            label = None
            if f"t{index}" in objects:
                label = Placed(self.tags[index], point(objects[f"t{index}"]["pos"]))
                first = spline(str(index), tail, label.centre)
                second = spline(f"{index}+", label.centre, head)
                curve = [*first, first[-1], second[0], *second]
            else:
                curve = spline(str(index), tail, head)
                if index in self.tags:
                    label = Placed(self.tags[index], point(lines[str(index)]["lp"]))
            curve = curve[::step]
            for end, anchor, other in zip(
                edge[:2], self.ends[index], self.ends[index][::-1], strict=True
            ):
                stop = (
                    nodes[anchor]
                    if end in self.lineage(other)
                    else subgraphs.get(end, nodes[anchor])
                )
                curve = leaving(curve, within(stop.figure.hull, stop.centre))[::-1]
            routes[index] = Route(curve, label)
        return Layout(Point(right - left, top - bottom), nodes, subgraphs, routes)
