"""Convex outlines: the name of their shape, and what lies just outside them."""

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.geometry import Box, every_pixel, filled, length

TIP = 2.5  # half the height at which the tip of a diamond ends
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False) + np.pi / 48
_CIRCLE = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


def name_shape(hull: ndarray) -> tuple[str, float]:
    """Mermaid's name for the ideal shape that covers the hull best, and their overlap, up to 1."""
    box, hull = Box.around(hull), hull.astype(np.float32)
    area, reach = cv2.contourArea(hull), box.centre - box[:2]
    overlaps = {}
    for name, corners in _ideal_shapes(reach[0], reach[1], area).items():
        ideal = cv2.convexHull((np.array(corners) + box.centre).astype(np.float32))
        shared = cv2.intersectConvexConvex(hull, ideal)[0]
        overlaps[name] = shared / (area + cv2.contourArea(ideal) - shared)
    best = max(overlaps, key=overlaps.__getitem__)
    corners = box.centre + reach * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    if sum(length(hull - corner).min() < 2.5 for corner in corners) >= 3:
        best = "rect"
    elif best == "hex" and area < 0.68 * box.area:  # a diamond with blunt tips
        best = "diam"
    elif overlaps["ellipse"] > 0.93 and abs(box.width - box.height) < 0.1 * box.width:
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


def rings(hull: ndarray, count: int) -> ndarray:
    """Points all around the hull, one pixel outside it, then two, and so on up to `count`."""
    rim = every_pixel(np.r_[hull, hull[:1]])
    along = np.roll(rim, -3, axis=0) - np.roll(rim, 3, axis=0)
    outward = along[:, ::-1] * (1, -1) / np.maximum(length(along), 1)[:, None]
    return rim[::3] + np.arange(1, count + 1)[:, None, None] * outward[::3]


def expand(hull: ndarray, shape: str, margin: float) -> ndarray:
    """The outline `margin` pixels outside the hull. A sharp corner reaches much farther."""
    if shape == "diam":
        return _diamond_around(hull, margin)
    if shape.startswith(("lean", "trap")):
        return _trapezium_around(hull, margin)
    brush = np.sign(_CIRCLE) if shape in ("rect", "fr-rect") else _CIRCLE
    swept = (hull[:, None] + margin * brush).reshape(-1, 2)
    return cv2.convexHull(swept.astype(np.float32))[:, 0]


def _diamond_around(hull: ndarray, margin: float) -> ndarray:
    centre = Box.around(hull).centre
    x, y = np.abs(hull - centre).T
    slope = np.polyfit(x, y, 1)[0]
    half_height = (y - slope * x).max() + margin * np.hypot(1, slope)
    tip = (TIP - half_height) / slope
    half = np.array([(0, -half_height), (tip, -TIP), (tip, TIP)])
    return centre + np.r_[half, -half]


def _trapezium_around(hull: ndarray, margin: float) -> ndarray:
    box = Box.around(hull)
    rows = filled((box.height, box.width), [hull - box[:2]])
    left, right = rows.argmax(axis=1), box.width - 1 - rows[:, ::-1].argmax(axis=1)
    middle = np.arange(box.height // 4, 3 * box.height // 4)
    y = np.array([-margin, box.height - 1 + margin])
    corners = []
    for outward, x in (-1, left), (1, right):
        slope, start = np.polyfit(middle, x[middle], 1)
        side = start + slope * y + outward * margin * np.hypot(1, slope)
        corners.append(np.c_[side, y][::outward])
    return np.concatenate(corners) + box[:2]
