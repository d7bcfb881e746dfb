"""The names of shapes in Mermaid and in Graphviz, and how they correspond."""

# Mermaid's brackets. An opening bracket that starts with another comes before it.
BRACKETS = {
    ("(((", ")))"): "dbl-circ",
    ("((", "))"): "circle",
    ("([", "])"): "stadium",
    ("(-", "-)"): "ellipse",
    ("(", ")"): "rounded",
    ("[[", "]]"): "fr-rect",
    ("[(", ")]"): "cyl",
    ("[/", "/]"): "lean-r",
    ("[/", "\\]"): "trap-b",
    ("[\\", "\\]"): "lean-l",
    ("[\\", "/]"): "trap-t",
    ("[", "]"): "rect",
    ("{{", "}}"): "hex",
    ("{", "}"): "diam",
    (">", "]"): "odd",
}

# Each shape's documented short name, then its other names.
_NAMES = """
    rect proc process rectangle, rounded event, stadium terminal pill,
    fr-rect subprocess subproc framed-rectangle subroutine, cyl db database cylinder,
    datastore data-store, folder directory, bucket, console, browser, person, circle circ, bang,
    cloud, diam decision diamond question, hex hexagon prepare, lean-r lean-right in-out,
    lean-l lean-left out-in, trap-b priority trapezoid-bottom trapezoid,
    trap-t manual trapezoid-top inv-trapezoid, dbl-circ double-circle doublecircle, text,
    notch-rect card notched-rectangle,
    lin-rect lined-rectangle lined-process lin-proc shaded-process, sm-circ start small-circle,
    fr-circ stop framed-circle, fork join, hourglass collate, brace comment brace-l, brace-r,
    braces, bolt com-link lightning-bolt, doc document, delay half-rounded-rectangle,
    h-cyl das horizontal-cylinder, lin-cyl disk lined-cylinder, curv-trap curved-trapezoid display,
    div-rect div-proc divided-rectangle divided-process, tri extract triangle,
    win-pane internal-storage window-pane, f-circ junction filled-circle,
    notch-pent loop-limit notched-pentagon, flip-tri manual-file flipped-triangle,
    sl-rect manual-input sloped-rectangle, docs documents st-doc stacked-document,
    st-rect procs processes stacked-rectangle, bow-rect stored-data bow-tie-rectangle,
    cross-circ summary crossed-circle, tag-doc tagged-document,
    tag-rect tagged-rectangle tag-proc tagged-process, flag paper-tape, odd,
    lin-doc lined-document, state, choice, note, composite, icon, anchor
"""
SHORT_NAMES = {name: names[0] for names in map(str.split, _NAMES.split(",")) for name in names}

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
