"""Stage 1: make every picture alike, so that later stages can measure in pixels.

A page is grey, its ink is darker than its paper, and its capitals are `LETTER` pixels high.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy import ndarray
from PIL.Image import Image
from scipy.spatial import KDTree

from textflow_kit.errors import TextflowError
from textflow_kit.pictures.geometry import blobs, square

LETTER = 18
MARGIN = 40  # of blank paper, so that no stage has to mind the page's edge
SMALLEST_LETTER = 5  # pixels of the picture
MOST_PIXELS = 60_000_000  # of the page
MOST_LETTERS = 10_000
FAINT = 16  # grey levels: too pale to trace, but not to see
FAINTEST_INK = 28  # grey levels; JPEG's noise is fainter


class NoChartError(TextflowError):
    """The picture holds nothing that could be traced."""


@dataclass(frozen=True)
class Page:
    grey: ndarray
    tint: ndarray  # how far from grey each pixel is: a pale fill may differ in nothing else
    darkness: ndarray  # how much darker each pixel is than the paper or the fill around it
    ink: ndarray  # the mask of all strokes: letters, outlines, lines and arrowheads
    scale: float  # pixels of the page to one of the picture

    def in_picture(self, points: ndarray) -> ndarray:
        return (points - MARGIN) / self.scale


def prepare(picture: Image) -> Page:
    grey = np.asarray(picture.convert("L"))
    shades = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel() / grey.size
    if np.ptp(np.flatnonzero(shades)) < FAINTEST_INK:
        raise NoChartError("The picture is blank.")
    # A drawing is mostly paper and a few flat fills.
    if np.sort(shades)[-16:].sum() < 0.6 or np.count_nonzero(np.diff(grey // 64)) > grey.size / 4:
        raise NoChartError(
            "The picture looks like a photograph or a scan. Only a chart that a program drew can "
            "be traced: export it as a PNG, or name a vision model."
        )
    if shades[:128].sum() > 0.5:
        grey = ~grey

    scale = LETTER / _letter_height(grey)
    if grey.size * scale**2 > MOST_PIXELS:
        raise NoChartError("The picture is too large for the size of its text. Crop or split it.")
    paper = np.median(np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    grey = np.pad(_scaled(grey, scale), MARGIN, constant_values=paper)
    red, green, blue = (np.asarray(band) for band in picture.split())
    tint = cv2.max(cv2.absdiff(red, blue), cv2.absdiff(green, blue))
    tint = np.pad(_scaled(tint, scale), MARGIN, constant_values=tint[0, 0])

    darkness = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, square(15))
    # A stroke ends where it has faded, whether it is black or pale.
    fading = np.clip(0.24 + 0.1 * scale, 0.42, 0.56)  # enlarging blurs
    faded = cv2.convertScaleAbs(cv2.dilate(darkness, square(7)), alpha=fading)
    return Page(grey, tint, darkness, (darkness > faded) & (darkness > FAINTEST_INK), scale)


def _scaled(shades: ndarray, scale: float) -> ndarray:
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(shades, None, fx=scale, fy=scale, interpolation=method)


def _letter_height(grey: ndarray) -> float:
    dark, light = _letter_heights(grey), _letter_heights(~grey)
    heights = light if len(light) > 1.5 * len(dark) else dark
    if max(len(dark), len(light)) > MOST_LETTERS:
        raise NoChartError(f"The picture has over {MOST_LETTERS:,} letters or specks. Crop it.")
    if len(heights) < 2:
        raise NoChartError("The picture holds no flowchart: no text was found in it.")
    heights = heights[heights < 3 * np.percentile(heights, 60)]
    height = float(np.percentile(heights, 78, weights=heights, method="inverted_cdf"))
    if height < SMALLEST_LETTER:
        raise NoChartError("The picture's text is too small to read. Export the chart larger.")
    return height


def _letter_heights(grey: ndarray) -> ndarray:
    """The heights of the dark marks that are shaped like letters and stand beside another."""
    marks = cv2.adaptiveThreshold(
        grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 51, 45
    )
    curved = [mark.box for mark in blobs(marks) if len(mark.contour) > 6]
    boxes = [box for box in curved if box.height >= max(4, box.width / 5)]
    left, top, right, bottom = np.reshape(boxes, (-1, 4)).T
    feet, height = np.c_[(left + right) / 2, 4 * bottom], bottom - top
    nearest = KDTree(feet).query(feet, k=[2])[0][:, 0]
    return height[nearest < 4 * height]
