"""Paints a laid-out chart as SVG. It has no ids, styles, scripts or links, and is safe inline."""

import unicodedata
from collections.abc import Iterator, Mapping
from html import escape
from typing import NamedTuple

from textflow_kit.charts.drawing.curves import crossings, leaving
from textflow_kit.charts.drawing.layout import Layout, Placed
from textflow_kit.charts.drawing.lettering import FONT_SIZE, LINE_HEIGHT, Text, is_wide, set_text
from textflow_kit.charts.drawing.outlines import Point, coordinates, rounded
from textflow_kit.charts.structure import Edge, Structure

# A mark for a node or a subgraph (by id) or an edge (by index): a key of Theme.marks.
Marks = Mapping[str | int, str]

_MARGIN = 12
_FONTS = "'DejaVu Sans',Verdana,sans-serif"
_WIDE_FONTS = (
    "'Noto Sans CJK SC','PingFang SC','Microsoft YaHei','WenQuanYi Micro Hei','DejaVu Sans',"
    "sans-serif"
)


class Pen(NamedTuple):
    fill: str
    line: str
    width: float = 1.3


class Theme(NamedTuple):
    background: str | None
    ink: str
    node: Pen
    edge: Pen  # its fill is behind labels
    marks: dict[str, Pen]


# All text lies on a fill of its own, and lines are mid-toned, so any page can show through.
_AUTO = Theme(
    background=None,
    ink="#1f2430",
    node=Pen("#eceeff", "#7f86d9"),
    edge=Pen("#eef0f3", "#7b8494", 1.5),
    marks={
        "lit": Pen("#ffe3a3", "#e08600", 2.6),
        "missing": Pen("#ffdcd9", "#e0443a", 2.6),
        "extra": Pen("#c9f2e3", "#0f9d74", 2.6),
    },
)
THEMES = {
    "auto": _AUTO,
    "light": _AUTO._replace(background="#ffffff", edge=Pen("#eef0f3", "#414856", 1.5)),
    "dark": Theme(
        background="#16181d",
        ink="#e8eaf0",
        node=Pen("#2a2e47", "#8d94e8"),
        edge=Pen("#30343d", "#a9b1bf", 1.5),
        marks={
            "lit": Pen("#5c4210", "#ffb02e", 2.6),
            "missing": Pen("#5a2320", "#ff7a70", 2.6),
            "extra": Pen("#134636", "#3ddbaa", 2.6),
        },
    ),
}


def paint(
    chart: Structure, layout: Layout, marks: Marks, captions: Mapping[str, str], theme: Theme
) -> tuple[str, int, int, tuple[Point, ...]]:
    """The SVG text, its width and height, and where its marked nodes are.

    `captions` go on top, each in its mark's colour.
    """

    def pen(key: str | int, plain: Pen) -> Pen:
        return theme.marks.get(marks.get(key, ""), plain)

    shown = [index for index, edge in enumerate(chart.edges) if edge.visible]
    shown.sort(key=marks.__contains__)  # marked edges go over the others
    parts = [_frame(placed, pen(id, theme.edge)) for id, placed in layout.subgraphs.items()]
    for index in shown:
        parts += _edge(chart.edges[index], layout.routes[index].spline, pen(index, theme.edge))
    for id, placed in layout.subgraphs.items():
        if placed.outline.text.lines:
            tab = _title(placed, [layout.routes[index].spline for index in shown])
            parts.append(_shape(tab, pen(id, theme.edge)._replace(line="none"), theme.ink))
    for index in shown:
        if label := layout.routes[index].label:
            parts.append(_shape(label, pen(index, theme.edge)._replace(line="none"), theme.ink))
    parts += [_shape(placed, pen(id, theme.node), theme.ink) for id, placed in layout.nodes.items()]

    width, top, heading = layout.size.real, 0.0, []
    for caption, mark in captions.items():
        tab = _tab(set_text(caption, 420), Point(0, top))
        heading.append(_shape(tab, theme.marks.get(mark, theme.edge)._replace(width=1), theme.ink))
        width, top = max(width, tab.outline.size.real), top + tab.outline.size.imag + 8
    corner = Point((width - layout.size.real) / 2, top + 6 * bool(top))
    width, height = round(width) + 2 * _MARGIN, round(corner.imag + layout.size.imag) + 2 * _MARGIN
    page = f'x="{-_MARGIN}" y="{-_MARGIN}" width="{width}" height="{height}"'
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-_MARGIN} {-_MARGIN} {width} {height}" font-family="{_FONTS}" '
        f'font-size="{FONT_SIZE}" text-anchor="middle" stroke-linejoin="round">',
        *([f'<rect {page} fill="{theme.background}"/>'] if theme.background else []),
        *heading,
        f'<g transform="translate({coordinates(corner)})">',
        *parts,
        "</g></svg>\n",
    ]
    centres = (layout.nodes[id].centre for id in marks if id in layout.nodes)
    spots = tuple(centre + corner + Point(_MARGIN, _MARGIN) for centre in centres)
    return "\n".join(svg), width, height, spots


def _tab(text: Text, corner: Point) -> Placed:
    shape = rounded(round(text.width / 2) + 7, text.height / 2 + 1, 4, 4, text)
    return Placed(shape, corner + shape.size / 2)


def _title(frame: Placed, splines: list[list[Point]]) -> Placed:
    """A subgraph's title, as far left along its top as it can be without hiding an edge."""
    tab, centre = _tab(frame.outline.text, frame.centre - frame.outline.size / 2 + Point(5, 5))
    reach = tab.size.real / 2 + 6
    blocked = sorted(x for spline in splines for x in crossings(spline, centre.imag))
    x = centre.real
    for edge_x in blocked:
        if abs(edge_x - x) < reach:
            x = edge_x + reach
    fits = x + reach <= frame.centre.real + frame.outline.size.real / 2
    return Placed(tab, Point(x, centre.imag) if fits else centre)


def _frame(placed: Placed, pen: Pen) -> str:
    return (
        f'<path transform="translate({coordinates(placed.centre)})" d="{placed.outline.path}" '
        f'fill="{pen.line}" fill-opacity="0.08" stroke="{pen.line}" stroke-opacity="0.55" '
        f'stroke-width="{pen.width - 0.5:g}"/>'
    )


def _shape(placed: Placed, pen: Pen, ink: str) -> str:
    shape = placed.outline
    stroke = f'stroke="{pen.line}" stroke-width="{pen.width}"'
    fill = pen.line if shape.solid else pen.fill
    parts = [f'<path d="{shape.path}" fill="{fill}" {stroke * shape.stroked}/>']
    if shape.details:
        parts.append(f'<path d="{shape.details}" fill="none" {stroke}/>')
    baseline = shape.text_y - shape.text.height / 2 + FONT_SIZE + 0.5
    for number, line in enumerate(shape.text.lines):
        parts.append(_line(line, baseline + number * LINE_HEIGHT, ink))
    return f'<g transform="translate({coordinates(placed.centre)})">{"".join(parts)}</g>'


def _line(text: str, y: float, ink: str) -> str:
    fonts = ""
    if not text.isascii():
        if any(is_wide(character) and character.isalpha() for character in text):
            fonts = f' font-family="{_WIDE_FONTS}"'
        directions = (unicodedata.bidirectional(character) for character in text)
        if next((d for d in directions if d in ("L", "R", "AL")), "L") != "L":
            text = f"\u202b{text}\u202c"  # so that a closing "?" goes on the left
    return f'<text y="{y:g}" fill="{ink}"{fonts}>{escape(text, quote=False)}</text>'


def _edge(edge: Edge, spline: list[Point], pen: Pen) -> Iterator[str]:
    width = pen.width + 1.7 * (edge.stroke == "thick")
    stroke = f'stroke="{pen.line}" stroke-width="{width:g}"'
    head, length = edge.head, 6 + 2 * width
    for has_head in (edge.arrow.startswith("double"), head != "open"):
        if has_head:
            spline, d = _head(head, spline, length)
            outline = stroke if head == "cross" else ""
            yield f'<path d="{d}" fill="{pen.line}" {outline}/>'
        spline = spline[::-1]
    dashes = ' stroke-dasharray="4 4"' if edge.stroke == "dotted" else ""
    d = f"M{coordinates(spline[0])}C{' '.join(map(coordinates, spline[1:]))}"
    yield f'<path d="{d}" fill="none" {stroke}{dashes}/>'


def _head(kind: str, spline: list[Point], length: float) -> tuple[list[Point], str]:
    """The spline, shortened to make room for a head at its start, and the head's path."""
    tip = spline[0]
    rest = leaving(spline, lambda point: abs(point - tip) < length - 1)
    back = (rest[0] - tip) / (abs(rest[0] - tip) or 1) * length

    def at(along: float, across: float = 0) -> str:
        return coordinates(tip + back * Point(along, across))

    if kind == "circle":
        arc = f"A{length / 2:g},{length / 2:g} 0 0 0 "
        return rest, f"M{at(0.05)}{arc}{at(1.05)}{arc}{at(0.05)}Z"
    if kind == "cross":
        return spline, f"M{at(0.4, 0.45)}L{at(1.3, -0.45)}M{at(0.4, -0.45)}L{at(1.3, 0.45)}"
    return rest, f"M{at(0.05)}L{at(1.05, 0.45)}L{at(1.05, -0.45)}Z"
