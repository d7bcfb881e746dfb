"""The stages in order, from a picture to its figures, arrows and labels."""

from dataclasses import dataclass
from functools import reduce

from numpy import ndarray
from PIL.Image import Image

from textflow_kit.pictures.arrows import Arrow, choose, measure, tangles
from textflow_kit.pictures.figures import Figure, find_figures
from textflow_kit.pictures.frames import borders, find_frames
from textflow_kit.pictures.geometry import Box, depth, filled, widen
from textflow_kit.pictures.labels import Label, attach, read_labels, title_parts
from textflow_kit.pictures.letters import loose_letters
from textflow_kit.pictures.lines import SHADOW, Port, find_ports, find_routes, without_shadows
from textflow_kit.pictures.overlaps import mend, spare_ink
from textflow_kit.pictures.page import FAINT, LETTER, NoChartError, Page, prepare


@dataclass(frozen=True)
class Tracing:
    page: Page
    figures: list[Figure]
    frames: dict[Box, list[Label]]  # with their titles
    thickness: ndarray  # of the lines: the ink without figures, frames and letters
    ports: list[Port]
    arrows: list[Arrow]
    labels: dict[int, Label]  # by the index of their arrow
    headings: list[Label]  # text around the chart
    strays: list[Label]  # text within the chart that belongs to nothing
    tangles: list[ndarray]  # points where two arrows could be followed either way
    unexplained: ndarray  # the ink that is left over
    faint: ndarray  # the strokes that were too pale to be ink


def trace(picture: Image) -> Tracing:
    page = prepare(picture)

    figures = find_figures(page)
    if not any(figure.text for figure in figures):
        raise NoChartError("The picture holds no flowchart: no shape with text in it was found.")
    clearance = depth(~filled(page.ink.shape, [figure.outline for figure in figures]))
    outside = clearance > 0

    frames = find_frames((page.darkness > 10) & outside, figures)
    framing = borders(outside.shape, frames)
    blocks, letters = loose_letters(page.ink & outside & ~framing, clearance)
    lines = without_shadows(page.ink & outside & ~framing & ~letters, page, clearance)
    if frames:
        lines |= page.ink & framing & (depth(~lines) < 16)  # where they cross

    thickness, ports = depth(lines), find_ports(lines, figures)
    routes = find_routes(thickness, ports, blocks)
    # An arrowhead may be half hidden, so its part on the figure's outline counts too.
    candidates = measure(routes, ports, depth(lines | page.ink & widen(outside, 1) & ~outside))
    arrows = mend(choose(candidates, ports), figures, thickness)

    texts, unexplained = read_labels(page, letters, spare_ink(arrows, thickness) & ~framing, arrows)
    titles = {frame: title_parts(frame, texts, arrows) for frame in frames}
    extent = reduce(Box.joined, [f.box for f in figures] + [Box.around(a.path) for a in arrows])
    texts = [text for text in texts if not any(text in title for title in titles.values())]
    headings = [text for text in texts if _is_heading(text.box, extent, arrows)]
    labels = attach([text for text in texts if text not in headings], arrows)
    strays = [text for text in texts if text not in (*headings, *labels.values())]

    faint = (page.darkness > FAINT) & (clearance > SHADOW) & ~framing & ~widen(page.ink, 7)
    for box in blocks:
        faint[box.grown(LETTER).window] = False  # the background of a label
    return Tracing(
        page,
        figures,
        titles,
        thickness,
        ports,
        arrows,
        labels,
        headings,
        strays,
        tangles(arrows, candidates),
        unexplained & (clearance > 2.5),
        faint,
    )


def _is_heading(text: Box, chart: Box, arrows: list[Arrow]) -> bool:
    apart = text.bottom < chart.top or text.top > chart.bottom
    return apart and all(text.distance(arrow.path).min() > 30 for arrow in arrows)
