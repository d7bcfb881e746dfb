"""Finding loops, in a time that stays short however many there are."""

from itertools import islice

import networkx as nx

MAX_LOOPS = 10
MAX_TANGLE = 100  # nodes; among more than this, one loop stands for all


def loop_through(graph: nx.MultiDiGraph, node: str) -> list[str] | None:
    """The shortest way from `node` back to itself."""
    came_from: dict[str, str] = {}
    last = node if graph.has_edge(node, node) else None
    for before, after in nx.bfs_edges(graph, node) if last is None else ():
        came_from[after] = before
        if graph.has_edge(after, node):
            last = after
            break
    if last is None:
        return None
    back = [node, last]
    while back[-1] != node:
        back.append(came_from[back[-1]])
    return back[::-1]


def some_loops(graph: nx.MultiDiGraph) -> tuple[list[list[str]], bool]:
    """Some loops, and whether that is all: a dense chart has exponentially many."""
    position = {node: index for index, node in enumerate(graph)}
    nodes, loops, complete = list(position), [], True
    for tangle in nx.strongly_connected_components(graph):
        first = min(tangle, key=position.__getitem__)
        if len(tangle) > MAX_TANGLE:
            loops.append(loop_through(graph, first) or [])
            complete = False
        elif len(tangle) > 1 or graph.has_edge(first, first):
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
