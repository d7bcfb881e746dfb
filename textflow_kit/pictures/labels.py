"""Stage 6: read the text outside the figures, and give each label to its arrow or its frame."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np
from numpy import ndarray
from rapidfuzz.distance import Hamming
from scipy.optimize import linear_sum_assignment

from textflow_kit.pictures import letters
from textflow_kit.pictures.arrows import Arrow
from textflow_kit.pictures.geometry import Box, blobs, gaps, length, sample, widen
from textflow_kit.pictures.ocr import Text, read_text
from textflow_kit.pictures.page import LETTER, Page

BRANCH_WORDS = {"yes", "no", "true", "false"}
FARTHEST = 70  # of a label from its line


@dataclass(frozen=True)
class Label:
    box: Box
    text: Text


def read_labels(
    page: Page, loose: ndarray, spare: ndarray, arrows: list[Arrow]
) -> tuple[list[Label], ndarray]:
    """The labels, and the ink that is still unexplained.

    `loose` is the ink of loose letters. Those that touch a line are in `spare`, which is all the
    ink that is no part of an arrow.
    """
    marks, lines = loose | spare, _Lines(page, arrows)
    pieces = [blob.box for blob in blobs(marks) if letters.fits_a_row(blob) and blob.box.area > 6]
    rows = letters.rows(pieces, lines.is_next_letter)
    rows = [row for row in rows if row.height >= 9 and row.width > 5]
    labels, unexplained = [], spare.copy()
    for box in letters.blocks(rows, lines.is_next_row):
        text = _read(page, marks, box)
        is_a_word = sum(map(str.isalnum, text.words)) > 1 and text.confidence > 0.5
        if is_a_word or (text.words and loose[box.window].any()):
            labels.append(Label(box, text))
            around = box.grown(LETTER).window  # a label's background can be dark enough for ink
            unexplained[around] &= page.darkness[around] > page.darkness[box.window].max() / 2
            if text.words.casefold() in BRANCH_WORDS:  # its letters may lie across a corner
                unexplained[around] = False
            unexplained[box.window] = False
    # Where a line runs through all the letters of a short word, only scraps are left.
    for scraps in blobs(widen(unexplained, 6)):
        box = scraps.box.grown(-4)
        fits = 12 < box.height < 2.2 * LETTER and 12 < box.width < 4 * LETTER
        fits = fits and all(label.box.distance(box.centre) > LETTER for label in labels)
        if fits and (word := _as_branch_word(_read(page, marks, box))):
            labels.append(Label(box, word))
            unexplained[box.window] = False
    return labels, unexplained


class _Lines:
    """A line between two words either fades behind one label, or parts two labels."""

    def __init__(self, page: Page, arrows: list[Arrow]) -> None:
        paths = [arrow.path for arrow in arrows] or [np.zeros((1, 2))]
        darkness = cv2.dilate(page.darkness, np.ones((1, 7), np.uint8))  # paths wander sideways
        shades = [sample(darkness, path) for path in paths]
        self.points = np.concatenate(paths)
        self.owners = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
        self.faded = np.concatenate([shade < 0.7 * np.median(shade) for shade in shades])

    def is_next_letter(self, row: Box, letter: Box) -> bool:
        near = letters.is_next_letter(row, letter)
        if not 6 < letter.left - row.right <= 2 * letters.WORD_GAP:
            return near
        distances = Box(row.right - 2, row.top, letter.left + 6, row.bottom).distance(self.points)
        between = distances == 0
        if not between.any() or np.ptp(self.points[between, 1]) < 0.3 * row.height:
            return near
        if self.faded[distances < 14].sum() > 4 or row.width < LETTER:
            return True
        others = self.points[~np.isin(self.owners, self.owners[between])]
        return near and not (length(others - (row.left, row.centre[1])) < 40).any()

    def is_next_row(self, block: Box, row: Box) -> bool:
        if not letters.is_next_row(block, row):
            return False
        between = Box(row.left, block.bottom - 3, row.right, row.top + 3).distance(self.points) == 0
        return (between & ~self.faded).sum() < 0.7 * row.width


def _read(page: Page, marks: ndarray, box: Box) -> Text:
    """A line through the letters misleads, but so does the gap that erasing it leaves: try both."""
    window = box.grown(2).window
    readings = [read_text(page.darkness[window] * widen(marks[window], 2), marks[window])]
    for left, right in (0, 0), (9, 0), (0, 9):  # a whole letter may have gone with the line
        window = Box(box.left - left, box.top, box.right + right, box.bottom).grown(1).window
        if (page.ink[window] & ~marks[window]).any():
            readings.append(read_text(page.darkness[window], page.ink[window]))
    readings.sort(key=lambda text: -text.confidence)
    return next(filter(None, map(_as_branch_word, readings)), readings[0])


def _as_branch_word(text: Text) -> Text | None:
    """A line's stump reads as a stroke or spoils a letter, and a line hides the tail of a y."""
    word = text.words.strip("|/-_.,' ")
    word = "yes" if word == "ves" else word
    for known in BRANCH_WORDS:
        slips = Hamming.distance(word.casefold(), known) if len(word) == len(known) else np.inf
        if slips <= (len(known) > 2 and text.confidence < 0.9):
            spelt = known.upper() if word.isupper() else known.title() if word.istitle() else known
            return Text(spelt, text.confidence)
    return None


def title_parts(frame: Box, texts: list[Label], arrows: list[Arrow]) -> list[Label]:
    """The text along the top of a frame, unless it is on an arrow. Lines may cut it in parts."""
    along = [t for t in texts if frame.grown(3).holds(t.box) and t.box.top - frame.top < 2 * LETTER]
    for text in sorted(along, key=lambda text: text.box.top):
        parts = [other for other in along if abs(other.box.top - text.box.top) < LETTER / 2]
        for title in sorted(parts, key=lambda part: part.box), [text]:
            box = reduce(Box.joined, [part.box for part in title])
            whole = box.width < sum(part.box.width + 2 * LETTER for part in title)
            placed = abs(box.centre[0] - frame.centre[0]) < 12 or box.left - frame.left < 24
            if whole and (placed or all(_distance(box, arrow) > 14 for arrow in arrows)):
                return title
    return []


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
    return {int(a): labels[label] for label, a in pairs if distances[label, a] < 2 * FARTHEST}


def _distance(box: Box, arrow: Arrow) -> float:
    """Programs put a label on its line, or else to the right of it or above it."""
    gap = box.distance(arrow.path).min()
    if gap > FARTHEST:
        return np.inf
    anchors = np.array([box.centre, (box.left, box.centre[1]), (box.centre[0], box.bottom)])
    return min(*gaps(anchors, [arrow.path]) + (0, 4, 4), 20 + gap)
