"""Cubic Bézier splines: a first point, then two control points and an end for each segment."""

from collections.abc import Callable, Iterator

from textflow_kit.charts.drawing.outlines import Point

Region = Callable[[Point], bool]


def within(hull: list[Point], centre: Point) -> Region:
    """The inside of a convex, clockwise polygon that is placed at `centre`."""
    sides = [
        (centre + start, (end - start).conjugate())
        for start, end in zip(hull, hull[1:] + hull[:1], strict=True)
        if abs(end - start) > 0.01
    ]

    def contains(point: Point) -> bool:
        return all(((point - start) * side).imag >= 0 for start, side in sides)

    return contains


def leaving(spline: list[Point], inside: Region) -> list[Point]:
    """What is left of a spline from where it leaves a region; all of it, if it never does."""
    for index in range(0, len(spline) - 3, 3):
        segment = spline[index : index + 4]
        high = next((t for t in (0.5, 1.0) if not inside(_after(segment, t)[0])), None)
        if high is None:
            continue
        low = high - 0.5
        for _ in range(10):
            middle = (low + high) / 2
            low, high = (middle, high) if inside(_after(segment, middle)[0]) else (low, middle)
        return _after(segment, high) + spline[index + 4 :]
    return spline


def crossings(spline: list[Point], y: float) -> Iterator[float]:
    """Roughly where a spline crosses the horizontal line at `y`."""
    for index in range(0, len(spline) - 3, 3):
        segment = spline[index : index + 4]
        if (segment[0].imag > y) != (below := segment[3].imag > y):
            yield leaving(segment, lambda point: (point.imag > y) != below)[0].real  # noqa: B023


def _after(segment: list[Point], t: float) -> list[Point]:
    """The part of a segment beyond `t`, by de Casteljau's construction."""
    a, b, c, d = segment
    ab, bc, cd = a + (b - a) * t, b + (c - b) * t, c + (d - c) * t
    abc, bcd = ab + (bc - ab) * t, bc + (cd - bc) * t
    return [abc + (bcd - abc) * t, bcd, cd, d]
