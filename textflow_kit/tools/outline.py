"""A chart written out for a model: by its labels, with no ids, and in part if it is too large."""

import re
from itertools import islice

from textflow_kit.tools.view import View

MAX_BYTES = 100_000
RESERVED_TOKENS = 4_000  # of the model's context, for the opening, other results and the reply
PART_NODES = 30
PART_EDGES = 60
LABEL_CHARACTERS = 200  # in a part


def whole(view: View) -> str | None:
    """None if it would not fit the model."""
    if len(view.graph) > MAX_BYTES // 8:
        return None
    text = _written(view, list(view.graph), list(view.flow.edges()))
    data = text.encode(errors="replace")
    # On the safe side: a token for four letters, for each digit or sign, and each foreign byte.
    tokens = len(re.findall(rb" ?[A-Za-z]{1,4}| ?[^ ]| +", data))
    room = view.context_tokens - RESERVED_TOKENS if view.context_tokens else tokens
    return text if len(data) <= MAX_BYTES and tokens <= room else None


def part(view: View, centres: list[str]) -> tuple[str, int]:
    """The nodes nearest to `centres`, and how many they are."""
    nodes = view.in_order(islice(view.chart.nearest(centres), PART_NODES))
    edges = [(a, b) for a in nodes for b in nodes if view.flow.has_edge(a, b)][:PART_EDGES]
    return _written(view, nodes, edges, LABEL_CHARACTERS), len(nodes)


def _written(
    view: View, nodes: list[str], edges: list[tuple[str, str]], cut: int | None = None
) -> str:
    """A sentence for each edge: a small model reads those better than Mermaid or arrows."""
    names = {node: view.name(node)[:cut] for node in nodes}
    joined = {node for edge in edges for node in edge}
    lines = [name for node, name in names.items() if node not in joined]
    for source, target in dict.fromkeys(edges):
        condition = view.condition(source, target)[:cut]
        when = f"If {names[source]} is {condition}" if condition else f"After {names[source]}"
        lines.append(f"{when}: {names[target]}.")
    for title, members in view.subgraphs.items():
        if inside := [names[node] for node in members if node in names]:
            lines.append(f'In "{title[:cut]}": {", ".join(inside)}')
    return "\n".join(lines)
