"""Reads a draw.io page as a person would: which shapes are steps, and what belongs to them."""

import math
from collections import Counter, defaultdict
from xml.etree.ElementTree import Element

from shapely import Point

from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.drawio.cells import Cell, Index, read_cells
from textflow_kit.charts.drawio.routes import find_arrows
from textflow_kit.charts.drawio.wires import Link, attach, meet, trace
from textflow_kit.charts.structure import Edge, Node, Subgraph
from textflow_kit.errors import ParseError

# In pixels.
DOT_SIZE = 12
LABEL_HEIGHT, TITLE_HEIGHT = 30, 40
# How far a label may lie from an arrow, and from a branch, which is sure to want one.
BESIDE_ARROW, BESIDE_BRANCH = 15, 40
CLOSE_CALL = 3
TOO_FAR = math.inf  # the cost of a text that is too far to be a label, and too near to ignore

_LANES = {"swimlane", "table", "tableRow", "group"}
_NOTES = {"note", "note2", "annotation_1", "annotation_2", "callout", "curlyBracket"}
_NOTES |= {"partialRectangle"}  # drawn as a bracket

Members = dict[Cell | None, list[Cell]]
Owners = list[tuple[float, Cell]]  # what a text may label, each with a cost, the best first


def read_page(model: Element, strict: bool = False) -> Chart:
    """The chart on a page. Its text is Mermaid, which is what a model is shown.

    Its ids are n1, n2, ... in reading order. Titles, notes, decorations and hidden layers are left
    out, and connectors with the same letter stay separate steps.
    """
    chart = _Reader(read_cells(model)).read()
    if strict and chart.warnings:
        raise ParseError(chart.warnings[0].message)
    return chart


class _Reader:
    def __init__(self, cells: list[Cell]) -> None:
        self.joined = {end for cell in cells for end in cell.ends if isinstance(end, Cell)}
        self.arrows = find_arrows(cells, self.joined)
        self.wires = Index({arrow: arrow.route for arrow in self.arrows})
        shapes = [cell for cell in cells if not cell.is_wire]
        self.frames = _frames(shapes, self.joined)
        others = [cell for cell in shapes if cell not in self.frames]
        self.texts = [cell for cell in others if _is_remark(cell)]
        self.steps = [cell for cell in others if not _is_remark(cell)]
        self.warnings: list[str] = []

    def read(self) -> Chart:
        self._label_shapes()
        attached = self._attach_loose_ends()
        self._sort_by_arrows()
        self._place_labels()
        links, used = trace(self.arrows)
        for arrow in self.arrows:
            is_decoration = not arrow.heads and Cell not in map(type, arrow.ends)
            if not (arrow in used or arrow.ties_note or is_decoration):
                self.warnings.append(f"The {arrow} is left out. Attach both of its ends.")
            elif arrow in attached:
                self.warnings.append(f"The {arrow} was loose, and has been attached.")
        return self._chart(links)

    def _label_shapes(self) -> None:
        """Text that lies on a shape is its label, and a group of one step is that step."""
        steps, merged = _outlines(self.steps), {}
        for text in sorted(self.texts, key=lambda text: text.y):
            under = steps.near(text.ink.centroid)
            if text.is_text and under:
                step = min(under, key=lambda step: step.outline.area)
                if not step.label or step.outline.buffer(2).covers(text.ink):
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
        for arrow in self.arrows:
            for _ in range(2):  # text on a shape in a group
                arrow.ends = [
                    merged.get(end, end) if isinstance(end, Cell) else end for end in arrow.ends
                ]

    def _attach_loose_ends(self) -> set[Cell]:
        # A blank shape may be only a backdrop, so nothing is attached to its inside.
        places = {
            step: outline if step.label or step in self.joined else outline.exterior
            for step, outline in _outlines(self.steps).places.items()
        }
        steps, texts = Index(places), _outlines([text for text in self.texts if text.label])
        return {arrow for arrow in self.arrows if attach(arrow, self.wires, steps, texts)}

    def _sort_by_arrows(self) -> None:
        """Text that arrows run through is their label, and text that they stop at is a step."""
        arrows_at = defaultdict(list)
        for arrow in self.arrows:
            for end in arrow.ends:
                arrows_at[end].append(arrow)
        steps, texts = [], []
        for cell in (*self.steps, *self.texts):
            arrows = arrows_at[cell]
            into = [arrow for arrow in arrows if arrow.ends[1] is cell]
            is_dot = not cell.label and 0 < max(cell.width, cell.height) <= DOT_SIZE
            passes = 0 < len(into) < len(arrows)
            is_label = cell.is_text and passes and len(arrows) == 2 and _is_stub(into[0])
            if cell.kind == "waypoint" or (is_dot and passes) or is_label:
                cell.is_wire = True
                for arrow in arrows:
                    meet(arrow, arrow.ends.index(cell), cell, 0)
            elif _is_remark(cell) and all(_ties_note(arrow, cell) for arrow in arrows):
                for arrow in arrows:
                    arrow.ties_note = True
                if cell.label and cell.is_text and not arrows:
                    texts.append(cell)
            elif arrows:
                steps.append(cell)
            elif cell.label:
                (texts if self._is_caption(cell) else steps).append(cell)
        self.steps, self.texts = steps, texts

    def _is_caption(self, cell: Cell) -> bool:
        """Whether a shape with no arrow is a lane's upright heading, or a box for a label."""
        is_small = cell.height <= LABEL_HEIGHT and len(cell.label) <= 20
        on_arrow = is_small and self.wires.near(cell.outline)
        return bool(on_arrow) or cell.style.get("horizontal") == "0"

    def _place_labels(self) -> None:
        """Give text to the arrow or the blank shape that it lies beside, the clearest first."""
        blanks = _outlines([step for step in self.steps if not step.label])
        leaving = Counter(arrow.ends[0] for arrow in self.arrows)
        branches = {
            arrow
            for arrow in self.arrows
            if isinstance(source := arrow.ends[0], Cell)
            and (source.shape == "diam" or source.ends or leaving[source] > 1)
        }
        options = {text: _owners(text, self.wires, blanks, branches) for text in self.texts}
        self.texts = [text for text in options if not options[text]]
        taken = set()
        for text in sorted(filter(options.get, options), key=lambda text: _doubt(options[text])):
            free = [(cost, owner) for cost, owner in options[text] if owner not in taken]
            if free and free[0][0] < TOO_FAR:
                taken.add(owner := free[0][1])
                if _rivals(free):
                    self.warnings.append(f"{text} lies between two things. It labels the {owner}.")
                owner.add_text(text.label)
            elif free or options[text][0][0] < TOO_FAR:
                self.warnings.append(f"{text} is left out. If it is a label, type it on its arrow.")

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
            names = ", ".join(map(str, lone[:5])) + (" and others" if lone[5:] else "")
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
            around = lanes.near(Point(cell.centre))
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


def _is_stub(arrow: Cell) -> bool:
    """Whether it leads only as far as its label: it has no head, or is a bare branch."""
    source = arrow.ends[0]
    is_branch = isinstance(source, Cell) and source.shape == "diam" and not arrow.label
    return is_branch or not arrow.heads


def _ties_note(line: Cell, note: Cell) -> bool:
    return not line.heads and (line.style.get("dashed") == "1" or not note.is_text)


def _owners(text: Cell, wires: Index, blanks: Index, branches: set[Cell]) -> Owners:
    if text.style.get("horizontal") == "0":  # a lane's heading
        return []
    letters, owners = text.ink, []
    for index in (wires, blanks):
        for cell in index.near(letters, 2 * BESIDE_BRANCH):
            gap = index.places[cell].distance(letters)
            if gap and cell.label:
                continue
            wants_label = len(text.label) < 40 and (cell in branches or index is blanks)
            if gap <= (BESIDE_BRANCH if wants_label else BESIDE_ARROW):
                cost = gap + index.places[cell].distance(letters.centroid) / 10
                owners.append((cost + BESIDE_ARROW * (cell not in branches), cell))
            elif wants_label:
                owners.append((TOO_FAR, cell))
    return sorted(owners, key=lambda owner: owner[0])


def _rivals(owners: Owners) -> int:
    return sum(cost < owners[0][0] + CLOSE_CALL for cost, _ in owners[1:])


def _doubt(owners: Owners) -> tuple[bool, int, float]:
    return owners[0][0] == TOO_FAR, _rivals(owners), owners[0][0]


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
            for cell in index.near(frame.outline)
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
    right, down = 0, 1
    for source, target, *_ in links:
        dx, dy = target.centre[0] - source.centre[0], target.centre[1] - source.centre[1]
        right += (dx > 1) - (dx < -1)
        down += (dy > 1) - (dy < -1)
    votes = {"TB": down, "LR": right, "BT": -down, "RL": -right}
    return max(votes, key=votes.__getitem__)
