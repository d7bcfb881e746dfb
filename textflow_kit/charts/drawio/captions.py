"""Text that lies beside an arrow, or beside a blank shape, and is its label."""

import math
from collections import Counter

from shapely import Polygon, box

from textflow_kit.charts.drawio.cells import Cell, number
from textflow_kit.charts.drawio.wires import Index, Wires

# In pixels: how far a label may lie from an arrow, and from a branch, which is sure to want one.
BESIDE_ARROW, BESIDE_BRANCH = 15, 40
CLOSE_CALL = 3
TOO_FAR = math.inf  # the cost of a text that is too far to be a label, and too near to ignore

Owners = list[tuple[float, Cell]]  # what a text may belong to, each with a cost, the best first


def place_labels(texts: list[Cell], wires: Wires, blanks: Index) -> tuple[list[Cell], list[str]]:
    """Give each text to its owner, the clearest first. Returns the other texts, and warnings."""
    leaving = Counter(arrow.ends[0] for arrow in wires.arrows)
    branches = {
        arrow
        for arrow in wires.arrows
        if isinstance(source := arrow.ends[0], Cell)
        and (source.shape == "diam" or source.is_arrow or leaving[source] > 1)
    }
    options = {text: found for text in texts if (found := _owners(text, wires, blanks, branches))}
    taken, warnings = set(), []
    for text in sorted(options, key=lambda text: _doubt(options[text])):
        free = [(cost, owner) for cost, owner in options[text] if owner not in taken]
        if free and free[0][0] < TOO_FAR:
            taken.add(owner := free[0][1])
            if _rivals(free):
                warnings.append(
                    f"{text.describe()} lies between two things. It labels the {owner.describe()}."
                )
            owner.add_text(text.label)
        elif free or options[text][0][0] < TOO_FAR:
            warnings.append(
                f"{text.describe()} is left out. If it is a label, type it on its arrow."
            )
    return [text for text in texts if text not in options], warnings


def _owners(text: Cell, wires: Wires, blanks: Index, branches: set[Cell]) -> Owners:
    if text.style.get("horizontal") == "0":  # a lane's heading
        return []
    letters, owners = ink(text), []
    for index in (wires.index, blanks):
        for gap, cell in index.near(letters, 2 * BESIDE_BRANCH):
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


def ink(text: Cell) -> Polygon:
    """About where the letters are, in a box that may be far larger."""
    size, lines = number(text.style.get("fontSize")) or 12, text.label.split("\n")
    width = min(0.55 * size * max(map(len, lines)), text.width)
    rows = sum(
        1 + int(0.55 * size * len(line) // (text.width + 20)) for line in lines if text.width > 0
    )
    height = min(1.2 * size * rows, text.height)
    usual = 0 if text.kind == "text" else 0.5
    across = {"left": 0, "center": 0.5, "right": 1}.get(text.style.get("align", ""), usual)
    down = {"top": 0, "middle": 0.5, "bottom": 1}.get(text.style.get("verticalAlign", ""), usual)
    left, top = text.x + across * (text.width - width), text.y + down * (text.height - height)
    return box(left, top, left + max(width, 1), top + max(height, 1))
