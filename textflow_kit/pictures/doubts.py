"""Stage 8: check that the tracing accounts for the whole picture, and in one way only."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from textflow_kit.pictures.arrows import Arrow
from textflow_kit.pictures.geometry import Box, blobs, widen
from textflow_kit.pictures.tracing import Tracing

SURE_TEXT = 0.8  # the recogniser's confidence in a label's least certain character
LARGEST_SPECK = 190  # pixels, once widened: a stroke about as long as a letter is high


class Doubt(NamedTuple):
    box: Box
    reason: str


def find_doubts(tracing: Tracing) -> list[Doubt]:
    """The places where the chart's structure may be wrong, from top to bottom."""
    doubts = [*_about_ink(tracing), *_about_figures(tracing), *_about_arrows(tracing)]
    return sorted(doubts, key=lambda doubt: doubt.box.top)


def describe(doubt: Doubt, tracing: Tracing) -> str:
    """The reason, with the nearest label to find the place by."""
    named = [(f.box.distance(doubt.box.centre), f.text.words) for f in tracing.figures if f.text]
    return f'near "{min(named)[1]}": {doubt.reason}'


def text_warnings(tracing: Tracing) -> list[str]:
    """A sentence for each label that may be misspelt, and each text that was left out."""
    texts = [figure.text for figure in tracing.figures if figure.text]
    texts += [label.text for label in (*tracing.labels.values(), *tracing.frames.values()) if label]
    return [
        *(f'The label "{t.words}" may be misread.' for t in texts if t.confidence < SURE_TEXT),
        *(f'The text "{s.text.words}" is on no arrow, and was left out.' for s in tracing.strays),
    ]


def _about_ink(tracing: Tracing) -> Iterator[Doubt]:
    for blob in blobs(widen(tracing.unexplained, 3)):
        if blob.mask.sum() > LARGEST_SPECK:
            yield Doubt(blob.box, "ink that is no part of a shape, an arrow or a label")
    for stray in tracing.strays:
        if any(stray.box.distance(arrow.path).min() < 120 for arrow in tracing.arrows):
            yield Doubt(stray.box, f'the text "{stray.text.words}", which fits no arrow')


def _about_figures(tracing: Tracing) -> Iterator[Doubt]:
    leaving = Counter(arrow.figures[0] for arrow in tracing.arrows)
    arriving = Counter(arrow.figures[1] for arrow in tracing.arrows)
    for index, figure in enumerate(tracing.figures):
        if not leaving[index] and not arriving[index]:
            yield Doubt(figure.box, "a shape that no arrow touches")
        elif (
            not figure.text
            and figure.shape != "circle"
            and not (leaving[index] and arriving[index])
        ):
            yield Doubt(figure.box, "a junction without a way in or a way out")


def _about_arrows(tracing: Tracing) -> Iterator[Doubt]:
    for arrow in tracing.arrows:
        if not _has_clear_ends(arrow):
            yield Doubt(Box.around(arrow.path), "a line whose direction is unclear")
    for place in tracing.tangles:
        yield Doubt(Box.around(place[None]).grown(12), "two lines that cannot be told apart")


def _has_clear_ends(arrow: Arrow) -> bool:
    return arrow.heads == 1 and arrow.bulges[1] - arrow.bulges[0] > 0.25
