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
    filled,
    points_of,
    sample,
    square,
    widen,
)
from textflow_kit.pictures.ocr import Text, read_text
from textflow_kit.pictures.outlines import expand, name_shape, rings
from textflow_kit.pictures.page import LETTER, Page

# The change of shade that ends a region. Pale shapes need the first; JPEG's noise, and text that
# nearly touches its outline, need the second.
FAINT_WALL, STRONG_WALL = 9, 40
THICKEST_OUTLINE = 14  # a double one included
LARGEST_SIGN = 4 * LETTER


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

    def displaces(self, other: "Figure") -> bool:
        """Lines enclose regions too, but those border on a figure that is more regular."""
        surrounds_a_sign = not other.text and self.box.holds(other.box)
        return self.regularity > other.regularity and not surrounds_a_sign


def find_figures(page: Page) -> list[Figure]:
    """The figures, from top to bottom."""
    change = _change(page.grey, page.scale)
    figures: list[Figure] = []
    for walls in (
        (change >= FAINT_WALL) | (_change(page.tint, page.scale / 1.5) >= FAINT_WALL),
        change >= STRONG_WALL,
    ):
        regions = [r for r in blobs(~walls) if r.box.left and r.box.top and r.box.area > 90]
        for region in sorted(regions, key=lambda region: region.box.area):
            settled = (figure.box for figure in figures if figure.regularity > 0.93)
            if any(box.holds(region.box) or region.box.grown(8).holds(box) for box in settled):
                continue
            if figure := _Candidate(page, region, regions).figure():
                rivals = [other for other in figures if figure.overlaps(other)]
                if all(map(figure.displaces, rivals)):
                    figures = [other for other in figures if other not in rivals] + [figure]
    return sorted(figures, key=lambda figure: (figure.box.centre[1] // LETTER, figure.box.left))


def _change(shades: ndarray, scale: float) -> ndarray:
    smooth = cv2.blur(shades, (2, 2), anchor=(0, 0))  # the anchor undoes the next line's shift
    change = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, square(2))
    return cv2.convertScaleAbs(change, alpha=max(1, scale / 1.4))  # enlarging softens every edge


class _Candidate:
    """A flat region, and what is measured to decide whether it is the inside of a figure."""

    def __init__(self, page: Page, region: Blob, regions: list[Blob]) -> None:
        self.page, self.region, self.regions, self.box = page, region, regions, region.box
        self.hull = cv2.convexHull(region.contour)[:, 0]
        self.solidity = cv2.contourArea(region.contour) / max(cv2.contourArea(self.hull), 1)

    def figure(self) -> Figure | None:
        if self.box.width < LETTER or self.box.height < 5 or self.solidity < 0.4:
            return None
        shape, overlap = name_shape(self.hull)
        if self.parts:
            shape, overlap = "fr-rect" if len(self.parts) == 2 else "cyl", 0.96
        if overlap < 0.9 - 2 / self.box.width:
            return None
        is_a_box = shape in ("rect", "rounded", "stadium", "fr-rect")
        if is_a_box and self.solidity < 0.85 and self.darkness <= 5:
            return None  # paper between figures: the text of a box keeps clear of its outline
        if self.is_sign(shape):
            return Figure(self.outline(shape), shape, None, overlap)
        # Where text does not explain a dent or a hole, this is a gap between lines and figures.
        if not self.frames_its_text() or self.dents > (0.08 if self.is_filled else 0.01):
            return None
        text = read_text(self.contrast * widen(self.marks, 3), self.marks)
        is_a_word = sum(map(str.isalnum, text.words)) > (0 if text.confidence > 0.8 else 2)
        if not (is_a_word or (text.words and self.solidity > 0.98)):
            return None
        return Figure(
            self.outline(shape), shape, text, overlap - self.dents - (1 - self.solidity) / 5
        )

    def is_sign(self, shape: str) -> bool:
        width, height = self.box.width, self.box.height
        if self.marks.any():  # then only a dot in a ring
            dot = self.marks.sum() > 0.68 * max(self.text_box.width, self.text_box.height) ** 2
            return shape == "circle" and dot
        if self.solidity < 0.9 or self.contrast.max() > 80 and (self.contrast > 80).mean() > 0.02:
            return False
        if shape == "diam":
            upright = abs(width - height) < 8 and width < LARGEST_SIGN
            return upright and self.is_outlined and self.is_filled
        if shape == "circle":
            return self.darkness > 100 and width < LARGEST_SIGN
        return self.darkness > 100 and height < LETTER and width > LARGEST_SIGN

    def frames_its_text(self) -> bool:
        if not self.marks.any():
            return False
        box, text = self.box, self.text_box
        leeway = 10 + 0.08 * box.width, 8 + 0.12 * box.height
        centred = (np.abs(text.centre - box.centre) <= leeway).all()
        # Without an outline or room around its text, it is the background of an edge's label.
        beside, above = box.width - text.width, box.height - max(text.height, LETTER + 4)
        roomy = (beside > 26 and above > 18) or (beside > 10 and above > 40)
        return centred and box.height > LETTER + 3 and (self.is_outlined or roomy)

    def outline(self, shape: str) -> ndarray:
        inked = np.flatnonzero(sample(self.page.ink, self.rings).mean(axis=1) > 0.5)
        return expand(self.whole, shape, 3 + inked.max(initial=0)).astype(np.float32)

    @cached_property
    def parts(self) -> list[Blob]:
        """The lid of a cylinder, or the two side strips of a subroutine."""
        is_blank = np.ptp(self.page.grey[self.box.window]) < STRONG_WALL
        if is_blank or cv2.contourArea(self.hull) < 0.75 * self.box.area:
            return []
        strips = [other for other in self.regions if _is_strip(other.box, self.box)]
        return strips if len(strips) == 2 else [r for r in self.regions if _is_lid(r, self.box)][:1]

    @cached_property
    def whole(self) -> ndarray:
        contours = [self.hull, *(part.contour for part in self.parts)]
        return cv2.convexHull(np.concatenate(contours))[:, 0]

    @cached_property
    def rings(self) -> ndarray:
        return rings(self.whole, THICKEST_OUTLINE)

    @cached_property
    def is_outlined(self) -> bool:
        return (sample(self.page.darkness, self.rings[:5]).max(axis=0) > 14).mean() > 0.85

    @cached_property
    def fill(self) -> int:
        return int(np.median(self.page.grey[self.box.window][self.region.mask]))

    @cached_property
    def darkness(self) -> float:
        """How much darker the fill is than the paper around the figure."""
        return float(np.median(sample(self.page.grey, self.rings[-1])) - self.fill)

    @cached_property
    def is_filled(self) -> bool:
        tint = np.median(self.page.tint[self.box.window][self.region.mask])
        tinted = abs(tint - np.median(sample(self.page.tint, self.rings[-1])))
        return max(abs(self.darkness), tinted) > 5

    @cached_property
    def inside(self) -> ndarray:
        """The region with its holes, and with the notches of letters that touch the outline."""
        border = self.region.contour if self.parts else self.hull
        return filled(self.region.mask.shape, [border - self.box[:2]])

    @cached_property
    def contrast(self) -> ndarray:
        grey = self.page.grey[self.box.window]
        return cv2.absdiff(grey, np.full_like(grey, self.fill)) * self.inside

    @cached_property
    def marks(self) -> ndarray:
        """The mask of what may be letters."""
        marks = self.contrast > max(40, 0.4 * self.contrast.max())
        for mark in blobs(marks):
            if mark.box.height > 2.2 * LETTER:  # a part of the outline, or of a line
                marks[mark.box.window] &= ~mark.mask
        # Scraps of a thin outline, or of an arrowhead on it, are on no row with anything else.
        inner = marks & ~widen(~np.pad(self.inside, 1), 4)[1:-1, 1:-1]
        marks &= widen(inner.any(axis=1, keepdims=True), 3)
        return marks & (marks.sum() >= 12)

    @cached_property
    def text_box(self) -> Box:
        return Box.around(points_of(self.marks, self.box))

    @cached_property
    def dents(self) -> float:
        """The share of the inside that is neither flat nor text."""
        points = points_of(self.inside & ~widen(self.region.mask | self.marks, 4), self.box)
        return (self.text_box.distance(points) > 4).sum() / self.inside.sum()


def _is_strip(strip: Box, body: Box) -> bool:
    level = abs(strip.top - body.top) + abs(strip.bottom - body.bottom) < 4
    beside = 0 < max(strip.left - body.right, body.left - strip.right) < 9
    return level and beside and strip.width < 24


def _is_lid(lid: Blob, body: Box) -> bool:
    box = lid.box
    on_top = box.top < body.top < box.bottom + 4 and abs(box.centre[0] - body.centre[0]) < 4
    fits = 0.5 < box.width / body.width < 1.1 and box.height < 0.6 * min(body.height, box.width)
    return on_top and fits and 0.62 < lid.mask.mean() < 0.9  # an ellipse fills 0.79 of its box
