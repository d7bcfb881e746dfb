"""Pairs the nodes of two charts: by label and, where labels repeat, by their surroundings."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from textflow_kit.charts.names import plain
from textflow_kit.charts.structure import Structure

EFFORT = 400_000  # nodes and links to visit; after that, what is still tied is paired in order

Place = tuple[bool, str]  # whether it is in the second chart, and its id
Colours = dict[Place, int]


def unspaced(label: str) -> str:
    """Without any space, since a picture may break a line where its chart's text has none."""
    return plain(label).replace(" ", "")


def labels(chart: Structure) -> dict[str, str]:
    """The text of everything at which an edge can end."""
    titles = {group.id: group.title for group in chart.subgraphs}
    return titles | {id: node.label for id, node in chart.nodes.items()}


def match_nodes(first: Structure, second: Structure) -> dict[str, str]:
    """For each node or subgraph of `first` that has a partner in `second`, the partner's id."""
    return _Matcher(first, second).match()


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
    def __init__(self, *charts: Structure) -> None:
        self.links: dict[Place, list[tuple[int, str, Place]]] = defaultdict(list)
        names = []
        for side, chart in zip((False, True), charts, strict=True):
            for id, label in labels(chart).items():
                names.append(((side, id), (id in chart.nodes, unspaced(label))))
            for edge in chart.visible_edges:
                source, target = (side, edge.source), (side, edge.target)
                way, label = int(not edge.two_way), unspaced(edge.label)
                self.links[source].append((way, label, target))
                self.links[target].append((-way, label, source))
        self.names = _numbered(names)
        self.unpaired = dict(self.names)
        self.paired: Colours = {}  # a colour for each pair, unlike any label's
        self.pairs: dict[str, str] = {}
        self.effort = 0

    def match(self) -> dict[str, str]:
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
