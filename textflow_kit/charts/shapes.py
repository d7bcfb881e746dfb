"""How Mermaid's and Graphviz's names for shapes correspond."""

GRAPHVIZ_SHAPES = {
    "rect": "box",
    "diam": "diamond",
    "hex": "hexagon",
    "cyl": "cylinder",
    "circle": "circle",
    "dbl-circ": "doublecircle",
    "ellipse": "ellipse",
    "lean-r": "parallelogram",
    "trap-b": "trapezium",
    "trap-t": "invtrapezium",
    "tri": "triangle",
    "flip-tri": "invtriangle",
    "notch-rect": "note",
    "text": "plaintext",
    "f-circ": "point",
    "fr-rect": "component",
}
MERMAID_SHAPES = {theirs: ours for ours, theirs in GRAPHVIZ_SHAPES.items()} | {
    "oval": "ellipse",
    "egg": "ellipse",
    "plain": "text",
    "none": "text",
    "Mdiamond": "diam",
    "Mcircle": "circle",
    "Mrecord": "rounded",
    "Msquare": "fr-rect",
    "octagon": "hex",
    "doubleoctagon": "hex",
    "tripleoctagon": "hex",
    "choice": "diam",
    "datastore": "cyl",
    "box3d": "st-rect",
}
_IN_MERMAID = {*GRAPHVIZ_SHAPES} | set(
    """bang bolt bow-rect brace brace-r braces cloud cross-circ curv-trap delay div-rect doc docs
    flag fork fr-circ h-cyl hourglass lean-l lin-cyl lin-doc lin-rect notch-pent odd rounded sl-rect
    sm-circ st-rect stadium tag-doc tag-rect win-pane""".split()  # noqa: SIM905
)


def mermaid_shape(shape: str) -> str:
    """Mermaid's name for a shape in either notation; a rectangle, where it has nothing like it."""
    return shape if shape in _IN_MERMAID else MERMAID_SHAPES.get(shape, "rect")
