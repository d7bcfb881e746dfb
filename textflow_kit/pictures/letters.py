"""Finds the letters outside the figures, and groups them into rows and rows into blocks."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.geometry import Blob, Box, blobs, depth
from textflow_kit.pictures.page import LETTER

WORD_GAP, ROW_GAP = 14, 24
TALLEST_ROW = 1.7 * LETTER


def loose_letters(ink: ndarray, clearance: ndarray) -> tuple[list[Box], ndarray]:
    """The blocks of letters that touch no line, and their ink. They are set aside for tracing.

    `clearance` is each pixel's distance from the nearest figure.
    """
    small = [blob for blob in blobs(ink) if fits_a_row(blob) and _is_free(blob, clearance)]
    letters = [blob.box for blob in small if _is_no_dash(blob)]
    found = rows([blob.box for blob in small if blob.box.height > 10] + letters)
    found = [row for row in found if any(map(row.holds, letters))]
    mask = np.zeros_like(ink)
    for blob in small:
        if any(row.grown(5).holds(blob.box) for row in found):
            mask[blob.box.window] |= blob.mask
    return blocks(found), mask


def fits_a_row(blob: Blob) -> bool:
    """Letters that run together make a long blob, but unlike a line it has many upright strokes."""
    width, height = blob.box.width, blob.box.height
    if height > TALLEST_ROW or width <= 1.3 * LETTER:
        return height <= TALLEST_ROW
    strokes = int(np.diff(blob.mask[height // 2], prepend=False).sum()) / 2
    return height > 8 and strokes > width / 16


def _is_free(blob: Blob, clearance: ndarray) -> bool:
    """Neither an arrowhead, nor the end of a line."""
    touching = blob.mask & (clearance[blob.box.window] < 2)
    return depth(np.pad(blob.mask, 1)).max() < 3.2 and not touching.any()


def _is_no_dash(blob: Blob) -> bool:
    return blob.box.height >= 8 and min(cv2.minAreaRect(blob.contour)[1]) > 5.5


def is_next_letter(row: Box, letter: Box) -> bool:
    return letter.left - row.right <= WORD_GAP


def is_next_row(block: Box, row: Box) -> bool:
    """The rows of a label are centred or flush left."""
    aligned = min(abs(row.left - block.left), abs(row.centre[0] - block.centre[0])) < 10
    return aligned and row.top - block.bottom < ROW_GAP


def rows(letters: list[Box], reads_on: Callable[[Box, Box], bool] = is_next_letter) -> list[Box]:
    def joins(row: Box, letter: Box) -> bool:
        both = row.joined(letter).height
        level = both < row.height + letter.height + 3 and both <= max(TALLEST_ROW, row.height)
        return level and reads_on(row, letter)

    return _grouped(sorted(letters), joins)


def blocks(rows: list[Box], reads_on: Callable[[Box, Box], bool] = is_next_row) -> list[Box]:
    def joins(block: Box, row: Box) -> bool:
        return block.grown(4).holds(row) or reads_on(block, row)

    return _grouped(sorted(rows, key=lambda row: row.top), joins)


def _grouped(boxes: list[Box], joins: Callable[[Box, Box], bool]) -> list[Box]:
    groups: list[Box] = []
    for box in boxes:
        for index, group in enumerate(groups):
            if joins(group, box):
                groups[index] = group.joined(box)
                break
        else:
            groups.append(box)
    return groups
