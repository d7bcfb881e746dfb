"""The stages in order, from a picture to its figures, arrows and labels."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy import ndarray
from PIL.Image import Image
from scipy.spatial import KDTree

from textflow_kit.pictures.arrows import Arrow, choose, measure, rivals, split_pairs
from textflow_kit.pictures.figures import Figure, find_figures
from textflow_kit.pictures.frames import borders, find_frames
from textflow_kit.pictures.geometry import Box, blobs, depth, filled, length, widen
from textflow_kit.pictures.labels import Label, attach, blocks, loose_letters, read_labels
from textflow_kit.pictures.lines import Port, find_ports, find_routes
from textflow_kit.pictures.page import FAINTEST_INK, NoChartError, Page, prepare


@dataclass(frozen=True)
class Tracing:
    page: Page
    figures: list[Figure]
    frames: dict[Box, Label | None]  # with their titles
    lines: ndarray  # the ink without figures and letters
    ports: list[Port]
    arrows: list[Arrow]
    labels: dict[int, Label]  # by the index of their arrow
    strays: list[Label]  # text that belongs to nothing, such as a heading
    tangles: list[ndarray]  # points where two arrows could be followed either way
    unexplained: ndarray  # the ink that is left over


def trace(picture: Image) -> Tracing:
    page = prepare(picture)
    figures = find_figures(page)
    if not any(figure.text for figure in figures):
        raise NoChartError("The picture holds no flowchart: no shape with text in it was found.")
    clearance = depth(~filled(page.ink.shape, [figure.outline for figure in figures]))
    ink = page.ink & (clearance > 0)
    frames = find_frames((page.darkness > FAINTEST_INK) & (clearance > 0), figures)
    framing = borders(ink.shape, frames)
    rows, letters = loose_letters(ink & ~framing, clearance)
    ink &= ~letters
    if frames:  # keep them where lines cross
        ink &= ~framing | widen(ink & ~framing, 8)

    thickness = depth(ink)
    ports = find_ports(ink, figures)
    candidates = measure(
        find_routes(thickness, ports, blocks(rows)),
        ports,
        depth(ink | page.ink & widen(clearance > 0, 1) & (clearance == 0)),
    )
    arrows = choose(candidates, ports)
    arrows = (
        split_pairs(arrows, _spare_ink(thickness, arrows), thickness)
        if any(a.bulges[0] > 0.5 for a in arrows)
        else arrows
    )
    texts, unexplained = read_labels(
        page, letters, _spare_ink(thickness, arrows) & ~framing, arrows
    )
    titles = {frame: next((t for t in texts if _is_title(t.box, frame)), None) for frame in frames}
    texts = [text for text in texts if text not in titles.values()]
    labels = attach(texts, arrows)
    strays = [text for text in texts if text not in labels.values()]
    tangles, unexplained = rivals(arrows, candidates), unexplained & (clearance > 2.5)
    for arrow in arrows:  # a path may cut a corner just before its head
        cv2.circle(
            unexplained.view(np.uint8), arrow.path[-1].astype(int).tolist(), 28, 0, cv2.FILLED
        )
    return Tracing(page, figures, titles, ink, ports, arrows, labels, strays, tangles, unexplained)


def _is_title(text: Box, frame: Box) -> bool:
    placed = abs(text.centre[0] - frame.centre[0]) < 12 or text.left - frame.left < 24
    return frame.grown(3).holds(text) and text.top - frame.top < 28 and placed


def _spare_ink(thickness: ndarray, arrows: list[Arrow]) -> ndarray:
    """The ink that is neither the line of an arrow nor a head on that line."""
    drawn = np.zeros(thickness.shape, np.uint8)
    for arrow in arrows:
        cv2.polylines(
            drawn, [np.rint(arrow.path[::3]).astype(np.int32)], False, 1, round(arrow.width) + 3
        )
    # Two lines that run side by side into one head are traced along the same one.
    for one, other in combinations(arrows, 2):
        if length(one.path[-1] - other.path[-1]) < 14:
            together = one.path[KDTree(other.path).query(one.path)[0] < 2]
            for point in np.rint(together[::4]).astype(int).tolist():
                cv2.circle(drawn, point, 12, 1, cv2.FILLED)
    spare = (thickness > 0) & ~drawn.view(bool)
    usual = np.median([arrow.width for arrow in arrows] or [2])
    for core in blobs((thickness > max(2.5, usual / 2 + 1.4)) & widen(drawn.view(bool), 4)):
        around = core.box.grown(16)
        from_core = depth(~np.pad(core.mask, 16))
        spare[around.window] &= from_core > thickness[core.box.window].max() + 1.5
        for barb in blobs(spare[around.window].copy()):
            if from_core[barb.box.window][barb.mask].max() < 14:
                spare[around.window][barb.box.window] &= ~barb.mask
    return spare
