"""A flowchart as it was written, and the graph that it means."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import networkx as nx

    from textflow_kit.charts.drawing import Drawing


class Node(NamedTuple):
    id: str
    label: str
    shape: str = "rect"


class Edge(NamedTuple):
    """A link as it was written. Either end may be a subgraph's id."""

    source: str
    target: str
    label: str = ""
    arrow: str = "arrow_point"
    stroke: str = "normal"

    @property
    def visible(self) -> bool:
        return self.stroke != "invisible"

    @property
    def two_way(self) -> bool:
        """Whether it has a head at both ends, or at neither."""
        return self.arrow not in ("arrow_point", "arrow_circle", "arrow_cross")


class Subgraph(NamedTuple):
    """`nodes` holds ids: in Mermaid of its direct members, subgraphs too; in DOT of all inside."""

    id: str
    title: str
    nodes: list[str]


class Repair(NamedTuple):
    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(repr=False)
class Chart:
    """A flowchart. Treat it as read-only: its graph is built once.

    `text` is its source in `notation`, without any fence or prose around it, and `warnings` has
    one entry for each repair that was made in reading it.
    """

    nodes: dict[str, Node]
    edges: list[Edge]
    subgraphs: list[Subgraph] = field(default_factory=list)
    direction: str = "TB"
    text: str = ""
    notation: str = "mermaid"
    warnings: list[Repair] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.text:
            self.text, self.notation = self.to_mermaid(), "mermaid"

    @cached_property
    def graph(self) -> nx.MultiDiGraph:
        """The nodes, and one arc for each step that can be walked.

        Nodes carry `label` and `shape`; arcs carry `label` and `edge`, an index into `edges`.
        """
        import networkx as nx

        from textflow_kit.charts.arcs import arcs

        steps = arcs(self)
        graph: nx.MultiDiGraph = nx.MultiDiGraph()
        for node in self.nodes.values():
            graph.add_node(node.id, label=node.label, shape=node.shape)
        for index, source, target in steps:
            graph.add_edge(source, target, label=self.edges[index].label, edge=index)
        return graph

    def to_dict(self) -> dict[str, Any]:
        """The direction, nodes, edges and subgraphs as they were written, ready for JSON."""
        return {
            "direction": self.direction,
            "nodes": [
                {"id": id, "label": label, "shape": shape}
                for id, label, shape in self.nodes.values()
            ],
            "edges": [
                {"source": a, "target": b, "label": label, "arrow": arrow, "stroke": stroke}
                for a, b, label, arrow, stroke in self.edges
            ],
            "subgraphs": [
                {"id": id, "title": title, "nodes": list(nodes)}
                for id, title, nodes in self.subgraphs
            ],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Chart:
        """The chart whose `to_dict()` is `data`, which may also give its `text` and `notation`."""
        return cls(
            {node["id"]: Node(**node) for node in data["nodes"]},
            [Edge(**edge) for edge in data["edges"]],
            [Subgraph(**subgraph) for subgraph in data.get("subgraphs", [])],
            data.get("direction", "TB"),
            data.get("text", ""),
            data.get("notation", "mermaid"),
        )

    @staticmethod
    def from_networkx(graph: nx.Graph) -> Chart:
        """A chart of any networkx graph, with its `label` and `shape` attributes."""
        from textflow_kit.charts.writing import from_networkx

        return from_networkx(graph)

    def to_mermaid(self) -> str:
        from textflow_kit.charts.writing import to_mermaid

        return to_mermaid(self)

    def to_dot(self) -> str:
        from textflow_kit.charts.writing import to_dot

        return to_dot(self)

    def draw(
        self, highlight: Iterable[str] = (), path: Iterable[str] = (), **options: Any
    ) -> Drawing:
        """A picture that shows itself in Jupyter, with some nodes or a path marked."""
        from textflow_kit.charts.drawing import draw

        return draw(self, highlight=highlight, path=path, **options)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.draw()._repr_mimebundle_(**options)

    def __repr__(self) -> str:
        nodes, edges = len(self.nodes), sum(edge.visible for edge in self.edges)
        return f"<Chart: {nodes} node{'s' * (nodes != 1)}, {edges} edge{'s' * (edges != 1)}>"
