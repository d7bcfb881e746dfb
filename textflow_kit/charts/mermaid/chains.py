"""Nodes and the links between them: `A[Pack] & B --> C -->|yes| D`."""

import re
from collections import Counter
from difflib import get_close_matches
from functools import lru_cache

from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.labels import visible_text
from textflow_kit.charts.mermaid.metadata import read_metadata
from textflow_kit.charts.mermaid.scanner import Scanner
from textflow_kit.charts.shapes import BRACKETS, SHORT_NAMES
from textflow_kit.charts.structure import Edge, Node
from textflow_kit.errors import ParseError

MAX_FAN_OUT = 250_000  # edges that the `&` of one chart stand for

_HEADS = {">": "arrow_point", "<": "arrow_point", "x": "arrow_cross", "o": "arrow_circle"}
_A_NODE = re.compile(r"\s*+(?P<id>\w++)(?P<label>[\[({].*[\])}])?[\s;]*+")

Link = tuple[str, tuple[str, str]]  # an edge's label, and its arrow and stroke


class Chains:
    """Reads chains, and keeps the nodes and edges that they add up to."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.subgraph_ids: set[str] = set()
        self._pictures: dict[str, str] = {}
        self._edge_ids: set[str] = set()
        self._edges_with_ids: set[int] = set()
        self._parallel: Counter[tuple[str, str]] = Counter()
        self._edges_numbered = self._fanned_out = 0
        self._settings_end = 0  # of the last `@{ }`, which no space may follow

    def read(self) -> list[list[str]]:
        """Read one chain, and return the ids in each of its groups."""
        scanner, start = self.scanner, self.scanner.position
        sources, after = self._read_group()
        groups = [sources]
        while True:
            edge_id = self._read_edge_id() if scanner.has_traps else None
            if edge_id is not None:
                after = scanner.peek(syntax.AFTER_NODE)
            if after.lastgroup not in ("whole", "half", "near"):
                break
            link = self._read_link(after)
            place = scanner.position
            targets, after = self._read_group()
            self._add_edges(sources, targets, link, edge_id, place)
            groups.append(sources := targets)
        if after.lastgroup == "end":
            scanner.position = after.end()
        elif not scanner.end_statement(spaces_allowed=scanner.position != self._settings_end):
            raise self._unexpected(start)
        return groups

    def add_node(self, id: str, label: str | None = None, shape: str | None = None) -> None:
        """The last label and the last shape given win. An edge's id is never a node."""
        if self._is_edge(id):
            return
        if label is None or shape is None:
            known = self.nodes.get(id) or Node(id, visible_text(id))
            label, shape = known.label if label is None else label, shape or known.shape
        self.nodes[id] = Node(id, label, shape)

    def finished_nodes(self) -> dict[str, Node]:
        for id, kind in self._pictures.items():
            self.nodes[id] = self.nodes[id]._replace(shape=kind)
        for id in self.subgraph_ids:
            self.nodes.pop(id, None)
        return self.nodes

    # Nodes: an id, then perhaps a label in brackets, a `:::class` and an `@{ ... }`.

    def _read_group(self) -> tuple[list[str], re.Match[str]]:
        """The ids in `A & B & C`, and what comes after them."""
        scanner, ids = self.scanner, [self._read_node()]
        while True:
            after = scanner.peek(syntax.AFTER_NODE)
            if after.lastgroup not in ("class", "settings", "ampersand"):
                return ids, after
            id, settings = ids[-1], None
            if after.lastgroup == "class":
                scanner.position = after.end()
                self._read_any_id()
                after = scanner.peek(syntax.AFTER_NODE)
            if after.lastgroup == "settings":
                settings = self._read_settings(id)
                after = scanner.peek(syntax.AFTER_NODE)
            if more := after.lastgroup == "ampersand":
                if after[0].startswith("&") or after[0].endswith("&"):
                    scanner.repair("Put a space on each side of '&'.", after.start("ampersand"))
                scanner.position = after.end()
                ids.append(self._read_node())
            if settings:
                self._apply_settings(id, settings)  # after the next node, as in mermaid.js
            if not more:
                return ids, after

    def _read_node(self) -> str:
        scanner = self.scanner
        if scanner.has_traps:
            scanner.check_traps()
        node = syntax.NODE.match(scanner.text, scanner.position)
        if node and (id := node["id"]).isascii() and "%%" not in id:
            scanner.position, opener = node.end("id"), node["opener"]
        else:
            id = self._read_any_id()
            if scanner.take(syntax.CLASS_BEFORE_BRACKET):
                scanner.repair("Put the class after the label, as in A[text]:::name.")
            if gap := scanner.take(syntax.SPACE_BEFORE_BRACKET):
                scanner.repair("Take out the space between the id and its bracket.", gap.end() - 1)
            opener = scanner.peek(syntax.ANY_OPENER)[0]
        if opener == ">" and len(id) > 1 and id[-1] == "-" and not self._sees_odd_shape():
            id, opener, scanner.position = id[:-1], "", scanner.position - 1  # A->B
        if opener:
            label, shape = self._read_label(opener)
            self.add_node(id, label, shape)
        elif id not in self.nodes:
            self.add_node(id)
        return id

    def _read_any_id(self) -> str:
        """An id, even one that mermaid.js would refuse."""
        scanner = self.scanner
        match = syntax.ANY_ID.match(scanner.text, scanner.position)
        id = match[0] if match else ""
        if "%%" in id and not scanner.strict and not scanner.sees("%%\n"):
            id = id.partition("%%")[0]
        if not id:
            raise self._missing_node()
        accepted = syntax.ID.match(scanner.text, scanner.position)
        rename = f"Rename {id[:40]!r}:"
        if "@" in id:
            scanner.repair(f"{rename} an id cannot have '@' in it.")
        elif not accepted or len(accepted[0]) < len(id):
            scanner.repair(f"{rename} a Mermaid keyword cannot be an id, or start one.")
        elif not syntax.has_only_letters(id):
            scanner.repair(f"{rename} use letters and digits, and put the rest in a label.")
        scanner.position += len(id)
        return id

    def _sees_odd_shape(self) -> bool:
        start = self.scanner.position + 1  # looking any further would make `A->B` quadratic
        return bool(syntax.LABELS[">"].match(self.scanner.text, start, start + 500))

    def _read_label(self, opener: str) -> tuple[str, str]:
        """The label and the shape, from the opening bracket at the scanner's position."""
        scanner = self.scanner
        match = syntax.NODE_LABELS[opener].match(scanner.text, scanner.position + len(opener))
        if not match or (label := scanner.label(match)) is None:
            return repairs.bracketed_label(scanner)
        scanner.position = match.end()
        # mermaid.js lets a few other signs stand for these two closers.
        shape = BRACKETS.get((opener, match["closer"]))
        return label, shape or BRACKETS[opener, "-)" if opener == "(-" else "\\]"]

    def _read_settings(self, id: str) -> dict[str, str]:
        scanner = self.scanner
        match = syntax.METADATA.match(scanner.text, scanner.position)
        if not match:
            raise scanner.error("Close this with '}', and close each quote in it.")
        if "^" in "".join(match[1].split('"')[::2]):
            scanner.repair("Put a value that has '^' in it in double quotes.")
        is_node = not self._is_edge(id) and id not in self.subgraph_ids
        try:
            settings = _settings(match[1], is_node)
        except ValueError as problem:
            advice = f'Write this as @{{ shape: rect, label: "text" }}: {problem}.'
            try:
                settings = _settings(match[1], is_node, one_line=True)
            except ValueError:
                raise scanner.error(advice) from None
            scanner.repair("Separate these settings by commas or by line breaks, not by both.")
        scanner.position = self._settings_end = match.end()
        return settings if is_node else {}

    def _apply_settings(self, id: str, settings: dict[str, str]) -> None:
        markdown = settings.get("labelType") not in ("text", "string")
        label = self.scanner.shown(settings["label"], markdown) if "label" in settings else None
        self.add_node(id, label, SHORT_NAMES.get(settings.get("shape", "")))
        # An image outranks an icon, and an icon every shape. Neither shows the node's id.
        if "img" in settings or "icon" in settings:
            self._pictures[id] = "image" if "img" in settings else self._pictures.get(id, "icon")
            if label is None and self.nodes[id].label == id:
                self.add_node(id, label="")

    # Links: `-->`, `-->|text|`, `-- text -->` and their kin, perhaps with an `id@` before them.

    def _read_edge_id(self) -> str | None:
        scanner = self.scanner
        text, before, start = scanner.text, scanner.position, scanner.peek(syntax.SPACES).end()
        end = scanner.edge_ids.end_around(start)
        if not end or not syntax.LINK.match(text, end):
            return None
        if start > before and syntax.LINK.match(text, before):
            return None
        scanner.position = start
        if start > before == self._settings_end:
            scanner.repair(
                "Declare the node on a line of its own: an edge's id cannot follow '@{ }'."
            )
        if syntax.KEYWORD.match(text, start):
            scanner.repair("Rename this edge: a Mermaid keyword cannot be an id, or start one.")
        scanner.position = end
        return text[start:end].replace("@", "", 1)

    def _read_link(self, link: re.Match[str]) -> Link:
        scanner, written = self.scanner, link["whole"]
        if near := link["near"]:
            written = "<-->" if near == "<->" else "-->"
            scanner.repair(f"Write {written} for {near}.", link.start("near"))
        elif scanner.has_traps:
            scanner.check_traps()
        scanner.position = link.end()
        if not written:
            label, end = self._read_inline_label(link)
            return label, _arrow_and_stroke(end, link["half"])
        label = self._read_piped_label() if scanner.sees("|") else ""
        return label, _arrow_and_stroke(written)

    def _read_piped_label(self) -> str:
        scanner = self.scanner
        if scanner.has_traps:
            scanner.check_traps()
        match = syntax.LABELS["|"].match(scanner.text, scanner.position + 1)
        if match and (label := scanner.label(match)) is not None:
            scanner.position = match.end()
        else:
            label = repairs.piped_label(scanner)
        after = scanner.peek(syntax.AFTER_PIPE)
        head, gap = after.groups()
        if head:
            scanner.repair("Take out the '>' after the label.")
        scanner.position = after.end()
        if (len(gap) > 1 or gap == "\n") and not scanner.at_end():
            if "\n" in gap:
                advice = "Add the node that this link leads to, on its line."
                raise scanner.error(advice, after.start(2))
            scanner.repair("Leave at most one space after a link's label.", after.start(2))
        return label

    def _read_inline_label(self, link: re.Match[str]) -> tuple[str, str]:
        """The text between the halves of a link, and the second half."""
        scanner, half = self.scanner, link["half"][-2:]
        match = syntax.LINK_TEXTS[half].match(scanner.text, scanner.position)
        end = match and syntax.LINK_ENDS[half].match(scanner.text, match.end())
        if (
            match
            and end
            and not self._runs_on(match)
            and (label := scanner.label(match)) is not None
        ):
            scanner.position = end.end()
            return label, end[1]
        return repairs.inline_label(scanner, link)

    def _runs_on(self, label: re.Match[str]) -> bool:
        """After an unfinished link, mermaid.js takes all up to a later line's arrow for a label."""
        first, *others = label["rest"].split("\n")
        if not others or self.scanner.strict:
            return False
        before, after = _A_NODE.fullmatch(first), _A_NODE.fullmatch(others[-1])
        is_statement = after and (before or after["label"] or after["id"] in self.nodes)
        return bool(" -> " in first or is_statement or (before and before["label"]))

    def _add_edges(
        self, sources: list[str], targets: list[str], link: Link, id: str | None, position: int
    ) -> None:
        if (count := len(sources) * len(targets)) > 1:
            self._fanned_out += count
            if self._fanned_out > MAX_FAN_OUT:
                reason = f"Use '&' less: it stands for over the limit of {MAX_FAN_OUT:,} edges."
                raise self.scanner.error(reason, position)
        for end in (*sources, *targets) if self._edge_ids else ():
            if end not in self.nodes and end not in self.subgraph_ids:
                reason = f"{end!r} is the id of an edge. Give the node another id."
                raise self.scanner.error(reason, position)
        if id and not self._is_edge(id):
            self._edge_ids.add(id)
            self._edges_with_ids.add(len(self.edges) + sources.index(sources[-1]) * len(targets))
        label, (arrow, stroke) = link
        for source in sources:
            for target in targets:
                self.edges.append(Edge(source, target, label, arrow, stroke))

    def _is_edge(self, id: str) -> bool:
        """An edge with no id of its own gets one like `L_A_B_0`, which editors write styles for."""
        if id.startswith("L_"):
            for index in range(self._edges_numbered, len(self.edges)):
                source, target = ends = self.edges[index][:2]
                self._parallel[ends] += 1
                if index not in self._edges_with_ids:
                    count = self._parallel[ends]
                    self._edge_ids.add(f"L_{source}_{target}_{count if count > 1 else 0}")
            self._edges_numbered = len(self.edges)
        return id in self._edge_ids

    # Errors

    def _missing_node(self) -> ParseError:
        sees, error = self.scanner.sees, self.scanner.error
        if self.scanner.at_end():
            return error("The chart stops in mid-statement. Add the node that the link leads to.")
        if sees(('"', "“", "[", "(", "{")):
            return error('A label needs an id before it, as in A["text"].')
        return error("Expected a node's id here, as in A --> B.")

    def _unexpected(self, start: int) -> ParseError:
        """Why the chain at `start` does not go on as it should."""
        text, sees, error = self.scanner.text, self.scanner.sees, self.scanner.error
        self.scanner.take(syntax.SPACES)
        if (header := syntax.HEADER.match(text, start)) and header["direction"]:
            return error("A second chart starts here. Give each its own file or fence.", start)
        if sees(("//", "#")) or text.startswith(("//", "#"), start):
            return error("Start a comment with %%, on a line of its own.")
        if sees((":", "|")):
            return error('Put the label of a link straight after its arrow: A -->|"text"| B.')
        if sees((")", "]", "}", '"')):
            return error('Put the whole label in double quotes, as in A["text"].')
        if text[self.scanner.position].isalnum():
            return error('Expected a link or a new line. An id is one word: A["like this"].')
        return error("Expected a link such as -->, or a new line.")


@lru_cache(maxsize=256)
def _arrow_and_stroke(end: str, start: str = "") -> tuple[str, str]:
    """Of a whole link, or of the two halves around a label."""
    arrow, line = _HEADS.get(end[-1], "arrow_open"), end
    if _HEADS.get(end[0]) == arrow:
        arrow, line = f"double_{arrow}", end[1:]
    stroke = "dotted" if "." in end else {"=": "thick", "~": "invisible"}.get(line[0], "normal")
    tail = _HEADS.get(start[:1])
    if (tail and tail != arrow) or (start.endswith("=") and stroke != "thick"):
        return "INVALID", "INVALID"  # mermaid.js's name for halves that do not match
    return f"double_{arrow}" if tail else arrow, stroke


def _settings(body: str, is_node: bool, one_line: bool = False) -> dict[str, str]:
    settings = read_metadata(body, one_line)
    if is_node and (shape := settings.get("shape", "rect")[:40]) not in SHORT_NAMES:
        near = get_close_matches(shape.lower(), SHORT_NAMES, n=1)
        raise ValueError(f"there is no shape {shape!r}" + (f"; try {near[0]!r}" if near else ""))
    return settings
