"""Answers to structural questions, worked out from the graph.

This shares no code with the tools, so that a fault in a tool shows as a wrong answer.
"""

from collections import Counter, defaultdict, deque

from textflow_kit.charts.chart import Chart

Answer = int | bool | list[str] | None  # a list holds node ids; None is "no path"


class Facts:
    """One method for each kind of question. Nodes are ids, and a pair is (source, target)."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.labels: dict[str, str] = dict(chart.graph.nodes(data="label"))
        self.exits: dict[str, list[tuple[str, str]]] = defaultdict(list)  # (target, condition)
        self._entries: dict[str, list[str]] = defaultdict(list)
        for source, target, condition in chart.graph.edges(data="label", default=""):
            self.exits[source].append((target, condition))
            self._entries[target].append(source)

    def answer(self, kind: str, *arguments: str) -> Answer:
        return getattr(self, kind)(*arguments)

    def written(self, answer: Answer) -> str:
        """`answer` as a data set writes it."""
        if isinstance(answer, list):
            return "; ".join(dict.fromkeys(self.labels[node] for node in answer))
        return ("Yes" if answer else "No") if isinstance(answer, bool) else str(answer)

    def distances(self, source: str) -> dict[str, int]:
        """The fewest edges to each node that one edge or more lead to."""
        found: dict[str, int] = {}
        waiting = deque([(source, 0)])
        while waiting:
            node, distance = waiting.popleft()
            for target, _ in self.exits[node]:
                if target not in found:
                    found[target] = distance + 1
                    waiting.append((target, distance + 1))
        return found

    def node_count(self) -> int:
        return len(self.labels)

    def edge_count(self) -> int:
        return sum(edge.stroke != "invisible" for edge in self.chart.edges)

    def indegree(self, node: str) -> int:
        return len(self._entries[node])

    def outdegree(self, node: str) -> int:
        return len(self.exits[node])

    def max_indegree(self) -> int:
        return max(map(self.indegree, self.labels), default=0)

    def max_outdegree(self) -> int:
        return max(map(self.outdegree, self.labels), default=0)

    def shortest_path(self, source: str, target: str) -> int | None:
        return 0 if source == target else self.distances(source).get(target)

    def direct_predecessor(self, source: str, target: str) -> bool:
        return source in self._entries[target]

    direct_successor = direct_predecessor  # the same edge, asked about from its other end

    def reachable(self, source: str, target: str) -> bool:
        return target in self.distances(source)

    def next_step(self, node: str) -> list[str]:
        return [target for target, _ in self.exits[node]]

    def previous_step(self, node: str) -> list[str]:
        return self._entries[node]

    def branch(self, node: str, condition: str) -> list[str]:
        return [target for target, label in self.exits[node] if label == condition]

    def start(self) -> list[str]:
        return [node for node in self.labels if not self._entries[node]]

    def end(self) -> list[str]:
        return [node for node in self.labels if not self.exits[node]]

    def loop(self, node: str | None = None) -> bool:
        """Whether `node` is on a loop, or the chart has any."""
        if node is not None:
            return self.reachable(node, node)
        # Peel off nodes that nothing leads to. Only a loop stops that before the end.
        waiting = Counter({each: self.indegree(each) for each in self.labels})
        peeled = self.start()
        for each in peeled:
            for target in self.next_step(each):
                waiting[target] -= 1
                if not waiting[target]:
                    peeled.append(target)
        return len(peeled) < len(self.labels)
