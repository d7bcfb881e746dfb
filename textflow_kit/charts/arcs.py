"""From the edges as written to the steps that can be walked between nodes."""

from collections import defaultdict
from typing import NamedTuple

from textflow_kit.charts.chart import Chart
from textflow_kit.errors import TextflowError

MAX_SUBGRAPH_ARCS = 250_000
MAX_SUBGRAPH_MEMBERS = 1_000_000  # summed over the subgraphs that have a link


class Arc(NamedTuple):
    edge: int
    source: str
    target: str


def arcs(chart: Chart) -> list[Arc]:
    """Every walkable step, in the order of the edges.

    A link to a subgraph enters at the members that no other member leads to, and a link from one
    leaves from the members that lead to no other. Where there is none such, all members stand in.
    """
    contents = _linked_subgraphs(chart)
    rank = {name: index for index, name in enumerate(contents)}
    found: list[Arc] = []
    waiting: dict[str, list[Arc]] = defaultdict(list)  # for the larger subgraph at their ends
    for index, edge in enumerate(chart.edges):
        if edge.visible:
            ends = [(edge.source, edge.target), (edge.target, edge.source)]
            last = max(ends[0], key=lambda end: rank.get(end, -1))
            for source, target in ends[: 1 + (edge.two_way and edge.source != edge.target)]:
                (waiting[last] if last in rank else found).append(Arc(index, source, target))
    if not contents:
        return found

    successors = defaultdict(set)
    for _, source, target in found:
        successors[source].add(target)
    entries: dict[str, list[str]] = {}
    exits: dict[str, list[str]] = {}
    limit = len(found) + MAX_SUBGRAPH_ARCS
    for name, members in contents.items():
        inside = set(members)
        onward = {node: (successors[node] & inside) - {node} for node in members}
        reached = set().union(*onward.values())
        entries[name] = [node for node in members if node not in reached] or members
        exits[name] = [node for node in members if not onward[node]] or members
        for index, source, target in waiting[name]:
            sources, targets = exits.get(source, [source]), entries.get(target, [target])
            if len(found) + len(sources) * len(targets) > limit:
                raise _too_many(f"stand for more than {MAX_SUBGRAPH_ARCS:,} steps between nodes")
            for node in sources:
                successors[node].update(targets)
                found += [Arc(index, node, other) for other in targets]
    return sorted(found, key=lambda arc: arc.edge)


def _linked_subgraphs(chart: Chart) -> dict[str, list[str]]:
    """All the nodes inside each subgraph that has a link, inner subgraphs first."""
    children: dict[str, list[str]] = {}
    for subgraph in chart.subgraphs:
        if subgraph.id not in chart.nodes:
            children.setdefault(subgraph.id, []).extend(subgraph.nodes)
    if not children:
        return {}
    linked = {end for edge in chart.edges if edge.visible for end in (edge.source, edge.target)}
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
    order = {id: index for index, id in enumerate(chart.nodes)}
    return {
        name: sorted(filter(order.__contains__, descendants[name]), key=order.__getitem__)
        for name in sorted(descendants, key=lambda name: len(descendants[name]))
    }


def _too_many(what: str) -> TextflowError:
    return TextflowError(f"The chart's links to subgraphs {what}. Link the nodes themselves.")
