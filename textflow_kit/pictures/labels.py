"""Stage 6: read the text outside the figures, and give each label to its arrow."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy import ndarray
from scipy.optimize import linear_sum_assignment

from textflow_kit.pictures.arrows import Arrow
from textflow_kit.pictures.geometry import Blob, Box, blobs, depth, length, sample, widen
from textflow_kit.pictures.ocr import Text, read_text
from textflow_kit.pictures.page import LETTER, Page

WORD_GAP, ROW_GAP = 14, 19
BRANCH_WORDS = {"yes", "no", "true", "false"}
FARTHEST = 70  # of a label from its line


@dataclass(frozen=True)
class Label:
    box: Box
    text: Text


def loose_letters(ink: ndarray, clearance: ndarray) -> tuple[list[Box], ndarray]:
    """The rows of letters that touch no line, and their ink. They are set aside for tracing."""
    small = [blob for blob in blobs(ink) if _fits_a_row(blob)]
    small = [blob for blob in small if _is_free(blob, clearance)]
    letters = [blob.box for blob in small if _is_letter(blob)]
    rows = _rows([blob.box for blob in small if blob.box.height > 10] + letters)
    rows = [row for row in rows if any(map(row.holds, letters))]
    mask = np.zeros_like(ink)
    for blob in small:
        if any(row.grown(5).holds(blob.box) for row in rows):
            mask[blob.box.window] |= blob.mask
    return rows, mask


def _fits_a_row(blob: Blob) -> bool:
    """Letters that run together make a long blob, but unlike a line it has many upright strokes."""
    if blob.box.height > 1.6 * LETTER or blob.box.width <= 1.3 * LETTER:
        return blob.box.height <= 1.6 * LETTER
    strokes = int(np.diff(blob.mask[blob.box.height // 2], prepend=False).sum()) / 2
    return blob.box.height > 8 and strokes > blob.box.width / 16


def _is_free(blob: Blob, clearance: ndarray) -> bool:
    """Neither an arrowhead, nor the end of a line."""
    touching = blob.mask & (clearance[blob.box.window] < 2)
    return depth(np.pad(blob.mask, 1)).max() < 3.2 and not touching.any()


def _is_letter(blob: Blob) -> bool:
    """Unlike the dash of a dashed line, that is."""
    return blob.box.height >= 8 and min(cv2.minAreaRect(blob.points.astype(np.int32))[1]) > 5.5


def _rows(
    letters: list[Box], arrows: Sequence[Arrow] = (), darkness: ndarray | None = None
) -> list[Box]:
    rows: list[Box] = []
    for letter in sorted(letters):
        for index, row in enumerate(rows):
            level = row.joined(letter).height <= max(1.7 * LETTER, row.height)
            if (
                level
                and min(row.bottom, letter.bottom) - max(row.top, letter.top) > -3
                and _reads_on(row, letter, arrows, darkness)
            ):
                rows[index] = row.joined(letter)
                break
        else:
            rows.append(letter)
    return rows


def _reads_on(row: Box, letter: Box, arrows: Sequence[Arrow], darkness: ndarray | None) -> bool:
    """A line between two words either runs behind one label, or has the next on its right."""
    gap = letter.left - row.right
    between = Box(row.right - 2, row.top, letter.left + 2, row.bottom)
    crossing = [
        a for a in arrows if 1 < gap <= 2 * WORD_GAP and between.distance(a.path).min() == 0
    ]
    if not crossing or darkness is None:
        return gap <= WORD_GAP
    shades = sample(darkness, crossing[0].path)
    hidden = np.median(shades[between.distance(crossing[0].path) == 0]) < 0.7 * np.median(shades)
    start = np.array([row.left, row.centre[1]])
    has_a_line = any(length(a.path - start).min() < 40 for a in arrows if a is not crossing[0])
    return hidden or row.width < LETTER or (gap <= WORD_GAP and not has_a_line)


def blocks(rows: list[Box]) -> list[Box]:
    """Rows that stand under one another, centred or flush left, are one label."""
    found: list[Box] = []
    for row in sorted(rows, key=lambda row: row.top):
        for index, block in enumerate(found):
            aligned = min(abs(row.left - block.left), abs(row.centre[0] - block.centre[0])) < 7
            if (aligned and row.top - block.bottom < ROW_GAP) or block.grown(4).holds(row):
                found[index] = block.joined(row)
                break
        else:
            found.append(row)
    return found


def read_labels(
    page: Page, letters: ndarray, spare: ndarray, arrows: list[Arrow]
) -> tuple[list[Label], ndarray]:
    """The labels, and the ink that is still unexplained.

    `spare` is the ink that is no part of an arrow. Letters that touch a line are in it.
    """
    marks = letters | spare
    pieces = [blob for blob in blobs(marks) if _fits_a_row(blob)]
    rows = [
        row
        for row in _rows([blob.box for blob in pieces], arrows, page.darkness)
        if row.height >= 9 and row.width > 5
    ]
    labels, unexplained = [], spare.copy()
    for box in blocks(rows):
        text, window = _read(page, marks, box), box.window
        if letters[window].any():
            is_text = bool(text.words)
        else:
            is_text = sum(map(str.isalnum, text.words)) > 1 and text.confidence > 0.5
        if is_text:
            labels.append(Label(box, text))
            for piece in pieces:
                if box.holds(piece.box):
                    unexplained[piece.box.window] &= ~piece.mask
    return labels, unexplained


def _read(page: Page, marks: ndarray, box: Box) -> Text:
    """A line through the letters misleads, but so does the gap that erasing it leaves: try both."""
    window = box.grown(2).window
    readings = [read_text(page.darkness[window] * widen(marks[window], 2), marks[window])]
    for left, right in (0, 0), (9, 0), (0, 9):
        window = Box(box.left - left, box.top, box.right + right, box.bottom).grown(1).window
        if (page.ink[window] & ~marks[window]).any():
            readings.append(read_text(page.darkness[window], page.ink[window]))
    for words, confidence in readings:
        plain = unicodedata.normalize("NFD", words).encode("ascii", "ignore").decode()
        if (
            plain.strip("|/-_.,' ").casefold() in BRANCH_WORDS
        ):  # a line's stump looks like an accent
            return Text(plain.strip("|/-_.,' "), confidence)
    return max(readings, key=lambda text: text.confidence)


def attach(labels: list[Label], arrows: list[Arrow]) -> dict[int, Label]:
    """The label of each arrow that has one, by the arrow's index."""
    if not labels or not arrows:
        return {}
    distances = np.array([[_distance(label.box, arrow) for arrow in arrows] for label in labels])
    # Of two lines that are as near, the label is for the one that is a choice among several.
    branches = Counter(arrow.figures[0] for arrow in arrows)
    weights = [30 if label.text.words.casefold() in BRANCH_WORDS else 10 for label in labels]
    distances += np.outer(weights, [branches[arrow.figures[0]] == 1 for arrow in arrows])
    pairs = zip(*linear_sum_assignment(np.minimum(distances, 2 * FARTHEST)), strict=True)
    return {
        arrow: labels[label] for label, arrow in pairs if distances[label, arrow] < 2 * FARTHEST
    }


def _distance(box: Box, arrow: Arrow) -> float:
    """Programs put a label on its line, or else to the right of it or above it."""
    gap = box.distance(arrow.path).min()
    if gap > FARTHEST:
        return np.inf
    on = length(arrow.path - box.centre).min()
    right = length(arrow.path - (box.left, box.centre[1])).min()
    above = length(arrow.path - (box.centre[0], box.bottom)).min()
    return min(on, 4 + right, 4 + above, 20 + gap)
