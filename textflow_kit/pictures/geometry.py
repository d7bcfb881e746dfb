"""Boxes, masks and paths. A point is (x, y), in pixels of the prepared page."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: ndarray) -> "Box":
        x, y, width, height = cv2.boundingRect(np.rint(points).astype(np.int32))
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> ndarray:
        return np.array([self.left + self.right - 1, self.top + self.bottom - 1]) / 2

    @property
    def window(self) -> tuple[slice, slice]:
        """The index of this box in an image."""
        return np.s_[max(self.top, 0) : self.bottom, max(self.left, 0) : self.right]

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def distance(self, points: ndarray) -> ndarray:
        """How far each point is from the box."""
        outside = np.maximum(np.subtract(self[:2], points), np.subtract(points, self[2:]))
        return length(np.maximum(outside, 0))


class Blob:
    """A connected part of a mask."""

    def __init__(self, contour: ndarray, whole: ndarray) -> None:
        x, y, width, height = cv2.boundingRect(contour)
        self.contour, self.box, self._whole = contour, Box(x, y, x + width, y + height), whole

    @cached_property
    def mask(self) -> ndarray:
        """Its pixels within its box."""
        pixels = self._whole[self.box.window].astype(np.uint8)
        cv2.floodFill(pixels, None, (self.contour[0] - self.box[:2]).tolist(), 2, flags=8)
        return pixels == 2

    @property
    def points(self) -> ndarray:
        return points_of(self.mask, self.box)


def blobs(mask: ndarray) -> list[Blob]:
    pixels = mask.astype(np.uint8)
    contours, family = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [Blob(c[:, 0], pixels) for i, c in enumerate(contours) if family[0, i, 3] < 0]


def points_of(mask: ndarray, box: Box) -> ndarray:
    """The points of a mask that covers `box`."""
    return np.argwhere(mask)[:, ::-1] + box[:2]


def square(side: int) -> ndarray:
    return np.ones((side, side), np.uint8)


def widen(mask: ndarray, radius: int) -> ndarray:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)


def depth(mask: ndarray) -> ndarray:
    """For each pixel of the mask, how far it is from the nearest pixel outside."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def filled(shape: tuple[int, ...], polygons: list[ndarray]) -> ndarray:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint(polygon).astype(np.int32)], 1)
    return mask.view(bool)


def sample(image: ndarray, points: ndarray) -> ndarray:
    pixels = np.rint(points).astype(int)
    return image[pixels[..., 1], pixels[..., 0]]


def length(vectors: ndarray) -> ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def gaps(points: ndarray, paths: list[ndarray]) -> ndarray:
    """How far each point is from the nearest of the paths; infinitely, if there is none."""
    return KDTree(np.concatenate([np.empty((0, 2)), *paths])).query(points)[0]


def every_pixel(path: ndarray) -> ndarray:
    """Points along a path, one pixel apart."""
    along = np.r_[0, length(np.diff(path, axis=0)).cumsum()]
    steps = np.arange(along[-1] + 1)
    return np.stack([np.interp(steps, along, path[:, axis]) for axis in (0, 1)], axis=1)
