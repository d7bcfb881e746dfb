"""The shapes and arrows on a draw.io page: what each says, and where it lies."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree.ElementTree import Element

from shapely import Geometry, LineString, Polygon, STRtree, box

from textflow_kit.charts.markup import break_lines, html_text, tidy_lines
from textflow_kit.charts.shapes import SHORT_NAMES
from textflow_kit.errors import ParseError

MOST_CELLS = 20_000
MOST_MEETINGS = 300_000  # of one cell with another, on a page
DEEPEST = 100

XY = tuple[float, float]

# Where draw.io's name for a shape is not also one of Mermaid's.
_SHAPES = {
    **dict.fromkeys(["ellipse", "terminator", "start_1"], "stadium"),
    **dict.fromkeys(["start_2", "on-page_reference", "startState", "or", "orEllipse"], "circle"),
    **dict.fromkeys(["doubleEllipse", "endState"], "dbl-circ"),
    **dict.fromkeys(["parallelogram", "data"], "lean-r"),
    **dict.fromkeys(["cylinder2", "cylinder3", "datastore"], "cyl"),
    **{"rhombus": "diam", "predefined_process": "fr-rect", "preparation": "hex", "note": "rect"},
    **{"document2": "doc", "multi-document": "docs", "manual_operation": "trap-t", "tape": "flag"},
    **{"manualInput": "sl-rect", "loopLimit": "notch-pent", "merge_or_storage": "flip-tri"},
}
_TURNS = {"south": 90, "west": 180, "north": 270}
_ALIGNED = {"left": 0, "top": 0, "center": 0.5, "middle": 0.5, "right": 1, "bottom": 1}


@dataclass(eq=False)
class Cell:
    label: str
    style: dict[str, str]
    is_wire: bool  # an arrow, or a joint at which arrows meet
    x: float = 0  # of its top left corner, on the page
    y: float = 0
    width: float = 0
    height: float = 0
    parent: Cell | None = None
    # The rest is for wires. Their source and target are each a cell, a loose point, or missing.
    ends: list[Cell | XY | None] = field(default_factory=list)
    waypoints: list[XY] = field(default_factory=list)
    heads: int = 0
    route: LineString = field(default_factory=LineString)  # empty, if it is not known
    # The other wires that it meets: how far along itself, which, and how far along that one.
    meets: list[tuple[float, Cell, float]] = field(default_factory=list)
    ties_note: bool = False  # to a step, and so is no part of the flow

    @cached_property
    def kind(self) -> str:
        """draw.io's name for its shape, without that of its library."""
        return self.style.get("shape", "").rpartition(".")[2]

    @property
    def is_text(self) -> bool:
        unpainted = self.style.get("strokeColor") == self.style.get("fillColor") == "none"
        return self.kind in ("text", "edgeLabel") or (unpainted and not self.kind)

    @property
    def shape(self) -> str:
        """Mermaid's nearest shape."""
        if self.style.get("perimeter") == "rhombusPerimeter" or self.kind.startswith("gateway"):
            return "diam"
        if self.style.get("shape") == "process":
            return "fr-rect"
        if self.kind == "ellipse" and self.width == self.height:
            return "circle"
        plain = "rounded" if self.style.get("rounded") == "1" else "rect"
        return _SHAPES.get(self.kind) or SHORT_NAMES.get(self.kind.replace("_", "-"), plain)

    @property
    def centre(self) -> XY:
        return self.x + self.width / 2, self.y + self.height / 2

    @cached_property
    def outline(self) -> Polygon:
        if self.shape == "diam":
            corners = [(0.5, 0.0), (1, 0.5), (0.5, 1), (0, 0.5)]
        else:
            corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
        return Polygon([self.point_at(*corner) for corner in corners])

    @property
    def ink(self) -> Polygon:
        """About where the letters are, in a box that may be far larger."""
        style, lines = self.style, self.label.split("\n")
        size = number(style.get("fontSize")) or 12
        lengths = [0.55 * size * len(line) for line in lines]
        rows = sum(1 + length // (abs(self.width) + 20) for length in lengths)
        width, height = min(max(lengths), self.width), min(1.2 * size * rows, self.height)
        usual = 0 if self.kind == "text" else 0.5
        left = self.x + _ALIGNED.get(style.get("align", ""), usual) * (self.width - width)
        top = self.y + _ALIGNED.get(style.get("verticalAlign", ""), usual) * (self.height - height)
        return box(left, top, left + max(width, 1), top + max(height, 1))

    def point_at(self, across: float, down: float) -> XY:
        """The point at these fractions of its size, once it is flipped and turned."""
        dx, dy = _turned(across - 0.5, down - 0.5, _TURNS.get(self.style.get("direction", ""), 0))
        dx *= -self.width if self.style.get("flipH") == "1" else self.width
        dy *= -self.height if self.style.get("flipV") == "1" else self.height
        dx, dy = _turned(dx, dy, number(self.style.get("rotation")))
        return round(self.centre[0] + dx, 2), round(self.centre[1] + dy, 2)

    def __str__(self) -> str:
        """For a warning: by its label, or an arrow by its ends."""
        if self.ends:
            return "arrow from {} to {}".format(*map(_end_name, self.ends))
        return repr(" ".join(self.label.split())[:40]) if self.label else "blank shape"

    def add_text(self, text: str) -> None:
        self.label = tidy_lines(self.label, text)


class Effort:
    """Counts meetings of cells, so that a page on which all lie in one heap is refused."""

    meetings = 0

    def spend(self, meetings: int) -> None:
        self.meetings += meetings
        if self.meetings > MOST_MEETINGS:
            raise ParseError(f"This page's cells meet over the limit of {MOST_MEETINGS:,} times.")


class Index:
    """Finds the cells near a place."""

    def __init__(self, places: dict[Cell, Geometry]) -> None:
        self.places, self.cells = places, list(places)
        self.tree, self.effort = STRtree(list(places.values())), Effort()

    def near(self, place: Geometry, gap: float = 0) -> list[Cell]:
        """Nearest first."""
        found = [self.cells[i] for i in sorted(self.tree.query(place, "dwithin", gap))]
        self.effort.spend(len(found))
        return sorted(found, key=lambda cell: place.distance(self.places[cell])) if gap else found


def _end_name(end: Cell | XY | None) -> str:
    if isinstance(end, Cell):
        return "another arrow" if end.ends else str(end) if end.label else "a blank shape"
    return f"the point ({end[0]:.0f}, {end[1]:.0f})" if end else "nowhere"


def number(text: str | None) -> float:
    """0 for what is missing, as in draw.io, and for the NaN that it sometimes writes."""
    try:
        value = float(text or 0)
    except ValueError:
        return 0
    return value if abs(value) < 1e9 else 0


def read_cells(model: Element) -> list[Cell]:
    """The visible cells. What is only part of one, such as a label or a row, is merged into it."""
    # Any element may wrap a cell, and then has its id and its label.
    written = [
        (element, inner)
        for element in model.iterfind("root/*")
        if (inner := element if element.tag == "mxCell" else element.find("mxCell")) is not None
    ]
    if len(written) > MOST_CELLS:
        raise ParseError(f"This page is over the limit of {MOST_CELLS:,} shapes and arrows.")
    by_id = {pair[0].get("id"): pair for pair in reversed(written) if pair[0].get("id")}
    made: dict[Element, Cell | None] = {}

    def cell_of(wrapper: Element, inner: Element, depth: int = 0) -> Cell | None:
        if inner not in made:
            if depth > DEEPEST:
                raise ParseError(f"Shapes nest over the limit of {DEEPEST} deep.")
            around = by_id.get(inner.get("parent"))
            parent = cell_of(*around, depth + 1) if around else None
            is_hidden = inner.get("visible") == "0" or (around and not parent)
            made[inner] = None if is_hidden else _cell(wrapper, inner, parent)
        return made[inner]

    drawn = {
        inner: cell
        for wrapper, inner in written
        if "1" in (inner.get("vertex"), inner.get("edge")) and (cell := cell_of(wrapper, inner))
    }
    for inner, cell in drawn.items():
        for side, name in enumerate(["source", "target"] if inner.get("edge") == "1" else []):
            if (joined := by_id.get(inner.get(name))) and joined[1] in drawn:
                cell.ends[side] = drawn[joined[1]]
    return list(dict.fromkeys(drawn.values()))


def _cell(wrapper: Element, inner: Element, parent: Cell | None) -> Cell:
    """A new cell, or else its parent, if it is a part of that."""
    style = _style(inner.get("style", ""))
    cell = Cell(_label(wrapper, style), style, inner.get("edge") == "1", parent=parent)
    geometry = inner.find("mxGeometry")
    geometry = Element("none") if geometry is None else geometry
    if parent and not cell.is_wire and _is_part(cell, parent, geometry.get("relative") == "1"):
        parent.add_text(cell.label)
        return parent

    def on_page(point: Element) -> XY:
        left, top = (parent.x, parent.y) if parent else (0, 0)
        return left + number(point.get("x")), top + number(point.get("y"))

    if cell.is_wire:
        points = {point.get("as"): on_page(point) for point in geometry.iterfind("mxPoint")}
        cell.ends = [points.get("sourcePoint"), points.get("targetPoint")]
        cell.waypoints = [on_page(point) for point in geometry.iterfind("Array/mxPoint")]
    else:
        cell.x, cell.y = on_page(geometry)
        cell.width, cell.height = number(geometry.get("width")), number(geometry.get("height"))
    return cell


def _is_part(cell: Cell, parent: Cell, is_relative: bool) -> bool:
    is_row = cell.is_text and parent.style.get("childLayout") == "stackLayout"
    in_table = cell.kind == "partialRectangle" and parent.kind in ("table", "tableRow")
    is_pinned = is_relative or cell.style.get("part") == "1"
    return parent.is_wire or (parent.width > 0 and (is_pinned or is_row or in_table))


def _style(text: str) -> dict[str, str]:
    """The settings in `rhombus;html=1`. A bare word names a shape, unless `shape` does."""
    settings = [setting.strip().partition("=") for setting in text.split(";")]
    names = [name for name, equals, _ in settings if name and not equals]
    return {"shape": names[0] if names else ""} | {key: value for key, _, value in settings}


def _label(wrapper: Element, style: dict[str, str]) -> str:
    text = wrapper.get("label") or wrapper.get("value") or ""
    if wrapper.get("placeholders") == "1":
        text = re.sub(
            r"%([\w-]++)%", lambda name: wrapper.get(name[1], name[0])[:200], text, count=50
        )
    return tidy_lines(html_text(break_lines(text)) if style.get("html") == "1" else text)


def _turned(x: float, y: float, degrees: float) -> XY:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return x * cos - y * sin, x * sin + y * cos
