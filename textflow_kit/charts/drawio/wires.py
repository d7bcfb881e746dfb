"""What each arrow joins, and the edges that arrows add up to where they meet one another."""

from collections.abc import Iterator
from typing import NamedTuple

from shapely import Geometry, LineString, Point

from textflow_kit.charts.drawio.cells import Cell, Effort, Index

TOUCH = 12  # the gap, in pixels, across which a loose end touches something
REACH = 60  # and across which it leads to a shape that it points at


class Link(NamedTuple):
    source: Cell
    target: Cell
    label: str
    arrow: str
    stroke: str


def attach(arrow: Cell, wires: Index, steps: Index, texts: Index) -> bool:
    """Join each loose end to what it touches. Returns whether one was joined so."""
    was_loose = False
    for side, end in enumerate(arrow.ends):
        if isinstance(end, Cell) and end.is_wire:
            meet(arrow, side, end, end.route.length / 2)  # where draw.io joins it
        elif isinstance(end, tuple) and arrow.route:
            for other in (touched := _touched(arrow, side, wires, steps, texts)):
                if other.is_wire:
                    meet(arrow, side, other, other.route.project(Point(end)))
            if touched:
                arrow.ends[side], was_loose = touched[0], True
    return was_loose


def meet(arrow: Cell, side: int, other: Cell, along: float) -> None:
    """Let the flow pass between one end of an arrow and a place along another wire."""
    arrow.meets.append((side * arrow.route.length, other, along))
    other.meets.append((along, arrow, side * arrow.route.length))


def _touched(arrow: Cell, side: int, wires: Index, steps: Index, texts: Index) -> list[Cell]:
    """One shape, or the other arrows that pass there, or nothing if that is in doubt."""
    line = arrow.route.reverse() if side else arrow.route
    tip, behind = line.interpolate(0), line.interpolate(1)
    far_end = arrow.ends[1 - side] if len(arrow.waypoints) < 2 else None

    def ahead(length: float) -> LineString:
        x, y = tip.x + (tip.x - behind.x) * length, tip.y + (tip.y - behind.y) * length
        return LineString([tip, (x, y)])

    def closest(index: Index, place: Geometry, gap: float, but: object) -> list[Cell]:
        found = (cell for cell in index.near(place, gap) if cell is not but)
        gaps = {cell: index.places[cell].distance(tip) for cell in found}
        least = min(gaps.values(), default=0)
        return [cell for cell in gaps if gaps[cell] <= least + 2]

    def shape(index: Index, place: Geometry, gap: float) -> list[Cell]:
        found = closest(index, place, gap, but=far_end)
        return found if len(found) == 1 else []

    return (
        shape(steps, tip, 2)
        or shape(steps, ahead(TOUCH), 0)
        or closest(wires, tip, TOUCH, but=arrow)
        or shape(steps, tip, TOUCH)
        or shape(steps, ahead(REACH), 0)
        or shape(texts, tip, TOUCH)
    )


def trace(arrows: list[Cell]) -> tuple[list[Link], set[Cell]]:
    """The links from shape to shape, and the wires that are part of one."""
    links: list[Link] = []
    used: set[Cell] = set()
    effort = Effort()
    for arrow in (arrow for arrow in arrows if not arrow.ties_note):
        shapes = _shapes(arrow)
        for side, source in shapes.items():
            if side and _is_directed(arrow):
                continue
            ways = list(_follow(arrow, side, effort))
            # Lines without heads that lead on to an arrow lead nowhere else.
            headed = [way for way in ways if _is_directed(way[-1][-1])]
            for target, label, path in headed or ways:
                # Without a head, it may have been found from its other end, or lead straight back.
                if headed or (target is not source and not used.issuperset(path)):
                    links.append(Link(source, target, label, *_look(path)))
                    used.update(path)
    return links, used


def _shapes(wire: Cell) -> dict[int, Cell]:
    return {i: end for i, end in enumerate(wire.ends) if isinstance(end, Cell) and not end.is_wire}


def _is_directed(wire: Cell) -> bool:
    return bool(wire.heads) or len(_shapes(wire)) == 2


def _follow(first: Cell, side: int, effort: Effort) -> Iterator[tuple[Cell, str, list[Cell]]]:
    """The shapes that an arrow leads to, each with a label and the wires on the way."""
    queue, seen = [(side * first.route.length, first.label, [first])], {first}
    for entry, label, path in queue:
        wire, is_directed = path[-1], _is_directed(path[-1])
        for end, shape in _shapes(wire).items():
            is_exit = end if is_directed else wire is not first
            if is_exit and shape not in seen:
                seen.add(shape)
                yield shape, label, path
        effort.spend(len(wire.meets) + len(path))
        for here, other, there in wire.meets:
            is_ahead = not is_directed or here >= entry - TOUCH
            if is_ahead and other not in seen and not other.ties_note:
                seen.add(other)
                # An arrow that is joined on its way does not lend its label.
                is_whole = there <= TOUCH or not _is_directed(other)
                queue.append((there, (is_whole and other.label) or label, [*path, other]))


def _look(path: list[Cell]) -> tuple[str, str]:
    heads = path[0].heads if len(path) == 1 else any(wire.heads for wire in path)
    stroke = "dotted" if path[0].style.get("dashed") == "1" else "normal"
    return ["arrow_open", "arrow_point", "double_arrow_point"][heads], stroke
