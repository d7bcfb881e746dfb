"""How well one chart, such as a model's reading of a picture, matches the true one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.names import plain
from textflow_kit.charts.structure import Edge, Node

if TYPE_CHECKING:
    from textflow_kit.charts.drawing import Drawing

EFFORT = 400_000  # nodes and links to visit; after that, what is still tied is paired in order

Place = tuple[bool, str]  # whether it is in the second chart, and its id
Colours = dict[Place, int]
Keyed = list[tuple[Edge, Hashable]]


@dataclass(frozen=True, repr=False)
class Comparison:
    """`missing_` things are only in the true chart, and `extra_` ones only in the one read.

    An edge matches if its ends, its direction and its label do. Shapes, line styles, subgraphs
    and invisible links are not compared. A precision or recall over nothing is 1.
    """

    read: Chart
    true: Chart
    matches: dict[str, str]  # from ids in `read` to ids in `true`
    missing_nodes: list[Node]
    extra_nodes: list[Node]
    missing_edges: list[Edge]
    extra_edges: list[Edge]

    @property
    def node_precision(self) -> float:
        return _share(len(self.extra_nodes), len(self.read.nodes))

    @property
    def node_recall(self) -> float:
        return _share(len(self.missing_nodes), len(self.true.nodes))

    @property
    def edge_precision(self) -> float:
        return _share(len(self.extra_edges), len(self.read.visible_edges))

    @property
    def edge_recall(self) -> float:
        return _share(len(self.missing_edges), len(self.true.visible_edges))

    @property
    def exact(self) -> bool:
        return not (
            self.missing_nodes or self.extra_nodes or self.missing_edges or self.extra_edges
        )

    def draw(self, theme: str = "auto") -> Drawing:
        """The true chart with what was missed in red, and what was added to it in green."""
        from textflow_kit.charts.drawing import draw

        nodes = dict(self.true.nodes)
        marks: dict[str | int, str] = {node.id: "missing" for node in self.missing_nodes}
        ids = dict(self.matches)
        taken = set(_labels(self.true))
        ends = {end for edge in self.extra_edges for end in edge[:2]}
        for id, label in _labels(self.read).items():
            if id not in ids and (id in self.read.nodes or id in ends):
                ids[id] = id
                while ids[id] in taken:
                    ids[id] += "'"
                taken.add(ids[id])
                nodes[ids[id]] = self.read.nodes.get(id, Node(id, label))._replace(id=ids[id])
                marks[ids[id]] = "extra"
        edges = [*self.true.edges]
        missing = Counter(self.missing_edges)
        for index, edge in enumerate(edges):
            if missing[edge]:
                missing[edge] -= 1
                marks[index] = "missing"
        for edge in self.extra_edges:
            marks[len(edges)] = "extra"
            edges.append(edge._replace(source=ids[edge.source], target=ids[edge.target]))
        legend = {mark.title(): mark for mark in ("missing", "extra") if mark in marks.values()}
        both = replace(self.true, nodes=nodes, edges=edges)
        return draw(both, marks, legend or {"No differences": ""}, theme)

    def __repr__(self) -> str:
        return (
            f"<Comparison: nodes {len(self.missing_nodes)} missing, {len(self.extra_nodes)} extra; "
            f"edges {len(self.missing_edges)} missing, {len(self.extra_edges)} extra>"
        )


def compare_charts(read: Chart, true: Chart) -> Comparison:
    """Compare two charts by their labels, whatever their ids, notations, case and spacing.

    Nodes that share a label are told apart by what leads to them and follows them.
    """
    matches = _Matcher(read, true).match()
    found = set(matches.values())
    ours = [(e, _key(e, matches.get(e.source), matches.get(e.target))) for e in read.visible_edges]
    theirs = [(e, _key(e, e.source, e.target)) for e in true.visible_edges]
    return Comparison(
        read,
        true,
        matches,
        missing_nodes=[node for id, node in true.nodes.items() if id not in found],
        extra_nodes=[node for id, node in read.nodes.items() if id not in matches],
        missing_edges=_surplus(theirs, ours),
        extra_edges=_surplus(ours, theirs),
    )


def _share(wrong: int, total: int) -> float:
    return 1 - wrong / total if total else 1.0


def _key(edge: Edge, *ends: str | None) -> Hashable:
    """What two edges must share to match. `ends` are the true chart's ids, where it has them."""
    return frozenset(ends) if edge.two_way else ends, _unspaced(edge.label)


def _surplus(these: Keyed, those: Keyed) -> list[Edge]:
    unused = Counter(key for _, key in those)
    surplus = []
    for edge, key in these:
        unused[key] -= 1
        if unused[key] < 0:
            surplus.append(edge)
    return surplus


def _unspaced(label: str) -> str:
    """Without any space, since a picture may break a line where its chart's text has none."""
    return plain(label).replace(" ", "")


def _labels(chart: Chart) -> dict[str, str]:
    """The text of everything at which an edge can end."""
    titles = {group.id: group.title for group in chart.subgraphs}
    return titles | {id: node.label for id, node in chart.nodes.items()}


def _numbered(keys: Iterable[tuple[Place, Hashable]]) -> Colours:
    numbers: dict[Hashable, int] = {}
    return {place: numbers.setdefault(key, len(numbers)) for place, key in keys}


def _classes(colours: Colours) -> list[tuple[list[Place], list[Place]]]:
    """The places of each colour in the first chart and in the second, where both have some."""
    classes: dict[int, tuple[list[Place], list[Place]]] = defaultdict(lambda: ([], []))
    for place, colour in colours.items():
        classes[colour][place[0]].append(place)
    return [sides for sides in classes.values() if all(sides)]


class _Matcher:
    """Pairs the nodes of two charts: by label and, where labels repeat, by their surroundings."""

    def __init__(self, *charts: Chart) -> None:
        self.links: dict[Place, list[tuple[int, str, Place]]] = defaultdict(list)
        names = []
        for side, chart in zip((False, True), charts, strict=True):
            for id, label in _labels(chart).items():
                names.append(((side, id), (id in chart.nodes, _unspaced(label))))
            for edge in chart.visible_edges:
                source, target = (side, edge.source), (side, edge.target)
                way, label = int(not edge.two_way), _unspaced(edge.label)
                self.links[source].append((way, label, target))
                self.links[target].append((-way, label, source))
        self.names = _numbered(names)
        self.unpaired = dict(self.names)
        self.paired: Colours = {}  # a colour for each pair, unlike any label's
        self.pairs: dict[str, str] = {}
        self.effort = 0

    def match(self) -> dict[str, str]:
        """For each node or subgraph of the first chart that has a partner, the partner's id."""
        self.pair_the_unique(self.unpaired)
        while _classes(self.unpaired) and self.effort < EFFORT:
            self.pair_the_most_alike()
        for ours, theirs in _classes(self.unpaired):
            for one, other in zip(ours, theirs, strict=False):
                self.pair(one, other)
        return self.pairs

    def pair(self, one: Place, other: Place) -> None:
        self.pairs[one[1]] = other[1]
        self.paired[one] = self.paired[other] = -len(self.pairs)
        del self.unpaired[one], self.unpaired[other]

    def pair_the_unique(self, colours: Colours) -> bool:
        unique = [ours + theirs for ours, theirs in _classes(colours) if len(ours + theirs) == 2]
        for one, other in unique:
            self.pair(one, other)
        return bool(unique)

    def surroundings(self, place: Place, colours: Colours) -> list[tuple[int, str, int]]:
        self.effort += 1 + len(self.links[place])
        return sorted(
            (way, label, self.paired.get(end) or colours[end])
            for way, label, end in self.links[place]
        )

    def pair_the_most_alike(self) -> None:
        """Tell nodes apart by ever wider surroundings (colour refinement), and pair the surest."""
        colours = self.unpaired
        while self.effort < EFFORT:
            finer = _numbered(
                (place, (colour, *self.surroundings(place, colours)))
                for place, colour in colours.items()
            )
            if self.pair_the_unique(finer):
                return
            if not _classes(finer) or max(finer.values()) + 1 == len(set(colours.values())):
                break
            colours = finer
        # What is left is symmetric, or differs between the charts: take the most links in common.
        ours, theirs = _classes(colours)[0]
        links = {place: Counter(self.surroundings(place, self.unpaired)) for place in ours + theirs}

        def shared(pair: tuple[Place, Place]) -> int:
            self.effort += 1
            return (links[pair[0]] & links[pair[1]]).total()

        self.pair(*max(((one, other) for one in ours[:20] for other in theirs), key=shared))
