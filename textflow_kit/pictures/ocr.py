"""Reads text with the recogniser that comes in RapidOCR's wheel. Nothing is downloaded."""

import unicodedata
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime
from numpy import ndarray

from textflow_kit.pictures.page import LETTER

FAINTEST_SPACE = 0.03  # the recogniser is apt to run words together around quotes
ROW_HEIGHT = 48  # what the recogniser takes


class Text(NamedTuple):
    words: str
    confidence: float  # in the least certain character


def read_text(darkness: ndarray, marks: ndarray) -> Text:
    """Read the rows of a label. `marks` is the mask of its letters in the image `darkness`."""
    if not darkness[marks].any():
        return Text("", 0)
    image = np.pad(255 - darkness * (255 / darkness[marks].max()), LETTER, constant_values=255)
    rows = []
    for top, bottom in _rows(marks):
        columns = np.flatnonzero(marks[top:bottom].any(axis=0))
        row = image[top + LETTER - 2 : bottom + LETTER + 2, columns[0] + 10 : columns[-1] + 27]
        spare = max(3, (32 - len(row)) // 2)
        rows.append(_read_row(np.pad(row, [(spare, spare), (0, 0)], constant_values=255)))
    words = " ".join(" ".join(row.words for row in rows).split())
    return Text(words, min(row.confidence for row in rows))


def _rows(marks: ndarray) -> list[tuple[int, int]]:
    """The top and bottom of each row of text. Dots and underscores join their row."""
    inked = np.flatnonzero(marks.any(axis=1))
    rows: list[tuple[int, int]] = []
    for run in np.split(inked, np.flatnonzero(np.diff(inked) > 1) + 1):
        joins = rows and run[-1] - rows[-1][0] < 1.6 * LETTER
        rows.append((rows.pop()[0] if joins else run[0], run[-1] + 1))
    return rows


def _read_row(row: ndarray) -> Text:
    session, alphabet = _recogniser()
    width = round(row.shape[1] * ROW_HEIGHT / row.shape[0])
    pixels = cv2.resize(row.astype(np.float32), (max(width, ROW_HEIGHT), ROW_HEIGHT)) / 127.5 - 1
    odds = session.run(None, {"x": np.stack([pixels] * 3)[None]})[0][0]
    # Each slice of the row names a character or a blank. A run of one name is one character.
    best = odds.argmax(axis=1)
    best[(best == 0) & (odds[:, -1] > FAINTEST_SPACE)] = len(alphabet) - 1
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    characters = [alphabet[index] for index in best[starts]]
    certainties = np.maximum.reduceat(odds.max(axis=1), starts)
    inked = [odd for odd, char in zip(certainties, characters, strict=True) if char.strip()]
    return Text(unicodedata.normalize("NFKC", "".join(characters)), float(min(inked, default=0)))


@cache
def _recogniser() -> tuple[onnxruntime.InferenceSession, list[str]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(cv2.getNumThreads(), 4)  # OpenCV counts the usable cores
    model = files("rapidocr") / "models" / "PP-OCRv6_rec_small.onnx"
    session = onnxruntime.InferenceSession(str(model), options)
    characters = session.get_modelmeta().custom_metadata_map["character"].splitlines()
    return session, ["", *characters, " "]
