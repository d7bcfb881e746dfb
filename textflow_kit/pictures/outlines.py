"""Names the shape of a convex outline, by laying ideal shapes of the same size over it."""

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.geometry import Box, filled, length

TIP = 2.5  # half the height at which the tip of a diamond ends
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False) + np.pi / 48
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


def name_shape(hull: ndarray) -> tuple[str, float]:
    """Mermaid's name for the nearest shape, and their overlap from 0 to 1."""
    box, hull = Box.around(hull), hull.astype(np.float32)
    area = cv2.contourArea(hull)
    overlaps = {}
    for name, ideal in _ideal_shapes((box.width - 1) / 2, (box.height - 1) / 2, area).items():
        ideal = cv2.convexHull((np.array(ideal) + box.centre).astype(np.float32))
        shared = cv2.intersectConvexConvex(hull, ideal)[0]
        overlaps[name] = shared / (area + cv2.contourArea(ideal) - shared)
    best = max(overlaps, key=overlaps.__getitem__)
    if (
        overlaps["rect"] > 0.9
        and length(np.abs(hull - box.centre) - box.centre + box[:2]).min() < 2
    ):
        best = best if best.startswith(("lean", "trap")) and overlaps["rect"] < 0.99 else "rect"
    if area < 0.68 * box.width * box.height and best == "hex":  # a diamond with blunt tips
        best = "diam"
    if overlaps["ellipse"] > 0.93 and abs(box.width - box.height) < 0.1 * box.width:
        best = "circle"
    return best, max(overlaps.values())


def _ideal_shapes(x: float, y: float, area: float) -> dict[str, list | ndarray]:
    """Shapes that reach `x` and `y` from the origin, with corners cut to leave about `area`."""
    missing = max(4 * x * y - area, 0)
    cut = min(missing / (2 * y), x)
    radius = min(np.sqrt(missing / (4 - np.pi)), 0.8 * min(x, y))

    def rounded(radius: float) -> ndarray:
        return np.sign(_CIRCLE) * (x - radius, y - radius) + radius * _CIRCLE

    return {
        "rect": [(-x, -y), (x, -y), (x, y), (-x, y)],
        "diam": [(0, -y), (x, 0), (0, y), (-x, 0)],
        "ellipse": _CIRCLE * (x, y),
        "stadium": rounded(min(x, y)),
        "rounded": rounded(radius),
        "hex": [(cut - x, -y), (x - cut, -y), (x, 0), (x - cut, y), (cut - x, y), (-x, 0)],
        "lean-r": [(cut - x, -y), (x, -y), (x - cut, y), (-x, y)],
        "lean-l": [(-x, -y), (x - cut, -y), (x, y), (cut - x, y)],
        "trap-b": [(cut - x, -y), (x - cut, -y), (x, y), (-x, y)],
        "trap-t": [(-x, -y), (x, -y), (x - cut, y), (cut - x, y)],
    }


def expand(hull: ndarray, shape: str, margin: float) -> ndarray:
    """The outline `margin` pixels outside `hull`."""
    if shape == "diam":  # the sharp tips of a flat diamond reach far beyond its inside
        centre = Box.around(hull).centre
        x, y = np.abs(hull - centre).T
        slope, half_height = np.polyfit(x, y, 1)
        half_height = (y - slope * x).max() + margin * np.hypot(1, slope)
        tip = (TIP - half_height) / slope
        half = np.array([(0, -half_height), (tip, -TIP), (tip, TIP)])
        return centre + np.r_[half, -half]
    if shape.startswith(("lean", "trap")):  # and so do the corners of a flat parallelogram
        box = Box.around(hull)
        rows = filled((box.height, box.width), [hull - box[:2]])
        middle = np.arange(box.height // 4, 3 * box.height // 4)
        y = np.array([-margin, box.height - 1 + margin])
        corners = []
        for side, x in (-1, rows.argmax(axis=1)), (1, box.width - 1 - rows[:, ::-1].argmax(axis=1)):
            slope, start = np.polyfit(middle, x[middle], 1)
            corners.append(np.c_[start + slope * y + side * margin * np.hypot(1, slope), y][::side])
        return np.concatenate(corners) + box[:2]
    brush = np.sign(_CIRCLE) if shape in ("rect", "fr-rect") else _CIRCLE
    swept = (hull[:, None] + margin * brush).reshape(-1, 2)
    return cv2.convexHull(swept.astype(np.float32))[:, 0]
