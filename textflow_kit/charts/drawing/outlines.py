"""The outline of each shape around its text. The centre is (0, 0), and y grows downwards."""

import math
from typing import Any, NamedTuple

from textflow_kit.charts.drawing.lettering import LINE_HEIGHT, Text, set_text

Point = complex

# Shapes that mean the same as one that is drawn here, or look much like it.
_NEAREST = {
    "choice": "diam",
    "datastore": "cyl",
    "lin-cyl": "cyl",
    "lin-doc": "doc",
    "tag-doc": "doc",
    "docs": "doc",
    "flag": "doc",
    "cloud": "stadium",
    "bang": "ellipse",
    "curv-trap": "delay",
    "bow-rect": "h-cyl",
    "brace-r": "brace",
    "braces": "brace",
    "cross-circ": "circle",
    "fr-circ": "dbl-circ",
}
_MEASURES = {"diam": 130, "circle": 100, "dbl-circ": 100, "tri": 110, "flip-tri": 110}
_NO_TEXT = Text([], 0, 0)


class Outline(NamedTuple):
    hull: list[Point]  # a convex polygon, clockwise, at which arrows stop
    path: str  # SVG path data
    text: Text
    details: str = ""  # lines drawn over the outline
    text_y: float = 0
    solid: bool = False
    stroked: bool = True

    @property
    def size(self) -> Point:
        return 2 * Point(max(p.real for p in self.hull), max(p.imag for p in self.hull))


def outline(shape: str, label: str, sideways: bool = False) -> Outline:
    """A node in one of Mermaid's shapes; one that is not drawn here gets a rectangle."""
    shape = _NEAREST.get(shape, shape)
    text = set_text(label, _MEASURES.get(shape, 200))
    # Half the size of the text, and of a box around it.
    a, b = round(text.width / 2), round(max(text.height, LINE_HEIGHT) / 2)
    x, y = a + 16, b + 10
    slant = min(round(y * 0.7), 24)

    def polygon(*corners: tuple[float, float], text_y: float = 0) -> Outline:
        hull = [Point(*corner) for corner in corners]
        return Outline(hull, "M" + "L".join(map(coordinates, hull)) + "Z", text, text_y=text_y)

    def box(x: float, y: float, **changes: Any) -> Outline:
        return rounded(x, y, 3, 3, text)._replace(**changes)

    match shape:
        case "rounded":
            return rounded(x, y, 11, 11, text)
        case "stadium":
            radius = min(y, 32)
            return rounded(x + radius // 3, y, radius, radius, text)
        case "ellipse":
            x, y = round(a * 1.25) + 16, round(b * 1.45) + 8
            return rounded(x, y, x, y, text)
        case "circle":
            x = round(math.hypot(a, b)) + 8
            return rounded(x, x, x, x, text)
        case "dbl-circ":
            x = round(math.hypot(a, b)) + 11
            y = x - 4
            return rounded(x, x, x, x, text)._replace(details=rounded(y, y, y, y).path)
        case "sm-circ" | "f-circ":
            return rounded(7, 7, 7, 7)._replace(solid=True)
        case "fork":
            return rounded(*((4, 40) if sideways else (40, 4)), 2, 2)._replace(solid=True)
        case "diam":
            x = round(a + b * 1.6) + 14
            y = round(x / 1.6)
            return polygon((0, -y), (x, 0), (0, y), (-x, 0))
        case "hex":
            x, tip = x - 6, x - 6 + slant
            return polygon((-x, -y), (x, -y), (tip, 0), (x, y), (-x, y), (-tip, 0))
        case "lean-r" | "lean-l" | "trap-b" | "trap-t":
            # How far out each corner lies, clockwise from the top left.
            near, far = x - 8, x - 8 + slant * 1.3
            one, two = (near, far) if shape in ("lean-r", "trap-b") else (far, near)
            p, q, r, s = (one, two, one, two) if shape.startswith("lean") else (one, one, two, two)
            return polygon((-p, -y), (q, -y), (r, y), (-s, y))
        case "tri" | "flip-tri":
            x, y = a + 2 * b + 24, round((a + 2 * b + 24) * 0.55)
            if shape == "tri":
                return polygon((0, -y), (x, y), (-x, y), text_y=y - b - 5)
            return polygon((-x, -y), (x, -y), (0, y), text_y=b + 5 - y)
        case "notch-rect":
            return polygon((10 - x, -y), (x, -y), (x, y), (-x, y), (-x, 10 - y))
        case "notch-pent":
            return polygon((10 - x, -y), (x - 10, -y), (x, 10 - y), (x, y), (-x, y), (-x, 10 - y))
        case "sl-rect":
            return polygon((-x, 7 - y), (x, -y - 5), (x, y + 5), (-x, y + 5), text_y=4)
        case "odd":
            x += 6
            return box(x, y, path=f"M{-x},{-y}H{x}V{y}H{-x}L{12 - x},0Z")
        case "fr-rect":
            return box(x + 6, y, details=f"M{2 - x},{-y}V{y}M{x - 2},{-y}V{y}")
        case "lin-rect":
            return box(x + 4, y, details=f"M{4 - x},{-y}V{y}")
        case "div-rect":
            return box(x, y + 4, details=f"M{-x},{4 - y}H{x}")._replace(text_y=4)
        case "win-pane" | "st-rect":
            lines = f"M{-x - 4},{3 - y}H{x + 4}M{3 - x},{-y - 4}V{y + 4}"
            stack = f"M{-x - 4},{1 - y}H{x - 1}V{y + 4}"
            return box(x + 4, y + 4, details=stack if shape == "st-rect" else lines)
        case "tag-rect":
            return box(x, y, details=f"M{x - 12},{y}L{x},{y - 12}")
        case "cyl":
            lid = f"M{-x},{-y - 1}A{x},8 0 0 0 {x},{-y - 1}"
            return rounded(x, y + 9, x, 8, text)._replace(details=lid, text_y=5)
        case "h-cyl":
            lid = f"M{x + 3},{-y}A7,{y} 0 0 0 {x + 3},{y}"
            return rounded(x + 10, y, 7, y, text)._replace(details=lid)
        case "doc":
            return box(x, y + 3, path=f"M{-x},{-y - 3}H{x}V{y}Q{x / 2},{y - 9} 0,{y + 1}T{-x},{y}Z")
        case "delay":
            x += 4
            return box(x, y, path=f"M{-x},{-y}H{x - 18}A18,{y} 0 0 1 {x - 18},{y}H{-x}Z")
        case "brace":
            return box(x, y, details=f"M{6 - x},{-y}h-6V{y}h6", stroked=False)
        case "text":
            return box(x - 8, y - 4, stroked=False)
    return box(x, y)


def rounded(x: float, y: float, rx: float, ry: float, text: Text = _NO_TEXT) -> Outline:
    """The box from (-x, -y) to (x, y) with corners of these radii; at the extreme, an ellipse."""
    hull, path = [], []
    for quarter, (right, down) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)]):
        centre = Point(right * (x - rx), down * (y - ry))
        steps = 1 if max(rx, ry) < 5 else 6
        angles = [(quarter + step / steps) * math.pi / 2 for step in range(steps + 1)]
        arc = [centre + Point(rx * math.cos(angle), ry * math.sin(angle)) for angle in angles]
        hull += arc
        path.append(f"{coordinates(arc[0])}A{rx},{ry} 0 0 1 {coordinates(arc[-1])}")
    return Outline(hull, "M" + "L".join(path) + "Z", text)


def coordinates(point: Point) -> str:
    return f"{round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g}"
