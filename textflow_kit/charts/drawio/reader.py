"""Reads a draw.io page as a person would: which shapes are steps, and what belongs to them."""

from collections import Counter, defaultdict
from xml.etree.ElementTree import Element

from shapely import Point

from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.drawio.captions import ink, place_labels
from textflow_kit.charts.drawio.cells import Cell, read_cells
from textflow_kit.charts.drawio.wires import Index, Link, Wires
from textflow_kit.charts.structure import Edge, Node, Subgraph
from textflow_kit.errors import ParseError

# In pixels.
DOT_SIZE = 12
LABEL_HEIGHT, TITLE_HEIGHT = 30, 40

_LANES = {"swimlane", "table", "tableRow", "group"}
_NOTES = {"note", "note2", "annotation_1", "annotation_2", "callout", "curlyBracket"}
_NOTES |= {"partialRectangle"}  # drawn as a bracket

Members = dict[Cell | None, list[Cell]]


def read_page(model: Element, strict: bool = False) -> Chart:
    """The chart on a page. Its text is Mermaid, which is what a model is shown."""
    chart = _Reader(read_cells(model)).read()
    if strict and chart.warnings:
        raise ParseError(chart.warnings[0].message)
    return chart


class _Reader:
    def __init__(self, cells: list[Cell]) -> None:
        joined = {end for cell in cells for end in cell.ends if isinstance(end, Cell)}
        for cell in joined:
            if not cell.is_arrow:  # a shape that looks like an arrow is a step if real ones join it
                cell.ends = []
        arrows = [cell for cell in cells if cell.ends]
        self.wires, self.joined = Wires(arrows), joined
        shapes = [cell for cell in cells if cell not in self.wires.heads]
        self.frames = _frames(shapes, joined)
        others = [cell for cell in shapes if cell not in self.frames]
        self.texts = [cell for cell in others if _is_remark(cell)]
        self.steps = [cell for cell in others if not _is_remark(cell)]
        self.warnings: list[str] = []

    def read(self) -> Chart:
        self._label_shapes()
        # A blank shape may be only a backdrop, so nothing is attached to its inside.
        steps = {
            step: outline if step.label or step in self.joined else outline.exterior
            for step, outline in _outlines(self.steps).places.items()
        }
        attached = self.wires.attach(Index(steps), _outlines([x for x in self.texts if x.label]))
        self._sort_by_arrows()
        blanks = _outlines([step for step in self.steps if not step.label])
        self.texts, self.warnings = place_labels(self.texts, self.wires, blanks)
        links, lost = self.wires.links()
        self._warn_of(set(attached), set(lost))
        return self._chart(links)

    def _warn_of(self, attached: set[Cell], lost: set[Cell]) -> None:
        for arrow in self.wires.arrows:
            is_decoration = not self.wires.heads[arrow] and Cell not in map(type, arrow.ends)
            if arrow in lost and not is_decoration:
                self.warnings.append(
                    f"The {arrow.describe()} is left out. Attach both of its ends."
                )
            elif arrow in attached:
                self.warnings.append(f"The {arrow.describe()} was loose, and has been attached.")

    def _label_shapes(self) -> None:
        """Text that lies on a shape is its label, and a group of one step is that step."""
        steps, merged = _outlines(self.steps), {}
        for text in sorted(self.texts, key=lambda text: text.y):
            under = [step for _, step in steps.near(Point(ink(text).centroid), 0)]
            if text.is_text and under:
                step = min(under, key=lambda step: step.outline.area)
                if not step.label or step.outline.buffer(2).covers(ink(text)):
                    step.add_text(text.label)
                    merged[text] = step
        members = defaultdict(list)
        for step in self.steps:
            members[step.parent].append(step)
        parents = {frame.parent for frame in self.frames}
        for frame in self.frames:
            named = [step for step in members[frame] if step.label] or members[frame]
            if frame.kind == "group" and len(named) == 1 and not (frame.label or frame in parents):
                merged |= {
                    part: named[0] for part in (frame, *members[frame]) if part is not named[0]
                }
        self.texts, self.frames, self.steps = (
            [cell for cell in cells if cell not in merged]
            for cells in (self.texts, self.frames, self.steps)
        )
        for arrow in self.wires.arrows:
            for _ in range(2):  # text on a shape in a group
                arrow.ends = [
                    merged.get(end, end) if isinstance(end, Cell) else end for end in arrow.ends
                ]

    def _sort_by_arrows(self) -> None:
        """Text that arrows run through is their label, and text that they stop at is a step."""
        wires, arrows_at = self.wires, defaultdict(list)
        for arrow in wires.arrows:
            for end in arrow.ends:
                arrows_at[end].append(arrow)
        steps, texts = [], []
        for cell in (*self.steps, *self.texts):
            arrows = arrows_at[cell]
            into = [arrow for arrow in arrows if arrow.ends[1] is cell]
            is_dot = not cell.label and 0 < max(cell.width, cell.height) <= DOT_SIZE
            passes = 0 < len(into) < len(arrows)
            is_label = cell.is_text and passes and len(arrows) == 2 and self._is_stub(into[0])
            if cell.kind == "waypoint" or (is_dot and passes) or is_label:
                wires.pass_through(cell, arrows)
            elif _is_remark(cell) and all(self._ties_note(arrow, cell) for arrow in arrows):
                wires.remarks.update(arrows)
                if cell.label and cell.is_text and not arrows:
                    texts.append(cell)
            elif arrows:
                steps.append(cell)
            elif cell.label:
                (texts if self._is_caption(cell) else steps).append(cell)
        self.steps, self.texts = steps, texts

    def _is_stub(self, arrow: Cell) -> bool:
        """Whether it leads only as far as its label: it has no head, or is a bare branch."""
        source = arrow.ends[0]
        is_branch = isinstance(source, Cell) and source.shape == "diam" and not arrow.label
        return is_branch or not self.wires.heads[arrow]

    def _ties_note(self, line: Cell, note: Cell) -> bool:
        return not self.wires.heads[line] and (line.style.get("dashed") == "1" or not note.is_text)

    def _is_caption(self, cell: Cell) -> bool:
        """Whether a shape with no arrow is a lane's upright heading, or a box for a label."""
        is_small = cell.height <= LABEL_HEIGHT and len(cell.label) <= 20
        on_arrow = is_small and self.wires.index.near(cell.outline, 0)
        return bool(on_arrow) or cell.style.get("horizontal") == "0"

    def _chart(self, links: list[Link]) -> Chart:
        linked = {cell for link in links for cell in link[:2]}
        members = self._members()
        steps = [step for step in self.steps if step.label or step in linked]
        steps += [frame for frame in self.frames if frame in linked and not members[frame]]
        if not steps:
            raise ParseError("This draw.io page has no steps.")
        direction = _direction(links)
        axis, sign = int(direction in ("TB", "BT")), 1 if direction in ("TB", "LR") else -1
        steps.sort(key=lambda step: (sign * step.centre[axis], step.centre[1 - axis]))
        ids = {step: f"n{number}" for number, step in enumerate(steps, 1)}
        subgraphs = self._subgraphs(members, ids, linked)
        if links and (lone := [step for step in steps if linked.isdisjoint([step, step.parent])]):
            names = ", ".join(step.describe() for step in lone[:5]) + " and others" * (
                len(lone) > 5
            )
            self.warnings.append(f"These were kept as steps, though no arrow joins them: {names}.")
        rank = {cell: place for place, cell in enumerate(ids)}
        links.sort(key=lambda link: (rank[link.source], rank[link.target]))
        return Chart(
            {ids[step]: Node(ids[step], step.label, step.shape) for step in steps},
            [Edge(ids[source], ids[target], *rest) for source, target, *rest in links],
            subgraphs,
            direction,
            warnings=[Repair(0, message) for message in self.warnings],
        )

    def _subgraphs(
        self, members: Members, ids: dict[Cell, str], linked: set[Cell]
    ) -> list[Subgraph]:
        """Each is given its id in `ids`. A backdrop hands its members to the frame around it."""
        subgraphs: list[Subgraph] = []
        for frame in self.frames:
            inside = [ids[cell] for cell in members[frame] if cell in ids]
            if frame.label:
                is_kept = bool(inside) or frame.kind == "swimlane"
            else:
                is_kept = frame.kind == "group" and len(inside) > 1
            if frame not in ids and (is_kept or frame in linked):
                ids[frame] = f"group{len(subgraphs) + 1}"
                subgraphs.append(Subgraph(ids[frame], frame.label, inside))
            elif frame not in ids:
                members[frame.parent] += members[frame]
        return subgraphs

    def _members(self) -> Members:
        """What each frame holds: what lies in it and in no smaller one, or else was put in it."""
        lanes = _outlines([frame for frame in self.frames if frame.kind != "group"])
        rank = {frame: place for place, frame in enumerate(self.frames)}
        members, texts = defaultdict(list), set(self.texts)
        for cell in (*self.steps, *self.frames, *self.texts):
            around = [frame for _, frame in lanes.near(Point(cell.centre), 0)]
            around += [cell.parent] if cell.parent in rank and cell.parent else []
            around = [frame for frame in around if rank[frame] > rank.get(cell, -1)]
            cell.parent = frame = min(around, key=rank.__getitem__, default=None)
            if cell not in texts:
                members[frame].append(cell)
            elif frame and not frame.label and cell.y < frame.y + TITLE_HEIGHT:
                frame.label = cell.label
        return members


def _is_remark(cell: Cell) -> bool:
    return cell.is_text or cell.kind in _NOTES


def _frames(shapes: list[Cell], joined: set[Cell]) -> list[Cell]:
    """Lanes, groups and boxes that are drawn around steps. Inner ones come first."""
    index = _outlines([cell for cell in shapes if cell in joined or cell.label])
    parents = {
        cell.parent for cell in shapes if cell in joined or (cell.label and not cell.is_text)
    }

    def surrounds(frame: Cell) -> bool:
        return any(
            (cell in joined or frame not in joined or not frame.label)
            and not cell.is_text
            and frame.outline.area > 1.5 * cell.outline.area
            and frame.outline.covers(cell.outline)
            for _, cell in index.near(frame.outline, 0)
        )

    def depth(cell: Cell | None) -> int:
        return 1 + depth(cell.parent) if cell else 0

    frames = [
        cell
        for cell in shapes
        if cell.kind in _LANES
        or cell in parents
        or (cell.width and not cell.is_text and surrounds(cell))
    ]
    return sorted(frames, key=lambda frame: (frame.outline.area, -depth(frame)))


def _outlines(cells: list[Cell]) -> Index:
    return Index({cell: cell.outline for cell in cells if cell.width and cell.height})


def _direction(links: list[Link]) -> str:
    """The way that most arrows lead."""
    votes: Counter[str] = Counter({"TB": 1})
    for source, target, *_ in links:
        dx, dy = target.centre[0] - source.centre[0], target.centre[1] - source.centre[1]
        if abs(dx) > 1:
            votes["LR" if dx > 0 else "RL"] += 1
        if abs(dy) > 1:
            votes["TB" if dy > 0 else "BT"] += 1
    net = {way: votes[way] - votes[way[::-1]] for way in ("TB", "LR", "BT", "RL")}
    return max(net, key=net.__getitem__)
