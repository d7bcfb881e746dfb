"""Decides which edges run with the flow of a drawing, and which against it."""

from collections.abc import Iterable


def backward_edges(nodes: Iterable[str], edges: list[tuple[str, str]]) -> set[int]:
    """The indices of the edges that close a loop, walking depth first from the chart's starts."""
    onward: dict[str, list[int]] = {id: [] for id in nodes}
    for index, (source, _) in enumerate(edges):
        onward[source].append(index)
    targets = {target for _, target in edges}
    backward, on_path, seen = set(), set(), set()
    for start in sorted(onward, key=targets.__contains__):
        stack = [] if start in seen else [(start, iter(onward[start]))]
        while stack:
            node, remaining = stack[-1]
            seen.add(node)
            on_path.add(node)
            if (index := next(remaining, -1)) < 0:
                on_path.remove(stack.pop()[0])
            elif (target := edges[index][1]) in on_path:
                backward.add(index)
            elif target not in seen:
                stack.append((target, iter(onward[target])))
    return backward


def extremes(members: list[str], edges: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """The members that come first and those that come last, going by the edges among them."""
    inside = set(members)
    edges = [edge for edge in edges if inside.issuperset(edge)]
    backward = backward_edges(members, edges)
    forward = [edge for index, edge in enumerate(edges) if index not in backward]
    sources, targets = {edge[0] for edge in forward}, {edge[1] for edge in forward}
    return [id for id in members if id not in targets], [id for id in members if id not in sources]
