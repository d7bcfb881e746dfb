"""Reads a Mermaid flowchart, one statement at a time.

Whatever mermaid.js accepts is read as it reads it. Where it would fail, the scanner either notes a
repair and goes on, or raises a ParseError; in strict mode a repair raises too.
"""

import re

from textflow_kit.charts.chart import Chart, Edge
from textflow_kit.charts.errors import ParseError
from textflow_kit.charts.mermaid import repairs, syntax
from textflow_kit.charts.mermaid.header import find_header, read_header
from textflow_kit.charts.mermaid.links import Link, read_link
from textflow_kit.charts.mermaid.nodes import read_group
from textflow_kit.charts.mermaid.scanner import COMMENT_ADVICE, Scanner
from textflow_kit.charts.mermaid.shortcut import read_plain_statements
from textflow_kit.charts.mermaid.source import Source
from textflow_kit.charts.mermaid.styling import read_styling
from textflow_kit.charts.mermaid.subgraphs import read_subgraph_line

MAX_NESTING = 200
MAX_FAN_OUT = 250_000  # edges that the `&` of one chart stand for

_REST_OF_LINE = re.compile(r".*+")
_AFTER_DIRECTION = re.compile(rf"\w*+(?:{syntax.SPACE}|;)*+(?:%%.*+)?")
_AS_A_NODE = re.compile(rf"[\[({{>]|@\{{|:::|{syntax.SPACE}*+(?:{syntax.LINK_START}|->|→|& )")
_MORE_OF_AN_ID = re.compile(rf"[^\s;%]|{syntax.SPACE}++(?P<bracket>[\[({{])")


def read_mermaid(text: str, strict: bool = False) -> Chart:
    return _Reader(Source(text, strict)).read()


class _Reader(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.open: list[tuple[int, str | None, str]] = []  # each subgraph's place, id and title
        self.fanned_out = 0

    def read(self) -> Chart:
        source, chart = self.source, self.chart
        start = find_header(self)
        direction = read_header(self)
        end = self._read_statements()
        if self.open:
            raise self.error("Close this subgraph with a line that says 'end'.", self.open[-1][0])
        text = source.original[start and source.locate(start) : end and source.locate(end)]
        nodes, warnings = chart.finished_nodes(), source.warnings()
        return Chart(nodes, chart.edges, chart.subgraphs, direction, text, "mermaid", warnings)

    def _read_statements(self) -> int | None:
        """Returns where the chart ends, if that is before the end of the text."""
        while True:
            if not self.has_traps:
                self.position = read_plain_statements(self.text, self.position, self.chart)
            self.take(syntax.BLANK)
            if self.at_end():
                return None
            if self.sees("```") and not self.strict:
                if repairs.ARROW.search(self.text, self.position):
                    raise self.error("Take out this fence, or put a fence around each chart.")
                self.repair("Leave out this fence and any text after it.")
                return self.position
            self._read_statement()

    def _read_statement(self) -> None:
        first_word = syntax.FIRST_WORD.match(self.text, self.position)
        if self.strict and self._skip_line_with_direction(keyword=bool(first_word)):
            return
        if self.take(syntax.ACCESSIBILITY):
            return
        if self.take(syntax.DIRECTION):
            self.take(_REST_OF_LINE if self.strict else _AFTER_DIRECTION)
            if not self.sees("\n"):
                self.repair("Start a new line here: Mermaid ignores what follows a direction.")
        elif self.sees("%%") and not self.sees("%%\n") and not self.strict:
            self.repair(COMMENT_ADVICE)
            self.take(_REST_OF_LINE)
        elif not first_word or self._is_meant_as_id(first_word):
            self._read_chain()
        elif first_word[0] == "subgraph":
            self._open_subgraph()
        elif first_word[0] == "end":
            self._close_subgraph()
        else:
            read_styling(self, first_word[0])

    def _skip_line_with_direction(self, keyword: bool) -> bool:
        """mermaid.js drops a line that has `direction LR` in it, unless a keyword comes first."""
        end = self.directions.end_around(self.position)
        if not end or (keyword and self.text[self.position - 1] == "\n"):
            return False
        if syntax.LINK.match(self.text, self.position):
            return False
        self.position = end - 1
        self.take(syntax.DIRECTION)
        self.take(_REST_OF_LINE)
        return True

    def _is_meant_as_id(self, keyword: re.Match[str]) -> bool:
        if keyword[0] == "click" and self.strict:
            return False  # to mermaid.js, `click --> B` is a click on a node called `-->`
        if _AS_A_NODE.match(self.text, keyword.end()):
            return True
        if keyword[0] == "end" and self.open and self.strict:
            return False  # and `end-1` closes the subgraph, before a node called `-1`
        more = _MORE_OF_AN_ID.match(self.text, keyword.end())
        return bool(more and not (keyword[0] == "subgraph" and more["bracket"]))

    def _open_subgraph(self) -> None:
        start = self.position
        if len(self.open) == MAX_NESTING:
            raise self.error(f"Nest subgraphs less deeply: the limit is {MAX_NESTING}.")
        self.position += len("subgraph")
        self.open.append((start, *read_subgraph_line(self)))
        self.chart.mentions.append([])

    def _close_subgraph(self) -> None:
        if not self.open:
            raise self.error("This 'end' closes no subgraph. Take it out, or name the node 'End'.")
        self.position += len("end")
        self.chart.close_subgraph(*self.open.pop()[1:])

    def _read_chain(self) -> None:
        """Groups of nodes with links between them: `A & B --> C --> D`."""
        start = self.position
        groups = [read_group(self)]
        while link := read_link(self):
            place = self.position
            groups.append(read_group(self))
            self._add_edges(groups[-2], groups[-1], link, place)
        if not self.end_statement(spaces_allowed=self.position != self.metadata_end):
            raise self._unexpected(start)
        if self.chart.mentions:
            self.chart.mentions[-1] += (id for group in reversed(groups) for id in group)

    def _add_edges(self, sources: list[str], targets: list[str], link: Link, position: int) -> None:
        edges, count = self.chart.edges, len(sources) * len(targets)
        if count > 1:
            self.fanned_out += count
            if self.fanned_out > MAX_FAN_OUT:
                reason = f"Use '&' less: it stands for over the limit of {MAX_FAN_OUT:,} edges."
                raise self.error(reason, position)
        if link.id:
            self.chart.name_edge(len(edges) + sources.index(sources[-1]) * len(targets), link.id)
        label, arrow, stroke, _ = link
        edges += [Edge(a, b, label, arrow, stroke) for a in sources for b in targets]

    def _unexpected(self, start: int) -> ParseError:
        """Why the statement at `start` does not go on as it should."""
        self.take(syntax.SPACES)
        if (header := syntax.HEADER.match(self.text, start)) and header["direction"]:
            return self.error("A second chart starts here. Give each its own file or fence.", start)
        if self.sees("//", "#") or self.text.startswith(("//", "#"), start):
            return self.error("Start a comment with %%, on a line of its own.")
        if self.sees(":", "|"):
            return self.error('Put the label of a link straight after its arrow: A -->|"text"| B.')
        if self.sees(")", "]", "}", '"'):
            return self.error('Put the whole label in double quotes, as in A["text"].')
        if self.text[self.position].isalnum():
            return self.error('Expected a link or a new line. An id is one word: A["like this"].')
        return self.error("Expected a link such as -->, or a new line.")
