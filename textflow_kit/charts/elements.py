"""What a chart is made of."""

from typing import NamedTuple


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
