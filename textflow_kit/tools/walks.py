"""Routes and loops, in a time that stays short however many there are."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import networkx as nx

MAX_LOOPS = 10
MAX_TANGLE = 100  # nodes; among more than this, one loop stands for all
MAX_EFFORT = 150_000  # steps to walk inside loops, before a count of routes becomes a lower bound


class Routes(NamedTuple):
    """The routes that repeat no node. Unless `exact`, there may be more, and longer ones."""

    number: int
    longest: list[str]
    exact: bool


def reached(graph: nx.DiGraph, sources: Iterable[str], avoiding: str | None = None) -> set[str]:
    """`sources`, and all that they lead to without passing `avoiding`."""
    queue = [node for node in sources if node != avoiding]
    seen = set(queue)
    for node in queue:
        new = [after for after in graph.succ[node] if after not in seen and after != avoiding]
        seen.update(new)
        queue += new
    return seen


def shortest_path(graph: nx.DiGraph, source: str, target: str) -> list[str]:
    """Empty if there is none."""
    try:
        return nx.bidirectional_shortest_path(graph, source, target)
    except nx.NetworkXNoPath:
        return []


def unavoidable(graph: nx.DiGraph, source: str, target: str) -> list[str] | None:
    """The nodes between the two that every route passes, in order; None if there is no route."""
    if not (path := shortest_path(graph, source, target)):
        return None
    # Along any one route, a node is unavoidable unless a detour from before it lands beyond it.
    place = {node: index for index, node in enumerate(path)}
    found, seen, farthest = [], set(path), 0
    for index, node in enumerate(path[:-1]):
        if index and farthest == index:
            found.append(node)
        detour = [node]
        for each in detour:
            for after in graph.succ[each]:
                farthest = max(farthest, place.get(after, 0))
                if after not in seen:
                    seen.add(after)
                    detour.append(after)
    return found


def routes(graph: nx.DiGraph, source: str, target: str) -> Routes:
    """Count the routes, exactly unless the chart's loops are too tangled."""
    useful = reached(graph, [source]) & reached(graph.reverse(copy=False), [target])
    between: nx.DiGraph = nx.DiGraph()
    between.add_nodes_from([source, target])
    between.add_edges_from(
        (a, b)
        for a, b in graph.edges()
        if {a, b} <= useful and a != target and b not in (source, a)
    )
    if counted := _count_routes(between, source, target):
        return counted
    finished = {node: rank for rank, node in enumerate(nx.dfs_postorder_nodes(between, source))}
    backward = [(a, b) for a, b in between.edges if finished.get(a, -1) < finished.get(b, 0)]
    between.remove_edges_from(backward)
    return (_count_routes(between, source, target) or Routes(0, [], False))._replace(exact=False)


def _count_routes(graph: nx.DiGraph, source: str, target: str) -> Routes | None:
    """A route never returns to a tangle that it has left, so only tangles need walking through."""
    # For each node: the routes that enter its tangle there, and the longest, as a linked list.
    arriving: dict[str, tuple[int, int, Any]] = {source: (1, 0, (source, None))}
    effort = 0
    for tangle in reversed(list(nx.strongly_connected_components(graph))):
        for entry in sorted(tangle & arriving.keys()) if len(tangle) > 1 else tangle:
            if entry not in arriving:
                continue
            number, length, trail = arriving[entry]
            stack, visited = [(iter(graph.succ[entry]), trail)], {entry}
            while stack:
                onward, trail = stack[-1]
                if (effort := effort + (len(tangle) > 1)) > MAX_EFFORT:
                    return None
                if (after := next(onward, None)) is None:
                    visited.remove(stack.pop()[1][0])
                elif after not in tangle:
                    others, *longest = arriving.get(after, (0, -1, None))
                    if length + len(stack) > longest[0]:
                        longest = [length + len(stack), (after, trail)]
                    arriving[after] = (others + number, longest[0], longest[1])
                elif after not in visited:
                    visited.add(after)
                    stack.append((iter(graph.succ[after]), (after, trail)))
    number, _, trail = arriving.get(target, (0, 0, None))
    path = []
    while trail:
        node, trail = trail
        path.append(node)
    return Routes(number, path[::-1], True)


def loop_through(graph: nx.DiGraph, node: str) -> list[str]:
    """The shortest way from `node` back to itself; empty if there is none."""
    if graph.has_edge(node, node):
        return [node, node]
    for _, last in nx.bfs_edges(graph, node):
        if graph.has_edge(last, node):
            return [*shortest_path(graph, node, last), node]
    return []


def tangles(graph: nx.DiGraph) -> list[set[str]]:
    """The sets of nodes that loops tie together."""
    parts = nx.strongly_connected_components(graph)
    return [part for part in parts if len(part) > 1 or graph.has_edge(*part, *part)]


def some_loops(graph: nx.DiGraph) -> tuple[list[list[str]], bool]:
    """Some loops, and whether that is all: a dense chart has exponentially many."""
    position = {node: index for index, node in enumerate(graph)}
    nodes, loops, complete = list(position), [], True
    for tangle in tangles(graph):
        if len(tangle) > MAX_TANGLE:
            loops.append(loop_through(graph, min(tangle, key=position.__getitem__)))
            complete = False
        else:
            # Numbered, because the search goes by set order, which for strings varies by process.
            arcs = [(a, b) for a in tangle for b in graph[a] if b in tangle]
            numbered = nx.DiGraph(sorted((position[a], position[b]) for a, b in arcs))
            for cycle in islice(nx.simple_cycles(numbered), MAX_LOOPS + 1):
                start = cycle.index(min(cycle))
                loops.append([nodes[index] for index in cycle[start:] + cycle[: start + 1]])
        if len(loops) > MAX_LOOPS:
            complete = False
            break
    loops.sort(key=lambda loop: [position[node] for node in loop])
    return loops[:MAX_LOOPS], complete
