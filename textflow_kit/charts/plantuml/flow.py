"""Builds the graph of a structured program, one step after another."""

from collections import Counter, defaultdict
from typing import NamedTuple

from textflow_kit.charts.structure import Edge, Node, Subgraph
from textflow_kit.errors import ParseError

MOST_EDGES = 200_000

# A node's id, or the number of a junction: a place where arrows meet, which is not a node.
Place = str | int


class Arrow(NamedTuple):
    """An arrow with one end known. While it is open, `place` is where it comes from."""

    place: Place
    label: str = ""
    stroke: str = "normal"

    def then(self, place: Place, label: str, stroke: str) -> "Arrow":
        """This arrow continued by another, which ends at `place`."""
        both = "\n".join(filter(None, (self.label, label)))
        return Arrow(place, both, self.stroke if stroke == "normal" else stroke)


class Flow:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.open: Arrow | None = None  # the arrow that the next step will receive
        self.arrows: dict[Place, list[Arrow]] = defaultdict(list)
        self.junctions = 0
        self.loop_exits: dict[Place, Place] = {}  # the decision that leads to each
        self.lane: str | None = None
        self.partitions: list[str] = []
        self.groups: dict[tuple[str | None, str], Subgraph] = {}
        self.counts: Counter[str] = Counter()

    def new_id(self, stem: str) -> str:
        self.counts[stem] += 1
        return f"{stem}{self.counts[stem]}"

    def junction(self) -> int:
        self.junctions += 1
        return self.junctions

    def step(self, label: str, shape: str) -> str:
        """Add a node, and let the flow pass through it."""
        id = self.new_id("n")
        self.nodes[id] = Node(id, label, shape)
        if group := self.group():
            group.nodes.append(id)
        self.through(id)
        return id

    def through(self, place: Place) -> None:
        self.lead_to(place)
        self.open = Arrow(place)

    def lead_to(self, place: Place) -> None:
        """End the open arrow at `place`."""
        if self.open:
            self.arrows[self.open.place].append(self.open._replace(place=place))
        self.open = None

    def describe(self, label: str, stroke: str) -> None:
        """Label the open arrow. After a loop that is the decision's way out, and not a `break`."""
        if self.open and self.open.place in self.loop_exits:
            arrows = self.arrows[self.loop_exits[self.open.place]]
            arrows[-1] = arrows[-1].then(self.open.place, label, stroke)
        elif self.open:
            self.open = self.open.then(self.open.place, label, stroke)

    def group(self) -> Subgraph | None:
        """The subgraph for a new node. A partition that crosses lanes has a part in each."""
        group = None
        for title in [*([self.lane] if self.lane is not None else []), *self.partitions]:
            key = (group.id if group else None, title)
            if key not in self.groups:
                self.groups[key] = Subgraph(self.new_id("group"), title, [])
                if group:
                    group.nodes.append(self.groups[key].id)
            group = self.groups[key]
        return group

    def edges(self) -> list[Edge]:
        """The arrows from node to node, followed through any junctions on the way."""
        edges: list[Edge] = []
        effort = 0
        for source in self.nodes:
            for first in self.arrows[source]:
                pending, seen = [first], set()
                while pending:
                    arrow = pending.pop()
                    effort += 1 + len(arrow.label) // 1000
                    if len(edges) > MOST_EDGES or effort > 3 * MOST_EDGES:
                        raise ParseError(f"The chart has more than {MOST_EDGES:,} edges.")
                    if arrow.place in seen:
                        continue
                    seen.add(arrow.place)
                    if isinstance(arrow.place, str):
                        edges.append(Edge(source, arrow.place, arrow.label, stroke=arrow.stroke))
                    else:
                        pending += [arrow.then(*on) for on in reversed(self.arrows[arrow.place])]
        return edges
