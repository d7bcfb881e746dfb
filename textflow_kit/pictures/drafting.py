"""Stage 7: write what was traced as a chart."""

from collections.abc import Iterator

import numpy as np

from textflow_kit.charts.chart import Chart, Edge, Node, Subgraph
from textflow_kit.pictures.tracing import Tracing

ARROWS = ["arrow_open", "arrow_point", "double_arrow_point"]  # by their number of heads


def draft(tracing: Tracing) -> Chart:
    nodes = _nodes(tracing)

    def onward(figure: int, seen: frozenset[int]) -> Iterator[tuple[int, str, int]]:
        """The nodes one arrow on, with labels and heads. A junction only passes arrows along."""
        for index, arrow in enumerate(tracing.arrows):
            source, target = arrow.figures
            if source != figure:
                continue
            label = tracing.labels[index].text.words if index in tracing.labels else ""
            if target in nodes:
                yield target, label, arrow.heads
            elif target not in seen:
                for node, later, heads in onward(target, seen | {target}):
                    yield node, f"{label} {later}".strip(), heads

    edges = [
        Edge(node.id, nodes[target].id, label, ARROWS[heads])
        for figure, node in nodes.items()
        for target, label, heads in onward(figure, frozenset())
    ]
    by_id = {node.id: node for node in nodes.values()}
    return Chart(by_id, edges, _subgraphs(tracing, nodes), _direction(tracing))


def _nodes(tracing: Tracing) -> dict[int, Node]:
    """The node of each figure that is not a junction, by the figure's index."""
    nodes: dict[int, Node] = {}
    for index, figure in enumerate(tracing.figures):
        id, shape = f"n{len(nodes) + 1}", figure.shape
        leaving = sum(arrow.figures[0] == index for arrow in tracing.arrows)
        arriving = sum(arrow.figures[1] == index for arrow in tracing.arrows)
        if figure.text:
            decides = shape == "hex" and leaving > 1  # as activity diagrams draw a decision
            nodes[index] = Node(id, figure.text.words, "diam" if decides else shape)
        elif shape == "circle" and not (leaving and arriving):
            nodes[index] = Node(id, "Start" if leaving else "Stop", "stadium")
    return nodes


def _subgraphs(tracing: Tracing, nodes: dict[int, Node]) -> list[Subgraph]:
    free = {node.id: tracing.figures[index].box for index, node in nodes.items()}
    subgraphs = []
    for number, (frame, title) in enumerate(tracing.frames.items(), 1):
        members = [id for id, box in free.items() if frame.grown(12).holds(box)]
        free = {id: box for id, box in free.items() if id not in members} | {f"g{number}": frame}
        subgraphs.append(
            Subgraph(f"g{number}", " ".join(part.text.words for part in title), members)
        )
    return subgraphs


def _direction(tracing: Tracing) -> str:
    """The way that most arrows go."""
    steps = [np.sign(np.fix((arrow.path[-1] - arrow.path[0]) / 20)) for arrow in tracing.arrows]
    right, down = np.sum(steps or [(0, 1)], axis=0)
    if abs(right) > abs(down):
        return "LR" if right > 0 else "RL"
    return "TB" if down >= 0 else "BT"
