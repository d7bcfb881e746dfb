"""What the statements of a chart add up to."""

from collections import Counter

from textflow_kit.charts.chart import Edge, Node, Subgraph
from textflow_kit.charts.mermaid.labels import visible_text


class Builder:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.subgraphs: list[Subgraph] = []
        self.subgraph_ids: set[str] = set()
        self.mentions: list[list[str]] = []  # for each open subgraph, outermost first
        self._placed: set[str] = set()
        self._pictures: dict[str, str] = {}
        self._edge_ids: set[str] = set()
        self._edges_with_ids: set[int] = set()
        self._parallel: Counter[tuple[str, str]] = Counter()
        self._edges_numbered = 0

    def add_node(self, id: str, label: str | None = None, shape: str | None = None) -> None:
        """The last label and the last shape given win. An edge's id is never a node."""
        if self.is_edge(id):
            return
        known = self.nodes.get(id)
        if label is None:
            label = known.label if known else visible_text(id)
        self.nodes[id] = Node(id, label, shape or (known.shape if known else "rect"))

    def add_picture(self, id: str, kind: str, has_label: bool) -> None:
        """An icon or an image outranks every shape, and does not show its id."""
        if self._pictures.get(id) != "image":
            self._pictures[id] = kind
        if not has_label and self.nodes[id].label == id:
            self.add_node(id, label="")

    def name_edge(self, index: int, id: str) -> None:
        if not self.is_edge(id):
            self._edge_ids.add(id)
            self._edges_with_ids.add(index)

    def is_edge(self, id: str) -> bool:
        if id.startswith("L_"):
            self._number_edges()
        return id in self._edge_ids

    def close_subgraph(self, id: str | None, title: str) -> None:
        """A node belongs to the first subgraph to close that mentions it."""
        id = f"subGraph{len(self.subgraphs)}" if id is None else id
        members = [name for name in dict.fromkeys(self.mentions.pop()) if name not in self._placed]
        self._placed.update(members)
        self.subgraphs.append(Subgraph(id, title, members))
        self.subgraph_ids.add(id)
        if self.mentions and id:
            self.mentions[-1].append(id)

    def finished_nodes(self) -> dict[str, Node]:
        for id, kind in self._pictures.items():
            self.nodes[id] = self.nodes[id]._replace(shape=kind)
        for id in self.subgraph_ids:
            self.nodes.pop(id, None)
        return self.nodes

    def _number_edges(self) -> None:
        """An edge with no id of its own gets one like `L_A_B_0`, which editors write styles for."""
        for index in range(self._edges_numbered, len(self.edges)):
            source, target = ends = self.edges[index][:2]
            self._parallel[ends] += 1
            if index not in self._edges_with_ids:
                count = self._parallel[ends]
                self._edge_ids.add(f"L_{source}_{target}_{count if count > 1 else 0}")
        self._edges_numbered = len(self.edges)
