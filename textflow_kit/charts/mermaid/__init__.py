"""Reads a Mermaid flowchart: its header, and then one statement at a time.

Whatever mermaid.js accepts is read as it reads it. Where it would fail, the scanner either notes a
repair and goes on, or raises a ParseError; in strict mode a repair raises too.

It differs from mermaid.js only in corners: it has no limit of 500 edges, takes newer letters in
ids, refuses a stray pair of quotes or an unclosed `%%{`, and may read malformed YAML, HTML or
Markdown differently. It also repairs slips that mermaid.js accepts and then shows wrongly, such as
`A{"i<n"}`, which that cuts to "i".
"""

import re

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.chains import Chains
from textflow_kit.charts.mermaid.labels import as_written
from textflow_kit.charts.mermaid.scanner import COMMENT_ADVICE, Scanner, written_label
from textflow_kit.charts.structure import Subgraph

MAX_NESTING = 200

_DIRECTIONS = {"TD": "TB", "V": "TB", "^": "BT", ">": "LR", "<": "RL"}
_OTHER_DIAGRAM = re.compile(
    r"\w{1,30}Diagram(?:-v2)?\b|[\w-]{1,30}-beta\b|C4[A-Z]\w++|(?:architecture|block|eventmodeling|gantt"
    r"|gitGraph|info|ishikawa|journey|kanban|mindmap|packet|pie|quadrantChart|requirement|sankey"
    r"|timeline|treemap|xychart|zenuml)\b(?![\[({]| *+--)"
)
_HEADER_LINE = re.compile(
    rf"^{syntax.SPACE}*+(?=(?:graph|flowchart){syntax.SPACE}++(?:T[BD]|BT|LR|RL)\b)", re.MULTILINE
)
_REST_OF_LINE = re.compile(r".*+")
_AFTER_DIRECTION = re.compile(rf"\w*+(?:{syntax.SPACE}|;)*+(?:%%.*+)?")
_AS_A_NODE = re.compile(rf"[\[({{>]|@\{{|:::|{syntax.SPACE}*+(?:{syntax.LINK_START}|->|→|& )")
_MORE_OF_AN_ID = re.compile(rf"[^\s;%]|{syntax.SPACE}++(?P<bracket>[\[({{])")
_CLICK = re.compile(r"(?<![A-Za-z_])click\s++(\S*+)\s")  # mermaid.js drops the word from a title
_ANY_SUBGRAPH_ID = re.compile(rf"{syntax.SPACE}++([^\s\[\](){{}};]++){syntax.SPACE}*+(?=\[)")


def read_mermaid(text: str, strict: bool = False) -> Chart:
    return _Reader(text, strict).read()


class _Reader(Scanner):
    def __init__(self, text: str, strict: bool) -> None:
        super().__init__(text, strict)
        self.chains = Chains(self)
        self.subgraphs: list[Subgraph] = []
        self.open: list[tuple[int, str | None, str]] = []  # each subgraph's place, id and title
        self.mentions: list[list[str]] = []  # the ids that each has had in it so far
        self.placed: set[str] = set()

    def read(self) -> Chart:
        start = self._find_header()
        direction = self._read_header()
        end = self._read_statements()
        if self.open:
            raise self.error("Close this subgraph with a line that says 'end'.", self.open[-1][0])
        text = self.original[start and self.locate(start) : end and self.locate(end)]
        nodes, edges = self.chains.finished_nodes(), self.chains.edges
        return Chart(nodes, edges, self.subgraphs, direction, text, "mermaid", self.warnings())

    def _find_header(self) -> int:
        """Move to the header. Returns where the chart starts: at 0, or after some prose."""
        self.take(syntax.WHITE)
        first, text = self.position, self.text
        header = syntax.HEADER.match(text, first)
        if header and (header["direction"] or syntax.END_OF_STATEMENT.match(text, header.end())):
            return 0
        if other := _OTHER_DIAGRAM.match(text, first):
            raise self.error(f"This is a {other[0]}, and only flowcharts are read.")
        later = _HEADER_LINE.search(text, first)
        if later and not repairs.ARROW.search(text, first, later.start()):
            self.repair("Leave out the text before the chart.")
            self.position = later.end()
            return later.start()
        if header:
            raise self.error("Give the direction as TD, LR, BT or RL.", header.end())
        raise self.error("Start the chart with a line such as 'flowchart TD'.")

    def _read_header(self) -> str:
        """The chart's direction."""
        header = self.peek(syntax.HEADER)
        word, direction = header["word"], header["direction"] or ""
        if not word.islower() or direction not in ("v", direction.upper()) or direction == "V":
            self.repair("Write the header in this case: 'flowchart TD'.")
        self.position = header.end()
        self.check_traps()
        if self.sees(";") and not direction:
            self.repair("Give a direction before the ';', as in 'flowchart TD;'.")
        end = syntax.END_OF_STATEMENT.match(self.text, self.position)
        if not self.end_statement(spaces_allowed=bool(end and end[0].endswith("\n"))):
            self.repair("Start a new line after the direction.")
        return _DIRECTIONS.get(direction.upper(), direction.upper()) or "TB"

    def _read_statements(self) -> int | None:
        """Returns where the chart ends, if that is before the end of the text."""
        while True:
            start = self.peek(syntax.STATEMENT)
            kind, self.position = start.lastgroup, start.end(1)
            if kind == "nothing":
                return None
            if self.has_traps and self.strict and self._skip_line_with_direction(kind):
                continue
            if kind == "accessibility":
                self.position = start.end()
            elif kind == "direction":
                self.position = start.end()
                self.take(_REST_OF_LINE if self.strict else _AFTER_DIRECTION)
                if not self.sees("\n"):
                    self.repair("Start a new line here: Mermaid ignores what follows a direction.")
            elif kind == "comment" and not self.strict:
                self.repair(COMMENT_ADVICE)
                self.take(_REST_OF_LINE)
            elif kind == "fence" and not self.strict:
                if repairs.ARROW.search(self.text, self.position):
                    raise self.error("Take out this fence, or put a fence around each chart.")
                self.repair("Leave out this fence and any text after it.")
                return self.position
            elif kind != "keyword" or self._is_meant_as_id(start["keyword"]):
                groups = self.chains.read()
                if self.mentions:
                    self.mentions[-1] += (id for group in reversed(groups) for id in group)
            elif start["keyword"] == "subgraph":
                self._open_subgraph()
            elif start["keyword"] == "end":
                self._close_subgraph()
            else:
                self._read_styling(start["keyword"])

    def _skip_line_with_direction(self, kind: str | None) -> bool:
        """mermaid.js drops a line that has `direction LR` in it, unless a keyword comes first."""
        end = self.directions.end_around(self.position)
        if not end or (kind == "keyword" and self.text[self.position - 1] == "\n"):
            return False
        if syntax.LINK.match(self.text, self.position):
            return False
        self.position = end - 1
        self.take(syntax.DIRECTION)
        self.take(_REST_OF_LINE)
        return True

    def _is_meant_as_id(self, keyword: str) -> bool:
        after = self.position + len(keyword)
        if keyword == "click" and self.strict:
            return False  # to mermaid.js, `click --> B` is a click on a node called `-->`
        if _AS_A_NODE.match(self.text, after):
            return True
        if keyword == "end" and self.open and self.strict:
            return False  # and `end-1` closes the subgraph, before a node called `-1`
        more = _MORE_OF_AN_ID.match(self.text, after)
        return bool(more and not (keyword == "subgraph" and more["bracket"]))

    def _open_subgraph(self) -> None:
        start = self.position
        if len(self.open) == MAX_NESTING:
            raise self.error(f"Nest subgraphs less deeply: the limit is {MAX_NESTING}.")
        self.position += len("subgraph")
        id, title = self._read_id_and_title()
        if not self.end_statement(spaces_allowed=False):
            raise self.error('Start a new line after the title, as in: subgraph id ["title"]')
        self.open.append((start, id and as_written(id), title))
        self.mentions.append([])

    def _read_id_and_title(self) -> tuple[str | None, str]:
        """Of `subgraph id [title]`, or of `subgraph title`, which has an id if it is one word."""
        text, start = self.text, self.position
        name = syntax.TITLE.match(text, start)
        if name and (not syntax.has_only_letters(name["rest"]) or self._misreads_title(name)):
            name = None
        self.position += 1
        self.check_traps()
        if name and text.startswith("[", name.end()):
            self.position = name.end()
            return written_label(name).strip(), self._read_bracketed_title()
        if name and syntax.END_OF_STATEMENT.match(text, name.end()):
            written, self.position = _CLICK.sub(r"\1", written_label(name)), name.end()
            title = self.shown(written.strip(), markdown=bool(name["markdown"]))
            return None if re.search(r"\s", written) else written, title
        if loose := _ANY_SUBGRAPH_ID.match(text, start):
            self.repair(f"Rename {loose[1][:40]!r}: use a plain word that is not a keyword.")
            self.position = loose.end()
            return loose[1], self._read_bracketed_title()
        self.position = start
        title = repairs.bare_title(self)
        return title if len(title.split()) == 1 else None, title

    def _misreads_title(self, name: re.Match[str]) -> bool:
        """After `subgraph Front end`, mermaid.js takes the next line for more of the title."""
        runs_on = "\n" in name["rest"] or _CLICK.search(name["rest"])
        return bool(runs_on and not self.strict) or self.misreads(name)

    def _read_bracketed_title(self) -> str:
        self.check_traps()
        match = syntax.LABELS["["].match(self.text, self.position + 1)
        if not match or self.sees(("[/", "[\\")) or self.misreads(match):
            return repairs.bracketed_label(self, only="[")[0]
        title = self.shown(written_label(match).strip(), markdown=bool(match["markdown"]))
        self.position = match.end()
        return title

    def _close_subgraph(self) -> None:
        """A node belongs to the first subgraph to close that mentions it."""
        if not self.open:
            raise self.error("This 'end' closes no subgraph. Take it out, or name the node 'End'.")
        self.position += len("end")
        _, id, title = self.open.pop()
        id = f"subGraph{len(self.subgraphs)}" if id is None else id
        members = [name for name in dict.fromkeys(self.mentions.pop()) if name not in self.placed]
        self.placed.update(members)
        self.subgraphs.append(Subgraph(id, title, members))
        self.chains.subgraph_ids.add(id)
        if self.mentions and id:
            self.mentions[-1].append(id)

    def _read_styling(self, keyword: str) -> None:
        """`style`, `classDef`, `class`, `linkStyle` and `click` change no edge, but are checked."""
        match = repairs.wrapped_styling(self) or self._match_styling(keyword)
        if keyword == "style":
            self.chains.add_node(match["node"])
        elif numbers := match.groupdict().get("edges"):
            count = len(self.chains.edges)
            if any(len(n) > 9 or int(n) >= count or n != str(int(n)) for n in numbers.split(",")):
                advice = (
                    f"Number links from 0, and style them afterwards: there are {count} so far."
                )
                self.repair(advice, match.start("edges"))

    def _match_styling(self, keyword: str) -> re.Match[str]:
        start = self.position
        self.position += len(keyword)
        if keyword != "click":
            self.check_traps()
        match = self.take(syntax.styling(keyword))
        letters = match and (keyword == "click" or syntax.has_only_letters(match[0]))
        if match and letters and self.end_statement(spaces_allowed=False):
            return match
        self.position = start
        return repairs.styling(self, keyword)
