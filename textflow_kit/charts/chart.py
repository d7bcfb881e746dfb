"""A flowchart: its structure, the text that it was read from, and what can be made of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from textflow_kit.charts import writing
from textflow_kit.charts.shapes import mermaid_shape
from textflow_kit.charts.structure import Edge, Node, Structure, Subgraph
from textflow_kit.errors import TextflowError

if TYPE_CHECKING:
    import networkx as nx

    from textflow_kit.charts.drawing import Drawing


class Repair(NamedTuple):
    line: int  # 0 in a drawing, which has no lines
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.line else self.message


@dataclass(repr=False)
class Chart(Structure):
    """A flowchart: `nodes`, `edges`, `subgraphs` and `direction`, and the `graph` that they mean.

    `text` is its source in `notation`, without any fence or prose around it, and `warnings` has
    one entry for each repair that was made in reading it. Treat a chart as read-only.
    """

    text: str = ""
    notation: str = "mermaid"
    warnings: list[Repair] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.text:
            self.text, self.notation = self.to_mermaid(), "mermaid"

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

    @classmethod
    def from_networkx(cls, graph: nx.Graph) -> Chart:
        """A chart of any networkx graph, with its `label` and `shape` attributes."""

        def label(values: dict[str, Any], default: str) -> str:
            return default if values.get("label") is None else str(values["label"])

        nodes = {}
        for key, values in graph.nodes(data=True):
            if (id := str(key)) in nodes:
                raise TextflowError(f"Two nodes are both written {id!r}. Relabel one of them.")
            nodes[id] = Node(id, label(values, id), mermaid_shape(str(values.get("shape"))))
        arrow = "arrow_point" if graph.is_directed() else "arrow_open"
        edges = [
            Edge(str(source), str(target), label(values, ""), arrow)
            for source, target, values in graph.edges(data=True)
        ]
        return cls(nodes, edges)

    def to_mermaid(self) -> str:
        return writing.to_mermaid(self)

    def to_dot(self) -> str:
        return writing.to_dot(self, keep_shapes=self.notation == "graphviz")

    def draw(
        self, highlight: Iterable[str] = (), path: Iterable[str] = (), theme: str = "auto"
    ) -> Drawing:
        """A picture, with the nodes in `highlight` lit up, and those on `path` with their edges.

        Nodes are given by id or by label. The theme "auto" is transparent and suits light and dark
        pages; "light" and "dark" have a background. Of a chart too large to lay out in about two
        seconds, the part around the highlight is drawn, or else the part at its start.

        The chart's own colours, icons and images are not drawn, nor is a subgraph's `direction`,
        and a rare shape becomes a common one. The font covers Latin, Greek, Cyrillic, Arabic and
        Hebrew. For other scripts, an SVG uses the viewer's fonts and a PNG the machine's.
        """
        from textflow_kit.charts.drawing import draw, lit  # Pillow is slow to import

        return draw(self, lit(self, highlight, path), {}, theme)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.draw()._repr_mimebundle_(**options)

    def __repr__(self) -> str:
        return f"<Chart: {self.summary}>"
