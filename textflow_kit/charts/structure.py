"""What a chart is made of, without its source text. Writers and painters take this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from textflow_kit.errors import TextflowError

if TYPE_CHECKING:
    import networkx as nx

DEEPEST = 200  # of subgraphs inside one another


class Node(NamedTuple):
    """`label` is the text that a reader sees, without entities, tags or icons.

    `shape` is Mermaid's short name, such as "rect" or "diam", or in DOT Graphviz's own.
    """

    id: str
    label: str
    shape: str = "rect"


class Edge(NamedTuple):
    """A link as it was written, with chains and `&` expanded. Either end may be a subgraph's id.

    `arrow` is "arrow_point", "arrow_circle" or "arrow_cross", one of those after "double_", or
    "arrow_open". `stroke` is "normal", "thick", "dotted" or "invisible". Both are "INVALID" for a
    link whose halves do not match, which counts as undirected.
    """

    source: str
    target: str
    label: str = ""
    arrow: str = "arrow_point"
    stroke: str = "normal"

    @property
    def visible(self) -> bool:
        return self.stroke != "invisible"

    @property
    def head(self) -> str:
        """The kind of its heads: "point", "circle", "cross", or "open" for none."""
        return self.arrow.rpartition("_")[2]

    @property
    def two_way(self) -> bool:
        """Whether it has a head at both ends, or at neither."""
        return self.arrow not in ("arrow_point", "arrow_circle", "arrow_cross")


class Subgraph(NamedTuple):
    """`nodes` holds ids: in Mermaid of its direct members, subgraphs too; in DOT of all inside."""

    id: str
    title: str
    nodes: list[str]


@dataclass(repr=False)
class Structure:
    """Treat it as read-only: its graph is built once.

    Inner `subgraphs` come before those around them. `direction` is "TB", "BT", "LR" or "RL".
    """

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
        import networkx as nx  # slow to import

        from textflow_kit.charts.arcs import Arc, between_nodes

        arcs = []
        for index, edge in enumerate(self.edges):
            if edge.visible:
                arcs.append(Arc(index, edge.source, edge.target, edge.label))
                if edge.two_way and edge.source != edge.target:
                    arcs.append(Arc(index, edge.target, edge.source, edge.label))
        if groups := [(id, members) for id, _, members in self.subgraphs if id not in self.nodes]:
            arcs = between_nodes(arcs, self.nodes, groups)
        graph: nx.MultiDiGraph = nx.MultiDiGraph()
        for node in self.nodes.values():
            graph.add_node(node.id, label=node.label, shape=node.shape)
        for arc in arcs:
            graph.add_edge(arc.source, arc.target, label=arc.label, edge=arc.edge)
        return graph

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


class Nesting:
    """A chart's subgraphs as a tree.

    A Mermaid subgraph lists its direct members. A DOT cluster lists every node inside it, after
    the clusters that it holds. What two unrelated subgraphs list goes to the first.
    """

    def __init__(self, chart: Structure) -> None:
        self.titles = {g.id: g.title for g in chart.subgraphs if g.id not in chart.nodes}
        self.parents: dict[str, str] = {}
        contents: dict[str, set[str]] = defaultdict(set)
        for group in (group for group in chart.subgraphs if group.id in self.titles):
            contents[group.id].update(group.nodes)
            judged = set(self.lineage(group.id))
            for member in group.nodes:
                if (top := self.lineage(member)[-1]) not in judged:
                    judged.add(top)
                    if top == member or contents[top] <= contents[group.id]:
                        self.parents[top] = group.id
        self.children: dict[str | None, list[str]] = defaultdict(list)
        for id in (*chart.nodes, *self.titles):
            self.children[self.parents.get(id)].append(id)

    def lineage(self, id: str) -> list[str]:
        """`id` and the subgraphs around it, from the inside out."""
        found = [id]
        while found[-1] in self.parents:
            found.append(self.parents[found[-1]])
            if len(found) > DEEPEST + 1:
                raise TextflowError(f"The chart's subgraphs nest more than {DEEPEST} deep.")
        return found
