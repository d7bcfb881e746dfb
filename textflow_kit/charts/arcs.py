"""From the edges as written to the steps that can be walked between nodes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx

from textflow_kit.charts.elements import Edge, Node, Subgraph
from textflow_kit.errors import TextflowError

MAX_SUBGRAPH_ARCS = 250_000
MAX_SUBGRAPH_MEMBERS = 1_000_000  # summed over the subgraphs that have a link


class Arc(NamedTuple):
    edge: int
    source: str
    target: str


def build_graph(
    nodes: dict[str, Node], edges: list[Edge], subgraphs: list[Subgraph]
) -> nx.MultiDiGraph:
    graph: nx.MultiDiGraph = nx.MultiDiGraph()
    for node in nodes.values():
        graph.add_node(node.id, label=node.label, shape=node.shape)
    for index, source, target in _arcs(nodes, edges, subgraphs):
        graph.add_edge(source, target, label=edges[index].label, edge=index)
    return graph


def _arcs(nodes: dict[str, Node], edges: list[Edge], subgraphs: list[Subgraph]) -> list[Arc]:
    """Every walkable step, in the order of the edges.

    A link to a subgraph enters at the members, or loops of members, that no other member leads
    to. A link from one leaves from those that lead to no other. An empty one is walked through.
    """
    written = []
    for index, edge in enumerate(edges):
        if edge.visible:
            written.append(Arc(index, edge.source, edge.target))
            if edge.two_way and edge.source != edge.target:
                written.append(Arc(index, edge.target, edge.source))
    contents = _linked_subgraphs(nodes, subgraphs, written)
    if not contents:
        return written

    limit = len(written) + MAX_SUBGRAPH_ARCS
    empty = {name for name, members in contents.items() if not members}
    rank = {name: index for index, name in enumerate(contents)}
    found: list[Arc] = []
    waiting: dict[str, list[Arc]] = defaultdict(list)  # for the larger subgraph at their ends
    for arc in _walking_through(empty, written, edges):
        last = max(arc.source, arc.target, key=lambda end: rank.get(end, -1))
        (waiting[last] if last in rank else found).append(arc)

    successors = defaultdict(set)
    for _, source, target in found:
        successors[source].add(target)
    entries: dict[str, list[str]] = {}
    exits: dict[str, list[str]] = {}
    for name, members in contents.items():
        entries[name], exits[name] = _first_and_last(members, successors)
        for index, source, target in waiting[name]:
            sources, targets = exits.get(source, [source]), entries.get(target, [target])
            if len(found) + len(sources) * len(targets) > limit:
                raise _too_many(f"stand for more than {MAX_SUBGRAPH_ARCS:,} steps between nodes")
            for node in sources:
                successors[node].update(targets)
                found += [Arc(index, node, other) for other in targets]
    return sorted(found, key=lambda arc: arc.edge)


def _first_and_last(
    members: list[str], successors: dict[str, set[str]]
) -> tuple[list[str], list[str]]:
    """The members at which their flow begins, and those at which it ends. A loop counts as one."""
    inside = set(members)
    steps = [(node, other) for node in members for other in successors[node] & inside]
    loops = nx.strongly_connected_components(nx.DiGraph(steps))
    loop_of = {node: number for number, loop in enumerate(loops) for node in loop}
    between = [(loop_of[a], loop_of[b]) for a, b in steps if loop_of[a] != loop_of[b]]
    left, entered = {a for a, _ in between}, {b for _, b in between}
    return (
        [node for node in members if loop_of.get(node) not in entered],
        [node for node in members if loop_of.get(node) not in left],
    )


def _walking_through(empty: set[str], written: list[Arc], edges: list[Edge]) -> Iterator[Arc]:
    """Joins the links into and out of empty subgraphs, as the first of them that has a label."""
    onward = defaultdict(list)
    for arc in written:
        onward[arc.source].append(arc)
    joined = 0
    for first in (arc for arc in written if arc.source not in empty):
        queue, passed = [first], set()
        for arc in queue:
            if arc.target not in empty:
                yield arc
            elif arc.target not in passed:
                passed.add(arc.target)
                if (joined := joined + len(onward[arc.target])) > len(written) + MAX_SUBGRAPH_ARCS:
                    raise _too_many(f"stand for more than {MAX_SUBGRAPH_ARCS:,} steps")
                for index, _, target in onward[arc.target]:
                    if index != first.edge:  # not straight back along a two-way link
                        edge = arc.edge if edges[arc.edge].label else index
                        queue.append(Arc(edge, first.source, target))


def _linked_subgraphs(
    nodes: dict[str, Node], subgraphs: list[Subgraph], written: list[Arc]
) -> dict[str, list[str]]:
    """All the nodes inside each subgraph that has a link, inner subgraphs first."""
    children: dict[str, list[str]] = {}
    for subgraph in subgraphs:
        if subgraph.id not in nodes:
            children.setdefault(subgraph.id, []).extend(subgraph.nodes)
    if not children:
        return {}
    linked = {end for _, *ends in written for end in ends}
    descendants, total = {}, 0
    for name in filter(linked.__contains__, children):
        seen, queue = {name}, [name]
        for parent in queue:
            for child in children.get(parent, ()):
                if child not in seen:  # a subgraph may mention itself
                    seen.add(child)
                    queue.append(child)
        descendants[name] = queue
        if (total := total + len(queue)) > MAX_SUBGRAPH_MEMBERS:
            raise _too_many(f"reach more than {MAX_SUBGRAPH_MEMBERS:,} members in all")
    order = {id: index for index, id in enumerate(nodes)}
    return {
        name: sorted(filter(order.__contains__, descendants[name]), key=order.__getitem__)
        for name in sorted(descendants, key=lambda name: len(descendants[name]))
    }


def _too_many(what: str) -> TextflowError:
    return TextflowError(f"The chart's links to subgraphs {what}. Link the nodes themselves.")
