"""Which subgraph each node and subgraph lies in."""

from collections import defaultdict

from textflow_kit.charts.structure import Structure
from textflow_kit.errors import TextflowError

DEEPEST = 200


class Nesting:
    """A chart's subgraphs as a tree.

    A Mermaid subgraph lists its direct members. A DOT cluster lists every node inside it, after
    the clusters that it holds. What two unrelated subgraphs list goes to the first.
    """

    def __init__(self, chart: Structure) -> None:
        self.titles = {g.id: g.title for g in chart.subgraphs if g.id not in chart.nodes}
        self.parents: dict[str, str] = {}
        contents: dict[str, set[str]] = defaultdict(set)
        for group in (group for group in chart.subgraphs if group.id in self.titles):
            contents[group.id].update(group.nodes)
            judged = set(self.lineage(group.id))
            for member in group.nodes:
                if (top := self.lineage(member)[-1]) not in judged:
                    judged.add(top)
                    if top == member or contents[top] <= contents[group.id]:
                        self.parents[top] = group.id
        self.children: dict[str | None, list[str]] = defaultdict(list)
        for id in (*chart.nodes, *self.titles):
            self.children[self.parents.get(id)].append(id)

    def lineage(self, id: str) -> list[str]:
        """`id` and the subgraphs around it, from the inside out."""
        found = [id]
        while found[-1] in self.parents:
            found.append(self.parents[found[-1]])
            if len(found) > DEEPEST + 1:
                raise TextflowError(f"The chart's subgraphs nest more than {DEEPEST} deep.")
        return found
