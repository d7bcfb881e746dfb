"""Stage 2: find the figures, which become the nodes.

A figure is a flat region of a regular shape with text in its middle. Without text, it is one of
the signs of an activity diagram: a dot to start or stop, or a diamond or a bar where arrows meet.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.geometry import (
    Blob,
    Box,
    blobs,
    every_pixel,
    filled,
    length,
    sample,
    square,
    widen,
)
from textflow_kit.pictures.ocr import Text, read_text
from textflow_kit.pictures.outlines import expand, name_shape
from textflow_kit.pictures.page import LETTER, Page

# The change of grey that ends a region. Text that nearly touches its outline, and JPEG's noise,
# need the first; pale shapes need the second.
WALLS = (9, 40)
THICKEST_OUTLINE = 14  # a double one included


@dataclass(frozen=True, eq=False)
class Figure:
    outline: ndarray  # its outer edge
    shape: str
    text: Text | None
    regularity: float  # 1 for an ideal shape without a dent

    @cached_property
    def box(self) -> Box:
        return Box.around(self.outline)

    def overlaps(self, other: "Figure") -> bool:
        return cv2.intersectConvexConvex(self.outline, other.outline)[0] > 4


def find_figures(page: Page) -> list[Figure]:
    """The figures, from top to bottom."""
    smooth = cv2.blur(page.grey, (2, 2), anchor=(0, 0))  # undoes the next line's shift
    change = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, square(2))
    figures: list[Figure] = []
    for wall in WALLS:
        regions = [
            r for r in blobs(change < wall / max(1, page.scale / 1.4)) if r.box.left and r.box.top
        ]
        regions = [r for r in regions if r.box.width * r.box.height > 90]
        for region in sorted(regions, key=lambda region: region.box.width * region.box.height):
            settled = (figure.box for figure in figures if figure.regularity > 0.93)
            if any(box.holds(region.box) or region.box.grown(8).holds(box) for box in settled):
                continue
            if figure := _as_figure(page, region, regions):
                # Lines enclose regions too, but those border on a figure that is more regular.
                rivals = [other for other in figures if figure.overlaps(other)]
                if all(
                    other.regularity < figure.regularity
                    and (other.text or not figure.box.holds(other.box))
                    for other in rivals
                ):
                    figures = [other for other in figures if other not in rivals] + [figure]
    return sorted(figures, key=lambda figure: (figure.box.centre[1] // LETTER, figure.box.left))


def _as_figure(page: Page, region: Blob, regions: list[Blob]) -> Figure | None:
    box = region.box
    if box.width < LETTER or box.height < 5:
        return None
    contour = region.contour - np.array(box[:2], np.int32)
    hull = cv2.convexHull(contour)[:, 0]
    solidity = cv2.contourArea(contour) / max(cv2.contourArea(hull), 1)
    if solidity < 0.4:
        return None
    shape, overlap = name_shape(hull)
    whole = hull + box[:2]
    if cv2.contourArea(hull) > 0.75 * box.width * box.height and (parts := _parts(region, regions)):
        whole = cv2.convexHull(np.concatenate([whole, *(part.points for part in parts)]))[:, 0]
        shape, overlap, hull = ("fr-rect" if len(parts) == 2 else "cyl"), 1, contour
    if overlap < 0.9 - 2 / box.width:
        return None

    grey, inside = page.grey[box.window], filled(region.mask.shape, [hull])
    fill = int(np.median(grey[region.mask]))
    contrast = cv2.absdiff(grey, np.full_like(grey, fill)) * inside
    rings = np.clip(_rings(whole), 0, np.array(page.ink.shape[::-1]) - 1)
    outlined = (sample(page.darkness, rings[:5]).max(axis=0) > 14).mean() > 0.85
    paper = np.median(sample(page.grey, rings[-1]))
    margin = 2 + max([1, *np.flatnonzero(sample(page.ink, rings).mean(axis=1) > 0.5) + 1])
    outline = expand(whole, shape, margin).astype(np.float32)

    marks = contrast > max(40, 0.4 * contrast.max())
    if marks.sum() < 12:
        is_sign = solidity > 0.9 and _is_sign(box, shape, paper - fill, outlined)
        return Figure(outline, shape, None, overlap) if is_sign else None
    for mark in blobs(marks):
        if mark.box.height > 2.2 * LETTER:  # a part of the outline, or of a line
            marks[mark.box.window] &= ~mark.mask
    if not marks.any():
        return None
    text = Box.around(np.argwhere(marks)[:, ::-1] + box[:2])
    if shape == "circle" and marks.sum() > 0.68 * max(text.width, text.height) ** 2:
        return Figure(outline, shape, None, overlap)  # a dot in a ring
    off_centre = np.abs(text.centre - box.centre) > (10 + 0.08 * box.width, 8 + 0.12 * box.height)
    padded = box.width - text.width > 22 and box.height - text.height > 18
    # Without an outline or room around its text, it is the background of an edge's label.
    if off_centre.any() or text.height < 7 or box.height < 22 or not (outlined or padded):
        return None
    # Where text does not explain a dent or a hole, this is a gap between lines and other figures.
    dents = inside & ~widen(region.mask | marks, 4)
    dents[Box(*np.subtract(text.grown(4), box[:2] * 2)).window] = False
    dented = dents.sum() / inside.sum()
    if dented > (0.08 if abs(paper - fill) > 5 else 0.01):
        return None
    words = read_text(contrast * widen(marks, 3), marks)
    return Figure(outline, shape, words, overlap - dented) if words.words else None


def _rings(hull: ndarray) -> ndarray:
    """Points all around a hull, at each distance that its outline may reach."""
    rim = every_pixel(np.r_[hull, hull[:1]])
    along = np.roll(rim, -3, axis=0) - np.roll(rim, 3, axis=0)
    outward = along[:, ::-1] * (1, -1) / np.maximum(length(along), 1)[:, None]
    distances = np.arange(1, THICKEST_OUTLINE + 1)[:, None, None]
    return rim[::3] + distances * outward[::3]


def _parts(region: Blob, regions: list[Blob]) -> list[Blob]:
    """The lid of a cylinder, or the two side strips of a subroutine."""
    box, lids, strips = region.box, [], []
    for other in regions:
        left, top, right, bottom = other.box
        if abs(left + right - box.left - box.right) < 8 and 0.5 < other.box.width / box.width < 1.1:
            flat = other.box.height < 0.6 * min(box.height, other.box.width)
            if flat and top < box.top < bottom + 4 and 0.62 < other.mask.mean() < 0.9:
                lids.append(other)
        elif abs(top - box.top) + abs(bottom - box.bottom) < 4 and other.box.width < 24:
            strips += [other] * (0 < max(left - box.right, box.left - right) < 9)
    return strips if len(strips) == 2 else lids[:1]


def _is_sign(box: Box, shape: str, darkness: float, outlined: bool) -> bool:
    if shape == "diam":
        return (
            outlined
            and abs(darkness) > 5
            and abs(box.width - box.height) < 8
            and box.width < 4 * LETTER
        )
    if darkness < 100:
        return False
    is_bar = (
        box.height < LETTER and box.width > 4 * LETTER and shape in ("rect", "rounded", "stadium")
    )
    return is_bar or (shape == "circle" and box.width < 4 * LETTER)
