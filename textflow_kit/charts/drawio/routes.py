"""Where an arrow runs. draw.io saves only its ends and waypoints, so this is an estimate."""

import math

from shapely import LineString, Point, get_coordinates
from shapely.ops import substring

from textflow_kit.charts.drawio.cells import XY, Cell, number

STUB = 20  # how far a right-angled arrow goes straight out of a shape

# Shapes that look like arrows, and where their tips are, as fractions of their size.
_TIPS = dict.fromkeys(["singleArrow", "arrow", "arrow_right"], (1.0, 0.5))
_TIPS |= {"arrow_down": (0.5, 1), "arrow_left": (0, 0.5), "arrow_up": (0.5, 0)}


def find_arrows(cells: list[Cell], joined: set[Cell]) -> list[Cell]:
    """The arrows among the cells, each given its route and turned to run towards its head."""
    for cell in cells:
        if cell.kind in _TIPS and not cell.is_wire and cell not in joined:  # else it is a step
            x, y = _TIPS[cell.kind]
            cell.is_wire, cell.ends = True, [cell.point_at(1 - x, 1 - y), cell.point_at(x, y)]
    arrows = [cell for cell in cells if cell.is_wire]
    for arrow in sorted(arrows, key=_ends_on_arrow):  # which needs the route of that one
        at_start = arrow.style.get("startArrow", "none") not in ("none", "", "oval")
        at_end = arrow.style.get("endArrow", "classic") not in ("none", "")
        arrow.heads = (at_start + at_end) or arrow.kind == "flexArrow"
        arrow.route = _route(arrow)
        if at_start and not at_end:
            arrow.ends, arrow.route = arrow.ends[::-1], arrow.route.reverse()
    return arrows


class _End:
    """The place where an arrow starts or stops, and the room that it has to slide in."""

    def __init__(self, end: Cell | XY, style: dict[str, str], port: str) -> None:
        self.point = end.centre if isinstance(end, Cell) else end
        self.room: XY = (0, 0)
        self.axis: int | None = None  # along which it must leave: 0 for x, 1 for y
        self.stub = self.point
        if isinstance(end, Cell) and f"{port}X" in style and f"{port}Y" in style:
            self.point = end.point_at(number(style[f"{port}X"]), number(style[f"{port}Y"]))
            out = [self.point[axis] - end.centre[axis] for axis in (0, 1)]
            self.axis = axis = int(abs(out[1]) * end.width >= abs(out[0]) * end.height)
            self.stub = _moved(self.point, axis, self.point[axis] + math.copysign(STUB, out[axis]))
        elif isinstance(end, Cell):
            self.room = end.width / 2, end.height / 2

    def faces(self, point: XY, room: XY = (0, 0)) -> int | None:
        """The axis along which a straight line leads from here to `point`, if one does."""
        for axis in (1, 0):
            side = 1 - axis
            if abs(point[side] - self.point[side]) <= self.room[side] + room[side] + 1:
                return axis
        return None


def _route(arrow: Cell) -> LineString:
    """The part that shows, from its source to its target. Empty if one of those is not known."""
    first, last = map(_anchor, arrow.ends)
    if first is None or last is None:
        return LineString()
    source, target = _End(first, arrow.style, "exit"), _End(last, arrow.style, "entry")
    match arrow.style.get("edgeStyle"):
        case "orthogonalEdgeStyle" | "segmentEdgeStyle" if arrow.waypoints:
            line = LineString(_through(source, target, arrow.waypoints))
        case "orthogonalEdgeStyle" | "segmentEdgeStyle":
            line = LineString(_direct(source, target))
        case "elbowEdgeStyle":
            line = LineString(_elbow(source, target, arrow))
        case _:
            line = LineString([source.point, *arrow.waypoints, target.point])
    if not line.length:
        return LineString()
    start = min(_crossings(line, first), default=0)
    stop = max(_crossings(line, last), default=line.length)
    return substring(line, start, stop) if stop - start > 1 else line


def _ends_on_arrow(arrow: Cell) -> bool:
    return any(isinstance(end, Cell) and end.is_wire for end in arrow.ends)


def _anchor(end: Cell | XY | None) -> Cell | XY | None:
    """draw.io attaches one arrow to the middle of another."""
    if isinstance(end, Cell) and end.is_wire:
        return end.route.interpolate(0.5, normalized=True).coords[0] if end.route else None
    return end


def _crossings(line: LineString, end: Cell | XY) -> list[float]:
    """How far along the line it crosses the outline of the shape at its end."""
    if not (isinstance(end, Cell) and end.width):
        return []
    return [line.project(Point(xy)) for xy in get_coordinates(line & end.outline.exterior)]


def _direct(source: _End, target: _End) -> list[XY]:
    facing = source.faces(target.point, target.room)
    leaves, enters = source.axis, target.axis
    if leaves is None:
        leaves = facing if facing is not None else 1 - enters if enters is not None else 0
    if enters is None:
        enters = facing if facing is not None else 1 - leaves
    a, b = source.stub, target.stub
    if leaves != enters:
        return [source.point, a, _moved(a, leaves, b[leaves]), b, target.point]
    outward = [end.stub[leaves] - end.point[leaves] for end in (source, target)]
    middle = (a[leaves] + b[leaves]) / 2
    if outward[0] * outward[1] > 0:  # both on one side, so it goes round
        middle = (max if outward[0] > 0 else min)(a[leaves], b[leaves])
    return [source.point, _moved(a, leaves, middle), _moved(b, leaves, middle), target.point]


def _elbow(source: _End, target: _End, arrow: Cell) -> list[XY]:
    axis = int(arrow.style.get("elbow") == "vertical")
    if not arrow.waypoints:
        facing = source.faces(target.point, target.room)
        axis = axis if facing is None else facing
    middle = (source.point[axis] + target.point[axis]) / 2
    middle = arrow.waypoints[0][axis] if arrow.waypoints else middle
    bends = [_moved(end.point, axis, middle) for end in (source, target)]
    return [source.point, *bends, target.point]


def _through(source: _End, target: _End, waypoints: list[XY]) -> list[XY]:
    """Each waypoint fixes one segment, and the segments take turns along the two axes."""
    start, stop = source.point, target.point
    axis = source.faces(waypoints[0])
    if axis is None:
        axis = source.axis or 0
    elif any(source.room):  # it slides along the shape's side, to leave in line with the waypoint
        start = _moved(start, 1 - axis, waypoints[0][1 - axis])
    if any(target.room) and (last := target.faces(waypoints[-1])) is not None:
        stop = _moved(stop, 1 - last, waypoints[-1][1 - last])
    points = [start]
    for point in [*waypoints, stop]:
        points += [_moved(points[-1], axis, point[axis]), point]
        if math.dist(points[-2], point) < 1:
            axis = 1 - axis
    return points


def _moved(point: XY, axis: int, value: float) -> XY:
    return (point[0], value) if axis else (value, point[1])
