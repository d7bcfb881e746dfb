"""A chart as the graph tools see it, and the wording that their results share."""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from textflow_kit.charts.chart import Chart
from textflow_kit.tools.finder import finder_for
from textflow_kit.tools.tool import Finding, ToolError

MAX_LISTED = 25
MAX_READINGS = 16


class View:
    """A chart, and the names of its nodes."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.graph = chart.graph
        self.finder = finder_for(chart)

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

    def conditions(self, source: str, target: str) -> list[str]:
        labels = (" ".join(arc["label"].split()) for arc in self.graph[source][target].values())
        return list(dict.fromkeys(filter(None, labels)))

    def route(self, path: list[str]) -> str:
        """A path with the conditions on its edges."""
        text = self.name(path[0])
        for source, target in zip(path, path[1:MAX_LISTED], strict=False):
            condition = " or ".join(self.conditions(source, target))
            text += f" -{condition and f'[{condition}]-'}> {self.name(target)}"
        return text + (f" -> … ({len(path):,} nodes in all)" if len(path) > MAX_LISTED else "")

    def for_each(self, question: Callable[..., Finding], *names: str) -> Finding:
        """Ask `question` of the named nodes. A label that nodes share is answered for each."""
        choices = [self.finder.find(name) for name in names]
        if prod(map(len, choices)) > MAX_READINGS:
            shared = self.names(max(choices, key=len))
            raise ToolError(f"Too many nodes share that label: {shared}. Call again with an id.")
        readings = [*product(*choices)]
        # Naming one shared label twice asks about two of its nodes, not about one and itself.
        readings = [nodes for nodes in readings if len(set(nodes)) == len(nodes)] or readings
        if len(readings) == 1:
            return question(*readings[0])
        # "Does X lead to Y?" is true if it is of any X, and the distance between them is the least.
        asked = [(nodes, question(*nodes)) for nodes in readings]
        asked.sort(key=lambda pair: (not pair[1].path, len(pair[1].path)))
        return self._combined(asked)

    def _combined(self, asked: list[tuple[tuple[str, ...], Finding]]) -> Finding:
        (chosen, first), findings = asked[0], [found for _, found in asked]
        text = f"{first.text} The label is shared, and for its other nodes: "
        text += " ".join(found.text for found in findings[1:])
        differing = {node for nodes, found in asked if found.value != first.value for node in nodes}
        others = self.in_order(differing.difference(chosen) or differing)
        # An answer is one count, or one yes or no, so it only names the nodes that differ.
        remark = f"It is different for {self.names(others)}, as the label is shared."
        remark = remark if others else "The same holds for each node with this label."
        answers = {
            form: text if form == "names" else f"{answer} {remark}"
            for form, answer in first.answers.items()
        }
        touched = list(dict.fromkeys(node for found in findings for node in found.nodes))
        return Finding(text if others else first.value, text, touched, first.path, answers)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
