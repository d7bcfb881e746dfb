"""A chart without its source text, and the graph that it means. Writers and painters take this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from textflow_kit.charts.elements import Edge, Node, Subgraph

if TYPE_CHECKING:
    import networkx as nx


@dataclass(repr=False)
class Structure:
    """Treat it as read-only: its graph is built once."""

    nodes: dict[str, Node]
    edges: list[Edge]
    subgraphs: list[Subgraph] = field(default_factory=list)
    direction: str = "TB"

    @property
    def visible_edges(self) -> list[Edge]:
        """The edges that a reader sees and counts. An invisible link is only layout."""
        return [edge for edge in self.edges if edge.visible]

    @property
    def summary(self) -> str:
        """Its size in words, such as "9 nodes, 1 edge"."""
        counts = {"node": len(self.nodes), "edge": len(self.visible_edges)}
        return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())

    @cached_property
    def graph(self) -> nx.MultiDiGraph:
        """The nodes, and one arc for each step that can be walked.

        Nodes carry `label` and `shape`; arcs carry `label` and `edge`, an index into `edges`.
        """
        from textflow_kit.charts.arcs import build_graph  # networkx is slow to import

        return build_graph(self.nodes, self.edges, self.subgraphs)

    def nearest(self, centres: Iterable[str]) -> Iterator[str]:
        """The nodes `centres`, then all that are joined to them either way, nearest first.

        Given no centres, it starts from the first node.
        """
        found = list(dict.fromkeys(centres)) or list(self.nodes)[:1]
        seen = set(found)
        for node in found:
            yield node
            for other in chain(self.graph.succ[node], self.graph.pred[node]):
                if other not in seen:
                    seen.add(other)
                    found.append(other)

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
