"""Reads Graphviz DOT. Graphviz does the parsing; this turns its graph into what a reader sees."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.graphviz import GaveUp, run_graphviz
from textflow_kit.charts.structure import Edge, Node, Subgraph
from textflow_kit.errors import ParseError

MOST_EDGES = 200_000
DEEPEST = 100
MOST_ATTRIBUTES = 500  # different ones: Graphviz gives every node room for them all
MOST_NAMES = 20  # \N and the like in one label

# pygraphviz does not tell <markup> from "text", and Graphviz renames a node whose name starts
# with "%". Both get this mark before it sees them.
_MARK = "\x01"
_TOKEN = re.compile(
    r"""(?P<subgraph> (?i:subgraph)\b )
      | (?P<space> (?:[^\S\x00-\x7f]|[\u200b\ufeff])++ ) | (?P<curly> [“”] )
      | (?P<name> (?:[\w.]++|(?![\s\u200b\ufeff“”])[^\x00-\x7f])++ | "(?:[^"\\]++|\\(?s:.))*+"? )
      | (?P<arrow> -> | -- )
      | (?P<comment> //.* | \#.* | /\*(?s:.*?)(?:\*/|\Z) )
      | [][{}<=,:]""",
    re.VERBOSE,
)
_ANGLE = re.compile("[<>]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,8};")
_RECORD_SYNTAX = re.compile(r"\\([{}|<> ])|(\\.)|<[^<>]*>|([{}|])")
_TAG = re.compile(r"<!--[^<>]*-->|<(/?\w*+)[^<>]*+>")
_HEADS = {"none": "", "dot": "circle", "odot": "circle", "tee": "cross"}
_STROKES = {"invis": "invisible", "dashed": "dotted", "dotted": "dotted", "bold": "thick"}
_ADVICE = {
    "memory exhausted": " Split this chain of edges into statements of 2,000 at most.",
    "'->'": " Edges are `->` in a `digraph` and `--` in a `graph`, with a node on each side.",
    "'--'": " Edges are `->` in a `digraph` and `--` in a `graph`, with a node on each side.",
    "'>'": " Write an edge as `a -> b`.",
    "scanning": " Close it.",
    "near": " Check this place; a name or value with spaces or punctuation needs double quotes.",
    "": " The text ends too early: close every `[` and `{`.",
}


def read_dot(text: str, strict: bool = False) -> Chart:
    """The chart in DOT text. Nothing is repaired, so `strict` changes nothing.

    A label is what Graphviz shows for `label` and `xlabel`, or else for an edge's `taillabel` and
    `headlabel`. `dir` turns an edge or makes it two-way, and `lhead` and `ltail` are ignored.
    Graphviz itself takes about 2,500 nodes in one chain, and 16,384 bytes in one string.
    """
    try:
        graph, messages = run_graphviz("describe", _checked(text), seconds=5 + len(text) / 100_000)
    except GaveUp:
        raise ParseError("Graphviz gave up on this text. Split the chart.") from None
    if graph is None or re.search("^Error", messages, re.MULTILINE):  # it may return a part
        raise _graphviz_error(messages, text)

    clusters = list(_clusters(graph))
    # A node inside the cluster of the same name is there for edges to end at: it is the cluster.
    stand_ins = {c["name"]: _cluster_id(c) for c in clusters if c["name"] in c["members"]}
    subgraphs = [
        Subgraph(
            _cluster_id(cluster),
            _text(cluster.get("label", ""), {"G": cluster["name"]}),
            [name.removeprefix(_MARK) for name in cluster["members"] if name not in stand_ins],
        )
        for cluster in clusters
    ]
    nodes = {}
    for name, values in zip(graph["members"], graph["nodes"], strict=True):
        if name not in stand_ins:
            id, shape = name.removeprefix(_MARK), values.get("shape") or "ellipse"
            names = {"N": name, "G": graph["name"]}
            label = _text(values["label"], names, record=shape in ("record", "Mrecord"))
            nodes[id] = Node(id, _joined(label, _text(values.get("xlabel", ""), names)), shape)
    ids = {name: name.removeprefix(_MARK) for name in graph["members"]} | stand_ins
    edges = [
        _edge(ids[tail], ids[head], values, graph)
        for (tail, head), values in zip(graph["ends"], graph["edges"], strict=True)
    ]
    direction = graph.get("rankdir") if graph.get("rankdir") in ("LR", "RL", "BT") else "TB"
    warnings = [
        Repair(int(found[2]), f"Graphviz: {found[1]}{found[3]}")
        for found in re.finditer(r"^Warning: (.*?) in line (\d+)(?: of input)?(.*)", messages, re.M)
    ]
    return Chart(nodes, edges, subgraphs, direction, text, "graphviz", warnings)


def _checked(text: str) -> str:
    """The text as Graphviz is to see it, once it is known to hold one graph within the limits."""
    if control := re.search("[\x00\x01]", text):
        raise ParseError.at("Remove the control character.", text, control.start())
    pieces, copied, position, previous = [], 0, 0, ""
    size = _Size()
    while token := _TOKEN.search(text, position):
        kind, start, position = token.lastgroup or token[0], token.start(), token.end()
        if kind == "curly":  # Graphviz would take each word between them for a name
            raise ParseError.at('Use straight quotes: ".', text, start)
        # It would also take a no-break space for a letter, and `# 12` for the next line's number.
        if kind in ("comment", "space"):
            pieces.append(text[copied:start] + " " + "\n" * token[0].count("\n"))
            copied = position
            continue
        if previous == "}" and not size.outer:
            advice = "The graph has ended: remove what follows, or the `}` that comes too early."
            raise ParseError.at(advice, text, start)
        if kind == "<" if previous == "=" else token[0].startswith('"%'):
            pieces.append(text[copied : start + 1] + _MARK)
            copied = start + 1
        elif kind == "{" and not size.outer:  # the parser alone gives nodes no default label
            pieces.append(text[copied:position] + 'node [label="\\N"];')
            copied = position
        if kind == "<":
            kind, position = "name", _end_of_markup(text, position)
        if excess := size.count(kind, token[0], previous):
            raise ParseError.at(excess, text, start)
        if not (previous == "subgraph" and kind == "name"):
            previous = kind
    return "".join(pieces) + text[copied:]


class _Size:
    """Counts the edges that Graphviz would make, where `{a b c} -> {d e f}` is nine."""

    def __init__(self) -> None:
        self.edges = self.names = 0
        self.start = 0  # the count of names at the start of the current operand
        self.tails = 0  # the size of the operand before the arrow, if there is one
        self.outer: list[tuple[int, int, str]] = []
        self.subgraphs: Counter[str] = Counter()  # one that is opened again keeps its nodes
        self.attributes: set[str] = set()
        self.in_attributes = False
        self.name = ""

    def count(self, kind: str, word: str, previous: str) -> str | None:
        """Take in a token, and say which limit is passed, if one is."""
        if kind == "=":
            self.attributes.add(self.name)
        elif self.in_attributes or kind == "[":
            self.in_attributes = kind != "]"
        elif kind == "arrow":
            self.tails, self.start = self.names - self.start, self.names
        elif kind == "}" and self.outer:
            self.start, self.tails, name = self.outer.pop()
            if name:
                self.names += self.subgraphs[name]
                self.subgraphs[name] = self.names - self.start
            self.edges += self.tails * (self.names - self.start)
        elif kind in ("name", "subgraph", "{"):
            if previous not in ("arrow", "subgraph", ",", ":"):
                self.start, self.tails = self.names, 0
            if kind == "{":
                self.outer.append((self.start, self.tails, self.name * (previous == "subgraph")))
            elif kind == "name" and previous not in ("subgraph", ":"):
                self.names += 1
                self.edges += self.tails
        self.name = word.strip('"') if kind == "name" else ""
        if self.edges > MOST_EDGES:
            return f"The chart has more than {MOST_EDGES:,} edges."
        if len(self.attributes) > MOST_ATTRIBUTES:
            return f"The chart has more than {MOST_ATTRIBUTES} different attributes."
        return f"Braces nest more than {DEEPEST} deep." if len(self.outer) > DEEPEST else None


def _end_of_markup(text: str, position: int) -> int:
    depth = 1
    for angle in _ANGLE.finditer(text, position):
        if not (depth := depth + (1 if angle[0] == "<" else -1)):
            return angle.end()
    return len(text)


def _graphviz_error(messages: str, text: str) -> ParseError:
    found = re.search(r"^Error: (.*?) in line (\d+)(.*)", messages.replace(_MARK, ""), re.MULTILINE)
    if not found:
        return ParseError("There is no graph here. DOT starts with `digraph {`.", 1, text)
    lines = text.rstrip().split("\n")
    number = min(int(found[2]), len(lines))
    near = found[3].removeprefix(" near '")[:-1]
    column = (
        lines[number - 1].find(near) + 1 if near and lines[number - 1].count(near) == 1 else None
    )
    advice = next(advice for sign, advice in _ADVICE.items() if sign in found[0])
    return ParseError(f"Graphviz: {found[1]}{found[3][:200]}.{advice}", number, text, column)


def _clusters(graph: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The subgraphs that Graphviz draws a box around, inner ones first."""
    for part in graph["parts"]:
        yield from _clusters(part)
        if part["name"].lower().startswith("cluster") or part.get("cluster", "").lower() == "true":
            yield part


def _cluster_id(cluster: dict[str, Any]) -> str:
    """Its name; but `to_dot` has to put "cluster_" before an id, and says so in `id`."""
    return cluster["id"] if cluster["name"] == f"cluster_{cluster.get('id')}" else cluster["name"]


def _edge(tail: str, head: str, values: dict[str, str], graph: dict[str, Any]) -> Edge:
    if not any(values.values()):
        return Edge(tail, head, "", "arrow_point" if graph["directed"] else "arrow_open")
    names = {"T": tail, "H": head, "E": f"{tail}->{head}", "G": graph["name"]}

    def shown(*keys: str) -> str:
        return _joined(*(_text(values[key], names) for key in keys if values.get(key)))

    label = shown("label", "xlabel") or shown("taillabel", "headlabel")
    way = values.get("dir") or ("forward" if graph["directed"] else "none")
    at_head = _HEADS.get(values.get("arrowhead", ""), "point") if way in ("forward", "both") else ""
    at_tail = _HEADS.get(values.get("arrowtail", ""), "point") if way in ("back", "both") else ""
    if at_tail and not at_head:
        tail, head = head, tail
    arrow = f"{'double_' if at_head and at_tail else ''}arrow_{at_head or at_tail or 'open'}"
    style = values.get("style", "")
    stroke = next((stroke for word, stroke in _STROKES.items() if word in style), "normal")
    return Edge(tail, head, label, arrow, stroke)


def _text(label: str, names: dict[str, str], record: bool = False) -> str:
    """What Graphviz would show for a label. `names` holds the values of \\N, \\G and the like."""
    in_cells = record or label.startswith(_MARK)
    if label.startswith(_MARK):
        label = " ".join(label.split())
        label = _TAG.sub(lambda tag: "\n" * ((tag[1] or "").lower() in ("br", "/td")), label)
    else:
        if record:
            label = _RECORD_SYNTAX.sub(lambda m: m[1] or m[2] or "\n" * bool(m[3]), label)
        if "\\" in label:
            if sum(label.count(f"\\{key}") for key in names) > MOST_NAMES:
                raise ParseError(f"A label repeats a name more than {MOST_NAMES} times.")
            label = _ESCAPE.sub(lambda m: names.get(m[1], m[0]), label)
            label = _ESCAPE.sub(lambda m: "\n" if m[1] in "nlr" else m[1], label)
    label = _ENTITY.sub(lambda entity: html.unescape(entity[0]), label.replace(_MARK, ""))
    lines = [" ".join(line.split()) for line in label.split("\n") if line]
    return _joined(*lines) if in_cells else "\n".join(lines).strip()


def _joined(*lines: str) -> str:
    return "\n".join(filter(None, lines))
