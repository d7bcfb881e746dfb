"""Answers to questions about a chart's structure, worked out from the graph.

This shares no code with the tools, so that a fault in a tool shows as a wrong answer.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import cached_property

import networkx as nx

from textflow_kit.charts.chart import Chart

ROUTE_EFFORT = 20_000  # partial routes tried; their number can grow exponentially

Answer = int | bool | list[str] | None  # a list holds node ids; None is "no one clear answer"


class Facts:
    """One method for each thing that can be asked. Nodes are ids; flow runs source to target."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.labels: dict[str, str] = dict(chart.graph.nodes(data="label"))
        self.exits: dict[str, list[tuple[str, str]]] = defaultdict(list)  # (target, condition)
        self._entries: dict[str, list[str]] = defaultdict(list)
        for source, target, condition in chart.graph.edges(data="label", default=""):
            self.exits[source].append((target, condition))
            self._entries[target].append(source)

    def answer(self, fact: str, *arguments: str) -> Answer:
        return getattr(self, fact)(*arguments)

    def written(self, answer: Answer) -> str:
        """`answer` as a data set writes it."""
        if isinstance(answer, list):
            return "; ".join(dict.fromkeys(self.labels[node] for node in answer))
        return ("Yes" if answer else "No") if isinstance(answer, bool) else str(answer)

    # Single nodes and edges

    def node_count(self) -> int:
        return len(self.labels)

    def edge_count(self) -> int:
        return len(self.chart.visible_edges)

    def indegree(self, node: str) -> int:
        return len(self._entries[node])

    def outdegree(self, node: str) -> int:
        return len(self.exits[node])

    def max_indegree(self) -> int:
        return max(map(self.indegree, self.labels), default=0)

    def max_outdegree(self) -> int:
        return max(map(self.outdegree, self.labels), default=0)

    def direct_predecessor(self, source: str, target: str) -> bool:
        return source in self._entries[target]

    direct_successor = direct_predecessor  # the same edge, asked about from its other end

    def no_edge(self, source: str, target: str) -> bool:
        return not self.direct_predecessor(source, target)

    def next_step(self, node: str) -> list[str]:
        return [target for target, _ in self.exits[node]]

    def previous_step(self, node: str) -> list[str]:
        return self._entries[node]

    def branch(self, node: str, condition: str) -> list[str]:
        return [target for target, label in self.exits[node] if label == condition]

    def other_branches(self, node: str, condition: str) -> list[str] | None:
        others = [target for target, label in self.exits[node] if label != condition]
        return others if self.branch(node, condition) else None

    def start(self) -> list[str]:
        return [node for node in self.labels if not self._entries[node]]

    def end(self) -> list[str]:
        return [node for node in self.labels if not self.exits[node]]

    def label_count(self, condition: str) -> int:
        return sum(edge.label.lower() == condition.lower() for edge in self.chart.visible_edges)

    def diamond_count(self) -> int:
        return sum(node.shape in ("diam", "diamond") for node in self.chart.nodes.values())

    def member_count(self, title: str) -> int | None:
        """The nodes in a subgraph. With subgraphs inside it, there are two ways to count."""
        members = {id for each in self.chart.subgraphs if each.title == title for id in each.nodes}
        return len(members) if members and members <= self.labels.keys() else None

    # Order and necessity

    def distances(self, source: str, avoiding: str | None = None) -> dict[str, int]:
        """The fewest edges to each node that one edge or more lead to."""
        return _spread(source, self.next_step, avoiding)

    def shortest_path(self, source: str, target: str) -> int | None:
        return 0 if source == target else self.distances(source).get(target)

    def reachable(self, source: str, target: str) -> bool:
        return target in self.distances(source)

    def unreachable(self, source: str, target: str) -> bool:
        return not self.reachable(source, target)

    def reachable_count(self, node: str) -> int:
        return len(self.distances(node).keys() - {node})

    def before(self, source: str, target: str) -> bool | None:
        """On one loop, each of two nodes comes before the other."""
        onward = self.reachable(source, target)
        return None if onward and self.reachable(target, source) else onward

    def required(self, source: str, target: str, via: str) -> bool | None:
        if not self.reachable(source, target) or via in (source, target):
            return None
        return target not in self.distances(source, avoiding=via)

    def avoidable(self, source: str, target: str, via: str) -> bool | None:
        required = self.required(source, target, via)
        return None if required is None else not required

    def on_every_route(self, source: str, target: str) -> list[str] | None:
        routes = self._routes(source, target)
        if not routes:
            return None
        uses = Counter(node for route in routes for node in route)
        return [node for node in routes[0][1:-1] if uses[node] == len(routes)]

    def always_leads(self, source: str, target: str) -> bool:
        """Whether `target` stays within reach wherever the flow goes before it gets there."""
        on_the_way = {source, *self.distances(source, avoiding=target)}
        return on_the_way <= _spread(target, self.previous_step).keys()

    # Routes, which repeat no node

    def route_count(self, source: str, target: str) -> int | None:
        routes = self._routes(source, target)
        return None if routes is None else len(routes)

    def another_route(self, source: str, target: str) -> bool | None:
        count = self.route_count(source, target)
        return count > 1 if count else None

    def longest_route(self, source: str, target: str) -> int | None:
        routes = self._routes(source, target)
        return max(map(len, routes)) - 1 if routes else None

    def _routes(self, source: str, target: str) -> list[list[str]] | None:
        useful = {target, *_spread(target, self.previous_step)}
        routes: list[list[str]] = []
        waiting = [[source]]
        for _ in range(ROUTE_EFFORT):
            if not waiting:
                return routes
            route = waiting.pop()
            if route[-1] == target:
                routes.append(route)
                continue
            onward = dict.fromkeys(self.next_step(route[-1]))
            waiting += [[*route, node] for node in onward if node in useful and node not in route]
        return None

    # Loops

    def loop(self, node: str | None = None) -> bool:
        """Whether `node` is on a loop, or the chart has any."""
        return bool(self._looped) if node is None else node in self._looped

    def looped_count(self) -> int:
        return len(self._looped)

    @cached_property
    def _looped(self) -> set[str]:
        parts = nx.strongly_connected_components(self.chart.graph)
        return {n for part in parts for n in part if len(part) > 1 or n in self._entries[n]}

    # Chains of two look-ups or more

    def steps_on(self, node: str, steps: str) -> list[str] | None:
        return _steps_away(node, self.next_step, int(steps))

    def steps_back(self, node: str, steps: str) -> list[str] | None:
        return _steps_away(node, self.previous_step, int(steps))

    def after_branch(self, node: str, condition: str) -> list[str] | None:
        targets = self.branch(node, condition)
        return self.next_step(targets[0]) if len(targets) == 1 else None

    def next_outdegree(self, node: str) -> int | None:
        targets = self.next_step(node)
        return self.outdegree(targets[0]) if len(targets) == 1 else None

    def closer(self, source: str, target: str, rival: str) -> list[str] | None:
        """Which of `source` and `rival` has the shorter path to `target`."""
        one, other = self.shortest_path(source, target), self.shortest_path(rival, target)
        return [source if one < other else rival] if one and other and one != other else None


def _spread(
    source: str, neighbours: Callable[[str], list[str]], avoiding: str | None = None
) -> dict[str, int]:
    found: dict[str, int] = {}
    waiting = deque([(source, 0)])
    while waiting:
        node, distance = waiting.popleft()
        for other in neighbours(node):
            if other not in found and other != avoiding:
                found[other] = distance + 1
                waiting.append((other, distance + 1))
    return found


def _steps_away(node: str, neighbours: Callable[[str], list[str]], steps: int) -> list[str] | None:
    """None where a node is that many edges away by one route, and fewer by another."""
    reached = {node}
    for _ in range(steps):
        reached = {other for each in reached for other in neighbours(each)}
    nearest = [other for other, far in _spread(node, neighbours).items() if far == steps]
    return nearest if reached == set(nearest) - {node} else None
