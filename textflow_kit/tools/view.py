"""A chart as the graph tools see it, and the wording that their results share."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import prod

import networkx as nx

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.names import NoSuchNodeError, finder_for, plain
from textflow_kit.charts.structure import Nesting
from textflow_kit.tools.tool import Finding, ToolError

MAX_LISTED = 25
MAX_READINGS = 16


class View:
    """A chart, the names of its nodes, and the context of the model that reads about it."""

    def __init__(self, chart: Chart, context_tokens: int | None = None) -> None:
        self.chart, self.context_tokens = chart, context_tokens
        self.graph = chart.graph
        self.finder = finder_for(chart)

    @cached_property
    def flow(self) -> nx.MultiDiGraph:
        """The graph in which a line with no arrowhead runs one way only, as it was written."""
        if all(edge.arrow != "arrow_open" for edge in self.chart.edges):
            return self.graph
        edges = [
            edge._replace(arrow="arrow_point") if edge.arrow == "arrow_open" else edge
            for edge in self.chart.edges
        ]
        return replace(self.chart, edges=edges).graph

    @cached_property
    def starts(self) -> list[str]:
        """The nodes that no edge enters; or, where a loop returns to the start, the first node."""
        unentered = [node for node, before in self.flow.pred.items() if not before]
        leading_on = any(self.flow.succ[node] for node in unentered)
        first = next((node for node, after in self.flow.succ.items() if after), None)
        return unentered if leading_on or first is None else [first, *unentered]

    @cached_property
    def ends(self) -> list[str]:
        return [node for node, after in self.flow.succ.items() if not after]

    @cached_property
    def subgraphs(self) -> dict[str, list[str]]:
        """All the nodes inside each subgraph, by its title."""
        nesting = Nesting(self.chart)
        members: dict[str, list[str]] = {title or id: [] for id, title in nesting.titles.items()}
        for node in self.graph if members else ():
            for title in {nesting.titles[id] or id for id in nesting.lineage(node)[1:]}:
                members[title].append(node)
        return members

    def name(self, node: str) -> str:
        return self.finder.describe(node)

    def names(self, nodes: list[str], describe: Callable[[str], str] | None = None) -> str:
        """The nodes in a row; a long one is cut, and says its total."""
        shown = ", ".join(map(describe or self.name, nodes[:MAX_LISTED]))
        return shown + (f", … ({len(nodes):,} in all)" if len(nodes) > MAX_LISTED else "")

    def in_order(self, nodes: Iterable[str]) -> list[str]:
        """As the chart mentions them, so that no result depends on a set's order."""
        wanted = set(nodes)
        return [node for node in self.graph if node in wanted]

    def condition(self, source: str, target: str) -> str:
        """What the edges from source to target are labelled."""
        labels = (" ".join(arc["label"].split()) for arc in self.graph[source][target].values())
        return " or ".join(dict.fromkeys(filter(None, labels)))

    def arrow(self, source: str, target: str) -> str:
        condition = self.condition(source, target)
        return f"-[{condition}]->" if condition else "->"

    def route(self, path: list[str]) -> str:
        """A path with the conditions on its edges."""
        text = self.name(path[0])
        for source, target in zip(path, path[1:MAX_LISTED], strict=False):
            text += f" {self.arrow(source, target)} {self.name(target)}"
        return text + (f" -> … ({len(path):,} nodes in all)" if len(path) > MAX_LISTED else "")

    def find(self, name: str) -> list[str]:
        """The nodes of this name. "start" and "end" also stand for the chart's own."""
        try:
            return self.finder.find(name)
        except NoSuchNodeError as error:
            if ends := {"start": self.starts, "end": self.ends}.get(plain(name)):
                return ends
            raise ToolError(self._as_branch(name) or str(error)) from None

    def _as_branch(self, name: str) -> str | None:
        """What to tell a model that took an edge's label for a node."""
        wanted = plain(name).removesuffix(" branch").removesuffix(" arrow")
        arcs: Iterable[tuple[str, str, str]] = self.flow.edges(data="label", default="")
        branches = [[a, b] for a, b, label in arcs if label and plain(label) == wanted]
        if len(branches) != 1:
            return None
        target = branches[0][1]
        after = self.names(list(self.flow.succ[target])) or "nothing"
        return f"That is a branch: {self.route(branches[0])}. After that step comes {after}."

    def for_each(self, question: Callable[..., Finding], names: dict[str, str]) -> Finding:
        """Ask `question` of the named nodes. A label that nodes share is answered for each."""
        choices = [self.find(name) for name in names.values()]
        if prod(map(len, choices)) > MAX_READINGS:
            shared = self.names(max(choices, key=len))
            raise ToolError(f"Too many nodes share that label: {shared}. Call again with an id.")
        readings = [*product(*choices)]
        # Naming one shared label twice asks about two of its nodes, not about one and itself.
        readings = [nodes for nodes in readings if len(set(nodes)) == len(nodes)] or readings
        findings = [question(**dict(zip(names, nodes, strict=True))) for nodes in readings]
        # "Does X lead to Y?" is true if it is of any X, and the distance between them is the least.
        first, *others = sorted(findings, key=lambda found: (not found.path, len(found.path)))
        if not others:
            return first
        rest = " ".join(found.text for found in others)
        text = f"{first.text} (The label is shared. For its other nodes: {rest})"
        agreed = all(found.value == first.value for found in others)
        touched = list(dict.fromkeys(node for found in (first, *others) for node in found.nodes))
        return Finding(first.value if agreed else text, text, touched, first.path)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
