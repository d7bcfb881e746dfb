"""Mends arrows that a crowded drawing hides in part, and finds the ink that is in no arrow."""

from dataclasses import replace
from itertools import combinations, permutations

import cv2
import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from textflow_kit.pictures.arrows import SMOOTH, Arrow
from textflow_kit.pictures.figures import Figure
from textflow_kit.pictures.geometry import (
    Box,
    blobs,
    depth,
    every_pixel,
    gaps,
    length,
    points_of,
    widen,
)

SAME_END = 14  # ends that are closer than this run into each other
THICK_END = 0.35  # the bulge of half an arrowhead


def mend(arrows: list[Arrow], figures: list[Figure], thickness: ndarray) -> list[Arrow]:
    arrows = _rejoined([_disentangled(arrow, arrows) for arrow in arrows], figures)
    if any(arrow.bulges[0] > 0.5 for arrow in arrows):
        spare = spare_ink(arrows, thickness)
        arrows = [part for arrow in arrows for part in _split(arrow, spare, thickness)]
    return sorted(arrows, key=lambda arrow: (arrow.figures, arrow.ports))


def _disentangled(arrow: Arrow, arrows: list[Arrow]) -> Arrow:
    """An arrow that starts beside another's head, or in a bundle, seems to have two heads."""
    if arrow.bulges[0] < THICK_END:
        return arrow
    others = [other for other in arrows if other is not arrow]
    heads = [other.path[-1:] for other in others if other.bulges[0] < THICK_END]
    at_tail, at_head = gaps(arrow.path[[0, -1]], heads) < SAME_END
    if at_head and not at_tail:
        if arrow.price > SMOOTH:  # lines with corners do share their heads
            return arrow
        arrow = arrow.turned()
    in_a_bundle = sum(other.ports[0] == arrow.ports[0] for other in others) > 1
    return (
        replace(arrow, bulges=(0, arrow.bulges[1])) if at_head != at_tail or in_a_bundle else arrow
    )


def _rejoined(arrows: list[Arrow], figures: list[Figure]) -> list[Arrow]:
    """A line that passes behind the corner of a figure seems to end there, and to start again."""
    for stump, rest in permutations(arrows, 2):
        for first in (stump, stump.turned()) if not stump.heads and rest.heads < 2 else ():
            for last in (rest,) if rest.heads else (rest, rest.turned()):
                if first.figures[1] == last.figures[0] and _passes(
                    first.path, figures[last.figures[0]], last.path
                ):
                    whole = Arrow(
                        (first.ports[0], last.ports[1]),
                        (first.figures[0], last.figures[1]),
                        (first.bulges[0], last.bulges[1]),
                        every_pixel(np.r_[first.path, last.path]),
                        first.price + last.price,
                        last.width,
                    )
                    return _rejoined(
                        [whole, *(a for a in arrows if a not in (stump, rest))], figures
                    )
    return arrows


def _passes(before: ndarray, figure: Figure, after: ndarray) -> bool:
    """Does one path go on in the other, after a straight gap near the figure's outline?"""
    if min(len(before), len(after)) < 20 or length(after[0] - before[-1]) > 120:
        return False
    start, end = before[-20], after[19]
    detour = length(np.diff([start, before[-1], after[0], end], axis=0)).sum() - length(end - start)
    hidden = (before[-1] + after[0]) / 2
    return detour < 1.5 and cv2.pointPolygonTest(figure.outline, hidden.tolist(), True) < 14


def _split(arrow: Arrow, spare: ndarray, thickness: ndarray) -> list[Arrow]:
    """Two arrows that run side by side, there and back, look like one with two heads."""
    box = Box.around(arrow.path).grown(12)
    beside = points_of(spare[box.window], box)
    distance, nearest = KDTree(arrow.path).query(beside)
    beside, nearest = beside[distance < 10], nearest[distance < 10]
    if arrow.bulges[0] <= 0.5 or len(set(nearest)) < max(12, 0.8 * len(arrow.path) - 55):
        return [arrow]
    shift = np.median(beside - arrow.path[nearest], axis=0)
    # The head that lies more to the side of the second line is that line's.
    tail, head = (_thickest(thickness, end) - end for end in arrow.path[[12, -12]])
    first = replace(arrow if (tail - head) @ shift > 0 else arrow.turned(), bulges=(0, 1))
    return [first, replace(first.turned(), path=first.path[::-1] + shift, bulges=(0, 1))]


def _thickest(thickness: ndarray, near: ndarray) -> ndarray:
    box = Box.around(near[None]).grown(10)
    return points_of(thickness[box.window] > 0.8 * thickness[box.window].max(), box).mean(axis=0)


def spare_ink(arrows: list[Arrow], thickness: ndarray) -> ndarray:
    """The ink that is neither the line of an arrow nor a head on that line."""
    drawn = np.zeros(thickness.shape, np.uint8)
    for arrow in arrows:
        path = np.rint(arrow.path[::3]).astype(np.int32)
        cv2.polylines(drawn, [path], False, 1, round(arrow.width) + 3)
    # Two lines that run side by side into one head are both traced along one of them.
    for one, other in combinations(arrows, 2):
        if length(one.path[-1] - other.path[-1]) < SAME_END:
            for point in one.path[gaps(one.path, [other.path]) < 2][::4].astype(int).tolist():
                cv2.circle(drawn, point, 12, 1, cv2.FILLED)
    spare = (thickness > 0) & (drawn == 0)

    line = np.median([arrow.width for arrow in arrows] or [2]) / 2
    for head in blobs((thickness > max(2.5, line + 1.4)) & widen(drawn.view(bool), 4)):
        if not any(_may_be_head_of(arrow.path, head.box.centre) for arrow in arrows):
            continue
        around, away = spare[head.box.grown(16).window], depth(~np.pad(head.mask, 16))
        around &= away > thickness[head.box.window].max() + 1.5
        for barb in blobs(around):
            if away[barb.box.window][barb.mask].max() < 14:
                around[barb.box.window] &= ~barb.mask
    for arrow in arrows:  # the long barbs of an open head
        box = Box.around(arrow.path[-1:]).grown(30)
        for barb in blobs(around := spare[box.window]):
            if length(barb.contour + box[:2] - arrow.path[-1]).max() < 26:
                around[barb.box.window] &= ~barb.mask
    return spare


def _may_be_head_of(path: ndarray, point: ndarray) -> bool:
    """Heads are at the ends, or on a level or upright stretch, as in activity diagrams."""
    distances = length(path - point)
    nearest = int(distances.argmin())
    legs = path[max(nearest - 25, 0) : nearest + 1], path[nearest : nearest + 25]
    is_square = any(np.ptp(leg, axis=0).min() < 3 for leg in legs)
    return distances[nearest] < 12 and (distances[[0, -1]].min() < 24 or is_square)
