"""Draws what each stage found, and where a tracing is in doubt."""

import numpy as np
from numpy import ndarray
from PIL import Image, ImageDraw

from textflow_kit.models.images import ImageSource, open_picture
from textflow_kit.pictures.doubts import Doubt, find_doubts
from textflow_kit.pictures.geometry import Box
from textflow_kit.pictures.page import Page
from textflow_kit.pictures.tracing import trace

RED, BLUE, GREEN = "#d62728", "#1f77b4", "#2ca02c"
ARROW_COLOURS = [BLUE, "#ff7f0e", GREEN, "#9467bd", "#e377c2", "#17becf"]


def draw_stages(image: ImageSource) -> dict[str, Image.Image]:
    """A picture of each stage of tracing `image`, even if the chart is then refused.

    In order, they are "page", "ink", "figures", "lines", "arrows", "labels" and "doubts".
    """
    picture = open_picture(image)
    tracing = trace(picture)
    pale = Image.fromarray(191 + tracing.page.grey // 4).convert("RGB")
    stages = {
        "page": Image.fromarray(tracing.page.grey),
        "ink": Image.fromarray(~tracing.page.ink),
        "figures": pale.copy(),
        "lines": Image.fromarray(tracing.thickness == 0).convert("RGB"),
        "arrows": pale.copy(),
        "labels": pale.copy(),
        "doubts": mark(picture, tracing.page, find_doubts(tracing)),
    }
    figures, lines, arrows, labels = (
        ImageDraw.Draw(stages[name]) for name in ("figures", "lines", "arrows", "labels")
    )
    for frame in tracing.frames:
        figures.rectangle(frame, outline=BLUE, width=3)
    for figure in tracing.figures:
        figures.polygon(_pairs(figure.outline), outline=GREEN, width=3)
        figures.text(figure.box[:2], figure.shape, GREEN, anchor="ld", font_size=18)
    for port in tracing.ports:
        lines.circle(port.point.tolist(), 7, outline=RED, width=3)
    for index, arrow in enumerate(tracing.arrows):
        colour = ARROW_COLOURS[index % len(ARROW_COLOURS)]
        arrows.line(_pairs(arrow.path), colour, width=4)
        arrows.circle(arrow.path[-1].tolist(), 8, colour)
        if label := tracing.labels.get(index):
            labels.line(_pairs(arrow.path), colour, width=2)
            labels.rectangle(label.box.grown(4), "white", colour, width=2)
            labels.text(
                label.box.centre.tolist(), label.text.words, colour, anchor="mm", font_size=20
            )
    return stages


def mark(picture: Image.Image, page: Page, doubts: list[Doubt]) -> Image.Image:
    """A copy of the picture with a numbered red box around each doubtful place."""
    marked = picture.copy()
    pen = ImageDraw.Draw(marked)
    size = max(14, round(24 / page.scale))
    for number, doubt in enumerate(doubts, 1):
        box = Box.around(page.in_picture(np.reshape(doubt.box.grown(8), (2, 2))))
        pen.rectangle(box, outline=RED, width=size // 7)
        corner = max(box.left - size, 0), max(box.top, 0)
        pen.text(corner, str(number), RED, font_size=size, stroke_width=2, stroke_fill="white")
    return marked


def _pairs(points: ndarray) -> list[tuple[float, float]]:
    return [(x, y) for x, y in points.tolist()]
