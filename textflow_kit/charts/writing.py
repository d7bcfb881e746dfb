"""Writes a chart as Mermaid or DOT. An id or a shape that the notation lacks is replaced."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from textflow_kit.charts.shapes import BRACKETS, GRAPHVIZ_SHAPES, mermaid_shape
from textflow_kit.charts.structure import Edge, Nesting, Structure

_BRACKETS = {shape: brackets for brackets, shape in BRACKETS.items()}
_BRACKETS["ellipse"] = _BRACKETS["stadium"]  # Mermaid reads `(- -)`, but cannot draw it
_MERMAID_HEADS = {"point": "<>", "circle": "oo", "cross": "xx"}
_MERMAID_ID = re.compile(
    r"(?!(?:end|graph|flowchart|subgraph|style|linkStyle|classDef|class|click|call|href|default"
    r"|interpolate|direction|accTitle|accDescr|_self|_blank|_parent|_top|swimlane)\b|.*direction$)"
    r"(?:[0-9]++|[A-Za-z_]\w*+)(?:[-.][0-9]++)*+",
    re.ASCII,
)
# What Mermaid would take as markup, a comment, an icon or a statement, even between quotes.
_MERMAID_SYNTAX = re.compile(
    r"""["<`\\\x00-\x09\x0b-\x1f]|[#&](?=#?\w)|%(?=%)|\$(?=\$)|:(?=fa-)|(?<=direction)\s"""
)
_DOT_HEADS = {"circle": "dot", "cross": "tee"}
_DOT_STYLES = {"dotted": "dashed", "thick": "bold", "invisible": "invis"}
_DOT_ID = re.compile(r"(?!(?i:node|edge|graph|digraph|subgraph|strict)$)[A-Za-z_]\w*|\d+", re.ASCII)


def to_mermaid(chart: Structure) -> str:
    """Mermaid text for the same graph. An id that Mermaid does not allow is replaced."""
    nesting = Nesting(chart)
    ids = _legal_ids([*chart.nodes, *nesting.titles], _MERMAID_ID.fullmatch)

    def node(id: str) -> str:
        _, label, shape = chart.nodes[id]
        shape, text = mermaid_shape(shape), _mermaid_text(label)
        if shape not in _BRACKETS:
            return f"{ids[id]}[{text}]@{{ shape: {shape} }}"
        if shape == "rect" and label == ids[id]:
            return label
        return ids[id] + text.join(_BRACKETS[shape])

    def opening(id: str) -> str:
        return f"subgraph {ids[id]} [{_mermaid_text(nesting.titles[id])}]"

    lines = [*_outline(nesting, node, opening, "end")]
    for edge in chart.edges:
        label = f"|{_mermaid_text(edge.label)}|" if edge.label else ""
        lines.append(f"{ids[edge.source]} {_mermaid_link(edge)}{label} {ids[edge.target]}")
    return "\n    ".join([f"flowchart {chart.direction}", *lines]) + "\n"


def _mermaid_text(label: str) -> str:
    text = _MERMAID_SYNTAX.sub(lambda m: "#quot;" if m[0] == '"' else f"#{ord(m[0])};", label)
    if "#" in text and re.search("style|classDef", text):  # would be taken for a colour
        text = text.replace(":", "#58;")
    return '"' + (text.replace("\n", "<br>") or " ") + '"'


def _mermaid_link(edge: Edge) -> str:
    if not edge.visible:
        return "~~~"
    line = {"thick": "==", "dotted": "-.-"}.get(edge.stroke, "--")
    heads = _MERMAID_HEADS.get(edge.head)
    if not heads:
        return line if edge.stroke == "dotted" else line + line[0]
    return heads[0] * edge.two_way + line + heads[1]


def to_dot(chart: Structure, keep_shapes: bool) -> str:
    """DOT text for the same graph, in the nearest of Graphviz's shapes unless it has them."""
    nesting = Nesting(chart)
    ids = _legal_ids(
        [*chart.nodes, *nesting.titles], lambda id: id.isprintable() and "\\" not in id
    )
    # A subgraph is drawn only if it is named "cluster...", and an edge can end only at a node.
    names = {id: ids[id] for id in chart.nodes}
    for id in nesting.titles:
        names[id] = ids[id] if id.startswith("cluster") else f"cluster_{ids[id]}"
    linked = {end for edge in chart.edges for end in edge[:2] if end in nesting.titles}

    def node(id: str) -> str:
        _, label, shape = chart.nodes[id]
        style = "rounded" if shape in ("rounded", "stadium") else ""
        if not keep_shapes or "record" in shape:
            shape = GRAPHVIZ_SHAPES.get(mermaid_shape(shape), "box")
        text = _dot_text(label) if label != ids[id] or "&" in label else ""
        return _dot_id(ids[id]) + _attributes(label=text, shape=_dot_id(shape), style=style)

    def opening(id: str) -> str:
        text = f"subgraph {_dot_id(names[id])} {{ label={_dot_text(nesting.titles[id])};"
        if names[id] != ids[id]:
            text += f" id={_dot_id(ids[id])};"
        if id in linked or not nesting.children[id]:
            text += f" {_dot_id(names[id])} [shape=point, style=invis];"
        return text

    lines = [f"rankdir={chart.direction}", *["compound=true"] * bool(linked)]
    lines += _outline(nesting, node, opening, "}")
    for edge in chart.edges:
        tail, head = _dot_id(names[edge.source]), _dot_id(names[edge.target])
        tip = _DOT_HEADS.get(edge.head, "")
        attributes = _attributes(
            label=edge.label and _dot_text(edge.label),
            style=_DOT_STYLES.get(edge.stroke, ""),
            dir="none" if edge.arrow == "arrow_open" else "both" * edge.two_way,
            arrowhead=tip,
            arrowtail=tip * edge.two_way,
            ltail=tail * (edge.source in linked),
            lhead=head * (edge.target in linked),
        )
        lines.append(f"{tail} -> {head}{attributes}")
    return "\n    ".join(["digraph {", *lines]) + "\n}\n"


def _attributes(**values: str) -> str:
    listed = ", ".join(f"{key}={value}" for key, value in values.items() if value)
    return f" [{listed}]" if listed else ""


def _dot_id(id: str) -> str:
    return id if _DOT_ID.fullmatch(id) else '"' + id.replace('"', r"\"") + '"'


def _dot_text(label: str) -> str:
    text = re.sub(r"&(?=#?\w+;)", "&amp;", re.sub("[\x00\x01]", "", label))
    text = re.sub(r"\n(?=\n)", "\n ", text)  # a line with nothing on it would be dropped
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _legal_ids(ids: list[str], is_legal: Callable[[str], object]) -> dict[str, str]:
    taken = set(ids)
    spare = (name for number in count(1) if (name := f"n{number}") not in taken)
    return {id: id if is_legal(id) else next(spare) for id in ids}


def _outline(
    nesting: Nesting,
    node: Callable[[str], str],
    opening: Callable[[str], str],
    closing: str,
    group: str | None = None,
) -> Iterator[str]:
    """A line for each node, indented inside the subgraphs that hold it."""
    for id in nesting.children[group]:
        if id in nesting.titles:
            yield opening(id)
            yield from ("    " + line for line in _outline(nesting, node, opening, closing, id))
            yield closing
        else:
            yield node(id)
