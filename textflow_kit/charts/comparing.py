"""How well one chart, such as a model's reading of a picture, matches the true one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.matching import labels, match_nodes, unspaced
from textflow_kit.charts.structure import Edge, Node

if TYPE_CHECKING:
    from textflow_kit.charts.drawing import Drawing

Keyed = list[tuple[Edge, Hashable]]


@dataclass(frozen=True, repr=False)
class Comparison:
    """`missing_` things are only in the true chart, and `extra_` ones only in the one read.

    An edge matches if its ends, its direction and its label do. Shapes, line styles, subgraphs
    and invisible links are not compared. A precision or recall over nothing is 1.
    """

    read: Chart
    true: Chart
    matches: dict[str, str]  # from ids in `read` to ids in `true`
    missing_nodes: list[Node]
    extra_nodes: list[Node]
    missing_edges: list[Edge]
    extra_edges: list[Edge]

    @property
    def node_precision(self) -> float:
        return _share(len(self.extra_nodes), len(self.read.nodes))

    @property
    def node_recall(self) -> float:
        return _share(len(self.missing_nodes), len(self.true.nodes))

    @property
    def edge_precision(self) -> float:
        return _share(len(self.extra_edges), len(self.read.visible_edges))

    @property
    def edge_recall(self) -> float:
        return _share(len(self.missing_edges), len(self.true.visible_edges))

    @property
    def exact(self) -> bool:
        return not (
            self.missing_nodes or self.extra_nodes or self.missing_edges or self.extra_edges
        )

    def draw(self, theme: str = "auto") -> Drawing:
        """The true chart with what was missed in red, and what was added to it in green."""
        from textflow_kit.charts.drawing import draw

        nodes = dict(self.true.nodes)
        marks: dict[str | int, str] = {node.id: "missing" for node in self.missing_nodes}
        ids = dict(self.matches)
        taken = set(labels(self.true))
        ends = {end for edge in self.extra_edges for end in edge[:2]}
        for id, label in labels(self.read).items():
            if id not in ids and (id in self.read.nodes or id in ends):
                ids[id] = id
                while ids[id] in taken:
                    ids[id] += "'"
                taken.add(ids[id])
                nodes[ids[id]] = self.read.nodes.get(id, Node(id, label))._replace(id=ids[id])
                marks[ids[id]] = "extra"
        edges = [*self.true.edges]
        missing = Counter(self.missing_edges)
        for index, edge in enumerate(edges):
            if missing[edge]:
                missing[edge] -= 1
                marks[index] = "missing"
        for edge in self.extra_edges:
            marks[len(edges)] = "extra"
            edges.append(edge._replace(source=ids[edge.source], target=ids[edge.target]))
        legend = {mark.title(): mark for mark in ("missing", "extra") if mark in marks.values()}
        both = replace(self.true, nodes=nodes, edges=edges)
        return draw(both, marks, legend or {"No differences": ""}, theme)

    def __repr__(self) -> str:
        return (
            f"<Comparison: nodes {len(self.missing_nodes)} missing, {len(self.extra_nodes)} extra; "
            f"edges {len(self.missing_edges)} missing, {len(self.extra_edges)} extra>"
        )


def compare_charts(read: Chart, true: Chart) -> Comparison:
    """Compare two charts by their labels, whatever their ids, notations, case and spacing.

    Nodes that share a label are told apart by what leads to them and follows them.
    """
    matches = match_nodes(read, true)
    found = set(matches.values())
    ours = [(e, _key(e, matches.get(e.source), matches.get(e.target))) for e in read.visible_edges]
    theirs = [(e, _key(e, e.source, e.target)) for e in true.visible_edges]
    return Comparison(
        read,
        true,
        matches,
        missing_nodes=[node for id, node in true.nodes.items() if id not in found],
        extra_nodes=[node for id, node in read.nodes.items() if id not in matches],
        missing_edges=_surplus(theirs, ours),
        extra_edges=_surplus(ours, theirs),
    )


def _share(wrong: int, total: int) -> float:
    return 1 - wrong / total if total else 1.0


def _key(edge: Edge, *ends: str | None) -> Hashable:
    """What two edges must share to match. `ends` are the true chart's ids, where it has them."""
    return frozenset(ends) if edge.two_way else ends, unspaced(edge.label)


def _surplus(these: Keyed, those: Keyed) -> list[Edge]:
    unused = Counter(key for _, key in those)
    surplus = []
    for edge, key in these:
        unused[key] -= 1
        if unused[key] < 0:
            surplus.append(edge)
    return surplus
