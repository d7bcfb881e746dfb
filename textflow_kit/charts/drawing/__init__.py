"""Pictures of charts: SVG, PNG, Matplotlib axes, or a notebook's output."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textflow_kit.charts.drawing.layout import Layout, lay_out
from textflow_kit.charts.drawing.lettering import foreign_characters
from textflow_kit.charts.drawing.svg import THEMES, Marks, paint
from textflow_kit.charts.names import finder_for
from textflow_kit.charts.structure import Nesting, Structure
from textflow_kit.errors import TextflowError
from textflow_kit.files import save_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NODES, MOST_EDGES = 300, 450  # of a chart that is drawn whole
PART_NODES, PART_EDGES = 40, 70  # of the part that stands for a larger one
MOST_PIXELS_IN_NOTEBOOK = 12_000_000


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture of a chart. `complete` is false when it shows only a part of a large one."""

    svg: str
    width: int
    height: int
    spots: tuple[complex, ...]  # the centre of each marked node, as x + y * 1j
    summary: str
    complete: bool = True

    @cached_property
    def png(self) -> bytes:
        from textflow_kit.charts.drawing.raster import to_png

        return to_png(self.svg, self.width, self.height)

    def save(self, file: str | Path) -> None:
        """Write an .svg or a .png file. Another file of that name is kept, as NAME.1.bak."""
        path = Path(file)
        if path.suffix.lower() not in (".svg", ".png"):
            raise TextflowError(f"Cannot save a drawing as {path.name}: use .svg or .png.")
        save_bytes(path, self.png if path.suffix.lower() == ".png" else self.svg.encode())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Show the drawing on Matplotlib axes: by default, those of a new figure."""
        from PIL import Image

        if ax is None:
            from matplotlib import pyplot

            inches = min(1 / 96, 16 / max(self.width, self.height))
            figure = pyplot.figure(figsize=(self.width * inches, self.height * inches))
            ax = figure.add_axes((0, 0, 1, 1))
        ax.imshow(Image.open(io.BytesIO(self.png)))
        ax.set_axis_off()
        return ax

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        # The browser has fonts that this machine may lack, and paints only what is in view.
        if foreign_characters(self.svg) or self.width * self.height > MOST_PIXELS_IN_NOTEBOOK:
            return {"image/svg+xml": self.svg}, {}
        return {"image/png": self.png}, {"image/png": {"width": self.width}}

    def __repr__(self) -> str:
        return f"<Drawing: {self.summary}>"


def draw(chart: Structure, marks: Marks, legend: Mapping[str, str], theme: str) -> Drawing:
    """Draw a chart with marks on nodes and edges, under a legend of captions and their marks."""
    if theme not in THEMES:
        raise TextflowError(f"No theme {theme!r}. Use one of: {', '.join(THEMES)}.")
    small = len(chart.nodes) + len(chart.subgraphs) <= MOST_NODES and len(chart.edges) <= MOST_EDGES
    if small and (layout := lay_out(chart)):
        return Drawing(*paint(chart, layout, marks, legend, THEMES[theme]), chart.summary)
    part, marks = _part(chart, marks)
    if not (layout := lay_out(part)):
        part, layout = Structure({}, []), Layout(0j, {}, {}, {})
    legend = {f"Too large to draw whole: {chart.summary}.\nShown: {part.summary}.": "", **legend}
    painted = paint(part, layout, marks, legend, THEMES[theme])
    return Drawing(*painted, f"part of {chart.summary}", complete=False)


def lit(chart: Structure, highlight: Iterable[str], path: Iterable[str]) -> Marks:
    """The marks that light up the named nodes, and the edges along `path`."""
    stops = _find(chart, path)
    keys: list[str | int] = [id for ids in (*stops, *_find(chart, highlight)) for id in ids]
    for sources, targets in pairwise(stops):
        leaving = chart.graph.out_edges(sources, data=True)
        keys += [arc["edge"] for _, target, arc in leaving if target in targets]
    return dict.fromkeys(keys, "lit")


def _find(chart: Structure, names: Iterable[str]) -> list[list[str]]:
    """For each name, the id that it is, or else the ids of the nodes that it means."""
    ids = {*chart.nodes, *(group.id for group in chart.subgraphs)}
    names = [names] if isinstance(names, str) else map(str, names)
    return [[name] if name in ids else finder_for(chart).find(name) for name in names]


def _part(chart: Structure, marks: Marks) -> tuple[Structure, Marks]:
    """The nodes nearest to what is marked, or to the first node, and the marks that they keep."""
    nesting = Nesting(chart)
    marked = [
        id for key in marks for id in ([key] if isinstance(key, str) else chart.edges[key][:2])
    ]
    centres = [id for id in marked if id in chart.nodes]
    if groups := nesting.titles.keys() & marked:
        centres += [id for id in chart.nodes if not groups.isdisjoint(nesting.lineage(id))]
    rank: dict[str, int] = {}  # of the nodes shown, and of the subgraphs around them
    for place, node in enumerate(islice(chart.nearest(centres), PART_NODES)):
        for id in nesting.lineage(node):
            rank.setdefault(id, place)
    inside = [i for i, edge in enumerate(chart.edges) if rank.keys() >= {edge.source, edge.target}]
    # Where they are too many, marked edges come first, then those nearest to the centre.
    inside.sort(key=lambda i: (i not in marks, min(rank[id] for id in chart.edges[i][:2])))
    kept = sorted(inside[:PART_EDGES])
    part = Structure(
        {id: node for id, node in chart.nodes.items() if id in rank},
        [chart.edges[index] for index in kept],
        [
            group._replace(nodes=[id for id in group.nodes if id in rank])
            for group in chart.subgraphs
            if group.id in rank
        ],
        chart.direction,
    )
    renumbered: dict[str | int, str] = {id: marks[id] for id in rank if id in marks}
    return part, renumbered | {new: marks[old] for new, old in enumerate(kept) if old in marks}
