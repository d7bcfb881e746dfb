"""A position in the source, and the small steps that every kind of statement takes."""

import re
from bisect import bisect_right

from textflow_kit.charts.errors import ParseError
from textflow_kit.charts.mermaid import syntax
from textflow_kit.charts.mermaid.builder import Builder
from textflow_kit.charts.mermaid.labels import visible_text
from textflow_kit.charts.mermaid.markdown import MAX_MARKDOWN
from textflow_kit.charts.mermaid.source import Source, Span

COMMENT_ADVICE = "Put a %% comment on a line of its own."
_EMPTY_QUOTES = re.compile(r'""|"``"')


class Spans:
    """Stretches of the text, in order."""

    def __init__(self, spans: list[Span]) -> None:
        self.starts, self.ends = [start for start, _ in spans], [end for _, end in spans]

    def end_around(self, position: int) -> int:
        """The end of the stretch that holds `position`, or 0."""
        index = bisect_right(self.starts, position) - 1
        return self.ends[index] if index >= 0 and position < self.ends[index] else 0

    def remove_around(self, position: int) -> int:
        """As `end_around`, but each stretch is found only once."""
        if end := self.end_around(position):
            self.ends[bisect_right(self.starts, position) - 1] = 0
        return end


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source, self.text, self.strict = source, source.text, source.strict
        self.position = 0
        self.chart = Builder()
        self.metadata_end = 0  # of the last `@{ }`, which no space may follow
        at_signs = syntax.EDGE_ID_SPAN.finditer(self.text) if "@" in self.text else ()
        self.edge_ids = Spans([match.span() for match in at_signs])
        self.directions = Spans(_before_directions(self.text) if "direction" in self.text else [])
        self.has_traps = bool(self.edge_ids.starts or self.directions.starts)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def sees(self, *texts: str) -> bool:
        return self.text.startswith(texts, self.position)

    def at_end(self) -> bool:
        return self.position >= len(self.text)

    def error(self, reason: str, position: int | None = None) -> ParseError:
        return self.source.error(self.position if position is None else position, reason)

    def repair(self, advice: str, position: int | None = None) -> None:
        self.source.repair(self.position if position is None else position, advice)

    def check_traps(self) -> None:
        """Mend a token that mermaid.js would lose to an `@` or a `direction LR` further on."""
        if not self.has_traps:
            return
        if end := self.edge_ids.remove_around(self.position):
            self.repair("Put a label that has '@' in it in double quotes.", end - 1)
        if end := self.directions.remove_around(self.position):
            self.repair("Reword this: Mermaid takes its whole line for a direction.", end - 1)

    def end_statement(self, spaces_allowed: bool) -> bool:
        """Step over the `;` or the line break, if that is what comes next."""
        if not (end := self.take(syntax.END_OF_STATEMENT)):
            return False
        if end["comment"]:
            self.repair(COMMENT_ADVICE, end.start("comment"))
        elif end["space"] and not spaces_allowed:
            self.repair("Take out the space at the end of this statement.", end.start())
        return True

    def label(self, match: re.Match[str]) -> str:
        """What a reader sees of a label that one of the patterns in `syntax` has matched."""
        text = written_label(match).strip()
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1] or text
        return self.shown(text, markdown=bool(match["markdown"]))

    def shown(self, label: str, markdown: bool) -> str:
        if markdown and len(label) > MAX_MARKDOWN:
            raise self.error(
                f"Shorten this Markdown label: the limit is {MAX_MARKDOWN:,} characters."
            )
        return visible_text(label, markdown)


def written_label(match: re.Match[str]) -> str:
    string, markdown, rest = match.group("string", "markdown", "rest")
    if '"' in rest and match.re != syntax.LABELS["[/"]:  # between slashes, quotes are text
        rest = _EMPTY_QUOTES.sub("", rest)
    return (string[1:-1] if string else markdown[2:-2] if markdown else "") + rest


def _before_directions(text: str) -> list[Span]:
    """What comes before `direction LR` on each line where something does."""
    spans: list[Span] = []
    searched = 0
    for match in syntax.DIRECTION.finditer(text):
        newline = text.rfind("\n", searched, match.start())
        if text[max(newline + 1, searched) : match.start()].strip():
            spans.append((max(newline + 1, searched), match.start() + 1))
        searched = match.start()
    return spans
