"""The steps between nodes that a link to or from a subgraph stands for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import networkx as nx

from textflow_kit.errors import TextflowError

MAX_SUBGRAPH_ARCS = 250_000
MAX_SUBGRAPH_MEMBERS = 1_000_000  # summed over the subgraphs that have a link


class Arc(NamedTuple):
    edge: int
    source: str
    target: str
    label: str


Groups = list[tuple[str, list[str]]]  # each subgraph's id and members


def between_nodes(written: list[Arc], nodes: Iterable[str], groups: Groups) -> list[Arc]:
    """Every walkable step, in the order of the edges.

    A link to a subgraph enters at the members, or loops of members, that no other member leads
    to. A link from one leaves from those that lead to no other. An empty one is walked through.
    """
    contents = _linked_subgraphs(written, nodes, groups)
    if not contents:
        return written

    limit = len(written) + MAX_SUBGRAPH_ARCS
    empty = {name for name, members in contents.items() if not members}
    rank = {name: index for index, name in enumerate(contents)}
    found: list[Arc] = []
    waiting: dict[str, list[Arc]] = defaultdict(list)  # for the larger subgraph at their ends
    for arc in _walking_through(empty, written):
        last = max(arc.source, arc.target, key=lambda end: rank.get(end, -1))
        (waiting[last] if last in rank else found).append(arc)

    successors = defaultdict(set)
    for arc in found:
        successors[arc.source].add(arc.target)
    entries: dict[str, list[str]] = {}
    exits: dict[str, list[str]] = {}
    for name, members in contents.items():
        entries[name], exits[name] = _first_and_last(members, successors)
        for index, source, target, label in waiting[name]:
            sources, targets = exits.get(source, [source]), entries.get(target, [target])
            if len(found) + len(sources) * len(targets) > limit:
                raise _too_many(f"stand for more than {MAX_SUBGRAPH_ARCS:,} steps between nodes")
            for node in sources:
                successors[node].update(targets)
                found += [Arc(index, node, other, label) for other in targets]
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


def _walking_through(empty: set[str], written: list[Arc]) -> Iterator[Arc]:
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
                for further in onward[arc.target]:
                    if further.edge != first.edge:  # not straight back along a two-way link
                        named = arc if arc.label else further
                        queue.append(named._replace(source=first.source, target=further.target))


def _linked_subgraphs(
    written: list[Arc], nodes: Iterable[str], groups: Groups
) -> dict[str, list[str]]:
    """All the nodes inside each subgraph that has a link, inner subgraphs first."""
    linked = {end for arc in written for end in (arc.source, arc.target)}
    holds: nx.DiGraph = nx.DiGraph((id, member) for id, members in groups for member in members)
    inside, total = {}, 0
    for name in dict.fromkeys(id for id, _ in groups if id in linked):
        inside[name] = nx.descendants(holds, name) if name in holds else set()
        if (total := total + len(inside[name])) > MAX_SUBGRAPH_MEMBERS:
            raise _too_many(f"reach more than {MAX_SUBGRAPH_MEMBERS:,} members in all")
    order = {id: index for index, id in enumerate(nodes)}
    return {
        name: sorted(order.keys() & inside[name], key=order.__getitem__)
        for name in sorted(inside, key=lambda name: len(inside[name]))
    }


def _too_many(what: str) -> TextflowError:
    return TextflowError(f"The chart's links to subgraphs {what}. Link the nodes themselves.")
