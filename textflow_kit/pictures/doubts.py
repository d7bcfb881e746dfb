"""Stage 8: check that the tracing accounts for the whole picture, and in one way only."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from numpy import ndarray

from textflow_kit.pictures.arrows import SMOOTH, Arrow
from textflow_kit.pictures.geometry import Box, blobs, gaps, length, sample, square, widen
from textflow_kit.pictures.overlaps import SAME_END
from textflow_kit.pictures.page import LETTER
from textflow_kit.pictures.tracing import Tracing

SURE_TEXT = 0.8  # the recogniser's confidence in a label's least certain character
LARGEST_SPECK = 190  # pixels, once widened: a stroke about as long as a letter is high


class Doubt(NamedTuple):
    box: Box
    reason: str


def find_doubts(tracing: Tracing) -> list[Doubt]:
    """The places where the chart's structure may be wrong, from top to bottom."""
    checks = _about_ink, _about_figures, _about_arrows, _about_labels
    doubts = [doubt for check in checks for doubt in check(tracing)]
    return sorted(doubts, key=lambda doubt: doubt.box.top)


def describe(doubt: Doubt, tracing: Tracing) -> str:
    """The reason, with the nearest label to find the place by."""
    named = [(f.box.distance(doubt.box.centre), f.text.words) for f in tracing.figures if f.text]
    return f'near "{min(named)[1]}": {doubt.reason}'


def text_warnings(tracing: Tracing) -> list[str]:
    """A sentence for each label that may be misspelt, and each text that was left out."""
    texts = [figure.text for figure in tracing.figures if figure.text]
    texts += [label.text for label in chain(tracing.labels.values(), *tracing.frames.values())]
    return [
        *(f'The label "{t.words}" may be misread.' for t in texts if t.confidence < SURE_TEXT),
        *(f'The text "{h.text.words}" is on no arrow, and was left out.' for h in tracing.headings),
    ]


def _about_ink(tracing: Tracing) -> Iterator[Doubt]:
    # A path may cut a corner just before its head.
    heads = [arrow.path[-1:] for arrow in tracing.arrows if arrow.heads]
    for blob in blobs(widen(tracing.unexplained, 3)):
        if (gaps(blob.points, heads) > 30).sum() > LARGEST_SPECK:
            yield Doubt(blob.box, "ink that is no part of a shape, an arrow or a label")
    for blob in blobs(widen(tracing.faint, 2)):
        if max(blob.box.width, blob.box.height) > 3 * LETTER:
            yield Doubt(blob.box, "a line too pale to follow")


def _about_figures(tracing: Tracing) -> Iterator[Doubt]:
    sources, targets = ({arrow.figures[end] for arrow in tracing.arrows} for end in (0, 1))
    for index, figure in enumerate(tracing.figures):
        leads_on = index in sources or figure is tracing.figures[-1]
        if index not in sources | targets:
            yield Doubt(figure.box, "a shape that no arrow touches")
        elif not (figure.text or figure.shape == "circle" or (index in targets and leads_on)):
            yield Doubt(figure.box, "a junction without a way in or a way out")


def _about_arrows(tracing: Tracing) -> Iterator[Doubt]:
    thickness = cv2.dilate(tracing.thickness, square(5))
    for arrow in tracing.arrows:
        if not _has_clear_ends(arrow, tracing):
            yield Doubt(Box.around(arrow.path), "a line whose direction is unclear")
        if _doubles_back(arrow.path):
            yield Doubt(Box.around(arrow.path), "a line that could only be followed there and back")
        if _points_at_a_gap(sample(thickness, arrow.path)):
            yield Doubt(Box.around(arrow.path), "an arrow that ends at no shape")
    for place in (*tracing.tangles, *_kinks_at_crossings(tracing)):
        yield Doubt(Box.around(place[None]).grown(12), "two lines that cannot be told apart")


def _kinks_at_crossings(tracing: Tracing) -> Iterator[ndarray]:
    """A path that turns sharply where it meets another has probably changed lines there.

    Level and upright lines do join in that way, and a line may bend behind its label.
    """
    for index, arrow in enumerate(tracing.arrows):
        path = arrow.path
        before, here, after = path[:-50], path[25:-25], path[50:]
        coming, going = (np.arctan2(*step.T) for step in (here - before, after - here))
        sharp = np.cos(going - coming) < np.cos(np.radians(50))
        square_on = (np.abs(np.sin(2 * coming)) < 0.3) & (np.abs(np.sin(2 * going)) < 0.3)
        others = [other.path for other in tracing.arrows if other.ports[1] != arrow.ports[1]]
        kinks = here[sharp][gaps(here[sharp], [here[sharp & square_on]]) > 40]
        if index in tracing.labels:
            kinks = kinks[tracing.labels[index].box.distance(kinks) > 30]
        if len(kinks) and (distances := gaps(kinks, others)).min() < 2:
            yield kinks[distances.argmin()]


def _has_clear_ends(arrow: Arrow, tracing: Tracing) -> bool:
    """A line without a head is in doubt, since its head may be hidden or of an unknown kind."""
    if arrow.heads == 2:
        ends = [other.path[[0, -1]] for other in tracing.arrows if other is not arrow]
        # At a decision, it is rather two arrows that were drawn on top of each other.
        decides = any(tracing.figures[end].shape == "diam" for end in arrow.figures)
        return (
            not decides
            and arrow.price < SMOOTH
            and gaps(arrow.path[[0, -1]], ends).min() > SAME_END
        )
    return arrow.heads == 1 and arrow.bulges[1] - arrow.bulges[0] > 0.25


def _doubles_back(path: ndarray) -> bool:
    return bool((length(path[60:] - path[:-60]) < 3).any())


def _points_at_a_gap(profile: ndarray) -> bool:
    """Text that an arrowhead points at is a node without a shape, and not the arrow's label."""
    line, head = np.median(profile), profile[-20:].max()
    heads = np.flatnonzero(profile[20:-30] > max(line + 0.8 * (head - line), 3.5)) + 20
    return any((profile[place : place + 30] == 0).sum() > 8 for place in heads)


def _about_labels(tracing: Tracing) -> Iterator[Doubt]:
    for stray in tracing.strays:
        yield Doubt(stray.box, f'the text "{stray.text.words}", which fits no arrow')
    for index, label in tracing.labels.items():
        ends = tracing.arrows[index].figures
        for arrow in (a for other, a in enumerate(tracing.arrows) if other not in tracing.labels):
            gap = label.box.grown(-8).distance(arrow.path).min()
            if (arrow.figures[0] == ends[0] and gap < 20) or (
                arrow.figures[::-1] == ends and gap == 0
            ):
                yield Doubt(label.box, f'the label "{label.text.words}", which two arrows share')
