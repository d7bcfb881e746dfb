"""A flowchart as it was written, and the graph that it means."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import networkx as nx


class Node(NamedTuple):
    id: str
    label: str
    shape: str = "rect"


class Edge(NamedTuple):
    source: str
    target: str
    label: str = ""
    arrow: str = "arrow_point"
    stroke: str = "normal"


class Subgraph(NamedTuple):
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
    nodes: dict[str, Node]
    edges: list[Edge]
    subgraphs: list[Subgraph] = field(default_factory=list)
    direction: str = "TB"
    text: str = ""
    notation: str = "mermaid"
    warnings: list[Repair] = field(default_factory=list)

    @cached_property
    def graph(self) -> nx.MultiDiGraph:
        """Nodes carry `label` and `shape`; arcs carry `label` and `edge`, an index into `edges`."""
        import networkx as nx

        graph: nx.MultiDiGraph = nx.MultiDiGraph()
        for node in self.nodes.values():
            graph.add_node(node.id, label=node.label, shape=node.shape)
        for index, edge in enumerate(self.edges):
            graph.add_edge(edge.source, edge.target, label=edge.label, edge=index)
        return graph

    def to_dict(self) -> dict[str, Any]:
        return {
            "direction": self.direction,
            "nodes": [node._asdict() for node in self.nodes.values()],
            "edges": [edge._asdict() for edge in self.edges],
            "subgraphs": [subgraph._asdict() for subgraph in self.subgraphs],
        }

    def __repr__(self) -> str:
        return f"<Chart: {len(self.nodes)} nodes, {len(self.edges)} edges>"
