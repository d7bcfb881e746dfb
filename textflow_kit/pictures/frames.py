"""Stage 3: find the frames of subgraphs."""

from itertools import combinations

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.figures import Figure
from textflow_kit.pictures.geometry import Box, blobs
from textflow_kit.pictures.page import NoChartError

MOST_FRAMES = 100
SHORTEST_SIDE = 61
ROUNDEST_CORNER = 24


def find_frames(ink: ndarray, figures: list[Figure]) -> list[Box]:
    """The rectangles that are drawn around figures, from the smallest to the largest."""
    upright = _rectangles(ink)
    turned = [Box(b.top, b.left, b.bottom, b.right) for b in _rectangles(ink.T.copy())]
    frames: list[Box] = []
    for box in sorted(upright + turned, key=lambda box: box.area):
        is_new = (np.abs(np.reshape(frames, (-1, 4)) - box).max(axis=1) > 6).all()
        held = [box.grown(12).holds(f.box) for f in figures if box.distance(f.outline).min() == 0]
        if is_new and held and all(held):
            frames.append(box)
        if len(frames) > MOST_FRAMES:
            raise NoChartError("The picture has too many frames to trace. Turn off its grid.")
    return frames


def _rectangles(ink: ndarray) -> list[Box]:
    """Boxes between two level lines of one length, whose ends are joined by upright lines."""
    level = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, SHORTEST_SIDE)))
    found = []
    lines = sorted((blob.box for blob in blobs(level)), key=lambda box: box.top)
    for top, bottom in combinations(lines, 2):
        aligned = abs(top.left - bottom.left) + abs(top.right - bottom.right) < 10
        if aligned and bottom.top - top.bottom > SHORTEST_SIDE:
            between = ink[top.bottom + 12 : bottom.top - 12]
            left = _upright(between, range(top.left + 4, top.left - ROUNDEST_CORNER, -1))
            right = _upright(between, range(top.right - 4, top.right + ROUNDEST_CORNER))
            if left and right:
                found.append(Box(left, top.bottom - 1, right + 1, bottom.top + 1))
    return found


def _upright(ink: ndarray, columns: range) -> int | None:
    """The first of the columns that is nearly all ink."""
    return next((x for x in columns if np.count_nonzero(ink[:, x]) > 0.75 * len(ink)), None)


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
