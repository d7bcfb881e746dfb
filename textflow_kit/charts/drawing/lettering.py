"""Measures and wraps labels, in the one font that every installation has."""

import math
import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from PIL import ImageFont

FONT_SIZE = 14
LINE_HEIGHT = 19
LONGEST_LABEL = 1000

_IDEOGRAPHS = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_CLOSERS = "、。，．！？：；）」』】ー,.!?:;)"
# The pieces between which a line may break: a word or an ideograph, with the space after it.
_WORD = re.compile(rf"(?:[{_IDEOGRAPHS}][{_CLOSERS}]*|[^ {_IDEOGRAPHS}]+) ?")
_PART_OF_WORD = re.compile(r"[^_/.,(-]{1,24}[_/.,(-]? ?|.")
_NOT_IN_XML = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Text(NamedTuple):
    lines: list[str]
    width: float
    height: float


@cache
def font_file() -> str:
    """Matplotlib's copy of DejaVu Sans, found without the cost of importing Matplotlib."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(), size, layout_engine=ImageFont.Layout.BASIC)


def foreign_characters(text: str) -> str:
    """The visible characters that DejaVu Sans lacks."""
    return "".join(sorted(c for c in set(text) if not c.isascii() and not _in_font(c)))


@cache
def _in_font(character: str) -> bool:
    glyph, box = (bytes(_font(FONT_SIZE).getmask(c)) for c in (character, "\U000dfff0"))
    return glyph != box or unicodedata.category(character) == "Cf"


def is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


@cache
def _advance(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if is_wide(character):
        return FONT_SIZE * (1.25 if unicodedata.category(character) == "So" else 1)
    if not (character.isascii() or _in_font(character)):
        return FONT_SIZE * 0.8
    # At 2,048 pixels, advances are whole font units, so sizes are the same on every machine.
    width = _font(2048).getlength(character) * FONT_SIZE / 2048
    return width * 0.85 if unicodedata.bidirectional(character) == "AL" else width  # joined up


def width_of(text: str) -> float:
    return sum(map(_advance, text))


def set_text(label: str, measure: float = 200) -> Text:
    """`label` in lines of about `measure` pixels at most; a long text gets longer lines."""
    label = _NOT_IN_XML.sub("", label).strip()
    if len(label) > LONGEST_LABEL:
        label = label[:LONGEST_LABEL] + "…"
    measure = max(measure, math.sqrt(width_of(label) * LINE_HEIGHT * measure / 60))
    lines = [line for text in label.splitlines() for line in _wrap(" ".join(text.split()), measure)]
    return Text(lines, max(map(width_of, lines), default=0), len(lines) * LINE_HEIGHT)


def _wrap(text: str, measure: float) -> list[str]:
    if width_of(text) <= measure * 1.1:
        return [text]
    pieces = [
        (piece, width_of(piece))
        for word in _WORD.findall(text)
        for piece in (_PART_OF_WORD.findall(word) if width_of(word) > 280 else [word])
    ]
    lines = _fill(pieces, measure)
    # Narrow the lines while that adds none, so that no word is left alone on the last.
    while measure > 40 and len(narrower := _fill(pieces, measure := measure - 10)) == len(lines):
        lines = narrower
    return lines


def _fill(pieces: list[tuple[str, float]], measure: float) -> list[str]:
    lines, used = [""], 0.0
    for piece, width in pieces:
        if used and used + width > measure:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += width
    return [line.rstrip() for line in lines]
