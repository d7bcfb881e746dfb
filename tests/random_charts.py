"""Random charts with loops, parallel edges, nested subgraphs and links to them."""

from hypothesis import strategies as st

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.structure import Edge, Node, Subgraph

PIECES = [
    *"aB7\"'\\#&<>|`%;:()[]{}*_é检",
    *["\\n", "\\N", "%%", "$$", "-->", "&amp;", "#35;", "<br>", "<b>", "</svg>", "fa:fa-car"],
    *["style x:#f;", "direction TB", "a b", "a\nb", "a\n\nb", "end"],
]
IDS = ["a", "B2", "end", "o", "x", "two words", "检", 'q"', "n1", "node", "7", "a-b", "%p", "b\\"]
SHAPES = ["rect", "diam", "stadium", "circle", "lean-r", "trap-t", "cyl", "doc", "hex", "tri"]
HEADS = ["point", "circle", "cross"]
ARROWS = ["arrow_open", *(f"{both}arrow_{head}" for head in HEADS for both in ("", "double_"))]
LABELS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@st.composite
def charts(draw, labels=LABELS):
    ids = draw(st.lists(st.sampled_from(IDS), min_size=1, max_size=9, unique=True))
    nodes = {id: Node(id, draw(labels), draw(st.sampled_from(SHAPES))) for id in ids}
    free, groups = list(ids), []
    for number in range(draw(st.integers(0, 3))):
        members = [free.pop() for _ in range(draw(st.integers(0, min(3, len(free)))))]
        groups.append(Subgraph(f"g{number}", draw(labels), members))
        free.insert(draw(st.integers(0, len(free))), f"g{number}")
    ends = st.sampled_from(ids + [group.id for group in groups])
    strokes = st.sampled_from(["normal", "thick", "dotted"])
    edge = st.builds(Edge, ends, ends, labels, st.sampled_from(ARROWS), strokes)
    direction = draw(st.sampled_from(["TB", "BT", "LR", "RL"]))
    return Chart(nodes, draw(st.lists(edge, max_size=12)), groups, direction)
