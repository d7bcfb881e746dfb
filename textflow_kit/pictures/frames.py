"""Stage 3: find the frames of subgraphs."""

from itertools import combinations

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.figures import Figure
from textflow_kit.pictures.geometry import Box, blobs

SHORTEST_SIDE = 61
ROUNDEST_CORNER = 24


def find_frames(ink: ndarray, figures: list[Figure]) -> list[Box]:
    """The rectangles that are drawn around figures, from the smallest to the largest."""
    upright = _rectangles(ink)
    turned = [Box(b.top, b.left, b.bottom, b.right) for b in _rectangles(ink.T.copy())]
    frames: list[Box] = []
    for box in sorted(upright + turned, key=lambda box: box.area):
        is_new = all(np.abs(np.subtract(box, frame)).max() > 6 for frame in frames)
        held = [box.grown(12).holds(f.box) for f in figures if box.distance(f.outline).min() == 0]
        if is_new and held and all(held):
            frames.append(box)
    return frames


def _rectangles(ink: ndarray) -> list[Box]:
    """Boxes between two level lines of one length, whose ends are joined by upright lines."""
    level = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, SHORTEST_SIDE)))
    found = []
    lines = sorted((blob.box for blob in blobs(level)), key=lambda box: box.top)
    for top, bottom in combinations(lines, 2):
        aligned = abs(top.left - bottom.left) + abs(top.right - bottom.right) < 10
        if aligned and bottom.top - top.bottom > SHORTEST_SIDE:
            box = top.joined(bottom).grown(ROUNDEST_CORNER)
            between = ink[top.bottom + 12 : bottom.top - 12, box.left : box.right]
            sides = np.flatnonzero(between.mean(axis=0) > 0.75) + box.left
            left, right = sides[sides < top.left + 5], sides[sides > top.right - 5]
            if len(left) and len(right):
                found.append(Box(int(left[-1]), top.bottom - 1, int(right[0]) + 1, bottom.top + 1))
    return found


def borders(shape: tuple[int, ...], frames: list[Box]) -> ndarray:
    """The mask of the frames' own ink, whether their corners are square or round."""
    mask = np.zeros(shape, np.uint8)
    for frame in frames:
        left, top, right, bottom = frame.grown(1)
        cv2.rectangle(mask, (left, top), (right - 1, bottom - 1), 1, thickness=5)
        for x, inner_x in (left, left + 10), (right, right - 10):
            for y, inner_y in (top, top + 10), (bottom, bottom - 10):
                cv2.line(mask, (x, inner_y), (inner_x, y), 1, thickness=6)
    return mask.view(bool)
