"""What each arrow joins, and the edges that arrows add up to where they meet one another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shapely import Geometry, LineString, Point, STRtree

from textflow_kit.charts.drawio.cells import Cell
from textflow_kit.charts.drawio.routes import route
from textflow_kit.errors import ParseError

TOUCH = 12  # the gap, in pixels, across which a loose end touches something
REACH = 60  # and across which it leads to a shape that it points at
MOST_MEETINGS = 300_000  # of one cell with another, on a page


class Index:
    """Finds the cells near a place."""

    def __init__(self, places: dict[Cell, Geometry]) -> None:
        self.places, self.cells = places, list(places)
        self.tree, self.found = STRtree(list(places.values())), 0

    def near(self, place: Geometry, gap: float) -> list[tuple[float, Cell]]:
        """Each with its distance, nearest first."""
        indices = sorted(self.tree.query(place, "dwithin", gap))
        self.found += len(indices)
        _check(self.found)
        gaps = place.distance(self.tree.geometries[indices])
        return sorted(zip(gaps, (self.cells[i] for i in indices), strict=True), key=lambda x: x[0])


class Link(NamedTuple):
    source: Cell
    target: Cell
    label: str
    arrow: str
    stroke: str


class Wires:
    """The arrows of a page. Each is first turned to run towards its head."""

    def __init__(self, arrows: list[Cell]) -> None:
        self.arrows = arrows
        self.remarks: set[Cell] = set()  # lines that only tie a note to a step
        self._effort = 0
        self.routes: dict[Cell, LineString] = {}
        self.heads: dict[Cell, int] = {}
        # What each arrow meets: how far along itself, the cell, and how far along that.
        self.meets: dict[Cell, list[tuple[float, Cell, float]]] = defaultdict(list)
        for arrow in arrows:
            is_block = not arrow.is_arrow or arrow.kind == "flexArrow"
            at_start = arrow.style.get("startArrow", "none") not in ("none", "", "oval")
            at_end = arrow.style.get("endArrow", "classic") not in ("none", "")
            self.heads[arrow] = (at_start + at_end) or is_block
            if line := route(arrow):
                self.routes[arrow] = line.reverse() if at_start and not at_end else line
            if at_start and not at_end:
                arrow.ends.reverse()
        self.index = Index(self.routes)

    def attach(self, steps: Index, others: Index) -> list[Cell]:
        """Join each loose end to what it touches. Returns the arrows that were joined so."""
        joined = []
        for arrow in self.arrows:
            for side, end in enumerate(arrow.ends):
                if isinstance(end, tuple) and arrow in self.routes:
                    touched = self._touched(arrow, side, steps, others)
                    for other in touched if touched and touched[0] in self.heads else ():
                        self._meet(arrow, side, other, self.routes[other].project(Point(end)))
                    if touched:
                        arrow.ends[side] = touched[0]
                        joined.append(arrow)
                elif isinstance(end, Cell) and end in self.heads:  # draw.io joins it to the middle
                    self._meet(arrow, side, end, self._length(end) / 2)
        return list(dict.fromkeys(joined))

    def _touched(self, arrow: Cell, side: int, steps: Index, others: Index) -> list[Cell]:
        """One shape, or the other arrows that pass there, or nothing if that is in doubt."""
        line = self.routes[arrow].reverse() if side else self.routes[arrow]
        tip, behind = line.interpolate(0), line.interpolate(1)
        far_end = arrow.ends[1 - side] if len(arrow.waypoints) < 2 else None

        def ahead(length: float) -> LineString:
            x, y = tip.x + (tip.x - behind.x) * length, tip.y + (tip.y - behind.y) * length
            return LineString([tip, (x, y)])

        def shape(index: Index, place: Geometry, gap: float) -> list[Cell]:
            found = [cell for _, cell in index.near(place, gap) if cell is not far_end]
            ranked = sorted(found, key=lambda cell: index.places[cell].distance(tip))
            gaps = [index.places[cell].distance(tip) for cell in ranked[:2]]
            return ranked[:1] if len(gaps) < 2 or gaps[1] - gaps[0] > 2 else []

        wires = [(gap, cell) for gap, cell in self.index.near(tip, TOUCH) if cell is not arrow]
        return (
            shape(steps, tip, 2)
            or shape(steps, ahead(TOUCH), 0)
            or [cell for gap, cell in wires if gap <= wires[0][0] + 2]
            or shape(steps, tip, TOUCH)
            or shape(steps, ahead(REACH), 0)
            or shape(others, tip, TOUCH)
        )

    def _meet(self, arrow: Cell, side: int, other: Cell, along: float) -> None:
        self.meets[arrow].append((side * self._length(arrow), other, along))
        self.meets[other].append((along, arrow, side * self._length(arrow)))

    def _length(self, arrow: Cell) -> float:
        return self.routes[arrow].length if arrow in self.routes else 0

    def pass_through(self, joint: Cell, arrows: Iterable[Cell]) -> None:
        """Let the flow pass through a dot or a piece of text, at which `arrows` end."""
        self.heads[joint] = 0
        for arrow in arrows:
            self._meet(arrow, arrow.ends.index(joint), joint, 0)

    def links(self) -> tuple[list[Link], list[Cell]]:
        """The links from shape to shape, and the arrows that are part of none."""
        links: list[Link] = []
        used: set[Cell] = set()
        arrows = [arrow for arrow in self.arrows if arrow not in self.remarks]
        for arrow in arrows:
            shapes = self._shapes(arrow)
            for side, source in shapes.items():
                if side and (self.heads[arrow] or len(shapes) == 2):
                    continue
                ways = list(self._follow(arrow, side))
                # Lines without heads that lead on to an arrow lead nowhere else.
                headed = [way for way in ways if self._is_directed(way[-1][-1])]
                for target, label, path in headed or ways:
                    is_new = headed or not used.issuperset(path)  # else found from its other end
                    if is_new and (target is not source or len(shapes) == 2 or headed):
                        links.append(Link(source, target, label, *self._look(path)))
                        used.update(path)
        return links, [arrow for arrow in arrows if arrow not in used]

    def _shapes(self, arrow: Cell) -> dict[int, Cell]:
        ends = enumerate(arrow.ends)
        return {i: end for i, end in ends if isinstance(end, Cell) and end not in self.heads}

    def _is_directed(self, arrow: Cell) -> bool:
        return bool(self.heads[arrow]) or len(self._shapes(arrow)) == 2

    def _follow(self, first: Cell, side: int) -> Iterator[tuple[Cell, str, list[Cell]]]:
        """The shapes that an arrow leads to, each with a label and the arrows on the way."""
        queue, seen = [(side * self._length(first), first.label, [first])], {first}
        reached = set()
        for entry, label, path in queue:
            arrow, is_directed = path[-1], self._is_directed(path[-1])
            for end, shape in self._shapes(arrow).items():
                is_exit = end if is_directed else arrow is not first
                if is_exit and shape not in reached:
                    reached.add(shape)
                    yield shape, label, path
            self._effort += len(self.meets[arrow]) + len(path)
            _check(self._effort)
            for here, other, there in self.meets[arrow]:
                is_ahead = not is_directed or here >= entry - TOUCH
                if is_ahead and other not in seen and other not in self.remarks:
                    seen.add(other)
                    # An arrow that is joined on its way does not lend its label.
                    is_whole = there <= TOUCH or not self._is_directed(other)
                    queue.append((there, (is_whole and other.label) or label, [*path, other]))

    def _look(self, path: list[Cell]) -> tuple[str, str]:
        heads = self.heads[path[0]] if len(path) == 1 else any(self.heads[x] for x in path)
        stroke = "dotted" if path[0].style.get("dashed") == "1" else "normal"
        return ["arrow_open", "arrow_point", "double_arrow_point"][heads], stroke


def _check(meetings: int) -> None:
    if meetings > MOST_MEETINGS:
        raise ParseError(
            f"This page's shapes and arrows meet over the limit of {MOST_MEETINGS:,} times."
        )
