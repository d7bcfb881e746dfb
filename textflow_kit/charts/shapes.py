"""How Mermaid's and Graphviz's names for shapes correspond."""

from textflow_kit.charts.mermaid.shapes import SHORT_NAMES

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
    "box3d": "st-rect",
}


def mermaid_shape(shape: str) -> str:
    """Mermaid's name for a shape in either notation; a rectangle, where it has nothing like it."""
    return MERMAID_SHAPES.get(shape) or SHORT_NAMES.get(shape, "rect")
