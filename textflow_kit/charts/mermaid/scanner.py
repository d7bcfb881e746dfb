"""The text that is scanned, a position in it, and the way back from there to the user's line.

mermaid.js takes front matter, directives and comment lines out before it reads anything, even
from the middle of a label, so that is done first here too.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from textflow_kit.charts.chart import Repair
from textflow_kit.charts.mermaid import syntax
from textflow_kit.charts.mermaid.labels import MAX_MARKDOWN, hide_entities, visible_text
from textflow_kit.charts.mermaid.metadata import is_yaml
from textflow_kit.errors import ParseError

Span = tuple[int, int]

COMMENT_ADVICE = "Put a %% comment on a line of its own."
# A `<` that opens no tag: nothing closes it, or it starts `i<n and j>0`.
_LESS_THAN = re.compile(r"<(?!(?:[^<>]|<[^<>]*+>)*+>)|<(?=[\w.]++ (?:and|or|&&|\|\|) )")
_EMPTY_QUOTES = re.compile(r'""|"``"')
_TAG = re.compile(r"<[A-Za-z0-9_][^>]*+>?")
_ATTRIBUTE = re.compile(r'="([^"]*+)"')
_FRONT_MATTER = re.compile(r"([^\S\n]*+)---[^\S\n]*+\n(.*?)\n\1---[^\S\n]*+\n", re.DOTALL)
_RAGGED_FRONT_MATTER = re.compile(r"\s*+---[^\S\n]*+\n(?:.*+\n)*?[^\S\n]*+---[^\S\n]*+\n")
_DIRECTIVE = re.compile(r"%%\{\s*+\w++\s*+:?\s*+(?:\w++\s*+(?:\}%%)?|.*?(?:\}%%|(\Z)))", re.DOTALL)
_COMMENT = re.compile(r"^[^\S\n]*+%%(?!\{).++\n?", re.MULTILINE)
_COLOUR = re.compile(r"(?<!\S)[^\s:]*+:[^\s#]*+#")
_AFTER_BRACE = re.compile(r"\}(\s+)\n")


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
    def __init__(self, original: str, strict: bool) -> None:
        self.original, self.strict = original, strict
        self.text = original.replace("\ufeff", " ")
        self.position = 0
        self._cuts: list[tuple[list[int], list[int]]] = []
        self._repairs: list[tuple[int, str]] = []
        self._prepare()
        at_signs = syntax.EDGE_ID_SPAN.finditer(self.text) if "@" in self.text else ()
        self.edge_ids = Spans([match.span() for match in at_signs])
        self.directions = Spans(_before_directions(self.text) if "direction" in self.text else [])
        self.has_traps = bool(self.edge_ids.starts or self.directions.starts)

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str]:
        """The match here of a pattern that cannot fail."""
        match = pattern.match(self.text, self.position)
        assert match
        return match

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def sees(self, texts: str | tuple[str, ...]) -> bool:
        return self.text.startswith(texts, self.position)

    def at_end(self) -> bool:
        return self.position >= len(self.text)

    def end_statement(self, spaces_allowed: bool) -> bool:
        """Step over the `;` or the line break, if that is what comes next."""
        if not (end := self.take(syntax.END_OF_STATEMENT)):
            return False
        if end["comment"]:
            self.repair(COMMENT_ADVICE, end.start("comment"))
        elif end["space"] and not spaces_allowed:
            self.repair("Take out the space at the end of this statement.", end.start())
        return True

    def label(self, match: re.Match[str]) -> str | None:
        """What a reader sees of a label that `syntax` has matched; None if that is a misreading."""
        string, markdown, rest = match.group("string", "markdown", "rest")
        if string and not rest:
            return self.shown(string[1:-1].strip(), False)
        if not (string or markdown or '"' in rest):
            return self.shown(rest.strip(), False)
        if self.misreads(match):
            return None
        text = written_label(match).strip()
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1] or text
        return self.shown(text, bool(markdown))

    def misreads(self, label: re.Match[str]) -> bool:
        r"""mermaid.js accepts "Press \"OK\"", and shows backslashes in place of the quotes."""
        escaped = label["rest"].endswith('\\""') and (label["string"] or "").endswith('\\"')
        return escaped and not self.strict and "\n" not in label[0]

    def shown(self, label: str, markdown: bool) -> str:
        if markdown and len(label) > MAX_MARKDOWN:
            raise self.error(
                f"Shorten this Markdown label: the limit is {MAX_MARKDOWN:,} characters."
            )
        text = visible_text(label, markdown)
        if "<" in label and not self.strict:
            whole = visible_text(_LESS_THAN.sub("&lt;", label), markdown)
            if whole != text:
                self.repair("Write this '<' as #lt;, or Mermaid hides what follows it as a tag.")
                return whole
        return text

    # Errors and repairs

    def error(self, reason: str, position: int | None = None) -> ParseError:
        place = self.locate(self.position if position is None else position)
        return ParseError.at(reason, self.original, min(place, len(self.original.rstrip())))

    def repair(self, advice: str, position: int | None = None) -> None:
        """Note a slip that the caller goes on to read past. In strict mode it is an error."""
        if self.strict:
            raise self.error(advice, position)
        self._repairs.append((self.locate(self.position if position is None else position), advice))

    def check_traps(self) -> None:
        """Mend a token that mermaid.js would lose to an `@` or a `direction LR` further on."""
        if end := self.edge_ids.remove_around(self.position):
            self.repair("Put a label that has '@' in it in double quotes.", end - 1)
        if end := self.directions.remove_around(self.position):
            self.repair("Reword this: Mermaid takes its whole line for a direction.", end - 1)

    def warnings(self) -> list[Repair]:
        found, line, counted = [], 1, 0
        for position, advice in sorted(self._repairs):
            line += self.original.count("\n", counted, position)
            counted = position
            found.append(Repair(line, advice))
        return found

    def locate(self, position: int) -> int:
        """Where a position in `text` is in `original`."""
        for places, shifts in reversed(self._cuts):
            position += shifts[bisect_right(places, position)]
        return position

    # What is taken out before the scan

    def _prepare(self) -> None:
        if '="' in self.text:
            self.text = _TAG.sub(_with_single_quotes, self.text)
        self._cut_front_matter()
        if "%%" in self.text:
            self._cut(self._directives())
            self._cut(match.span() for match in _COMMENT.finditer(self.text))
        if "#" in self.text:
            self._cut(self._semicolons_after_colours("style"))
            self._cut(self._semicolons_after_colours("classDef"))
            self.text = hide_entities(self.text)
        self.text += "\n"
        self._cut(match.span(1) for match in _AFTER_BRACE.finditer(self.text))

    def _cut(self, spans: Iterable[Span]) -> None:
        pieces, places, shifts, kept = [], [], [0], 0
        for start, end in spans:
            pieces.append(self.text[kept:start])
            places.append(start - shifts[-1])
            shifts.append(shifts[-1] + end - start)
            kept = end
        if pieces:
            self.text = "".join(pieces) + self.text[kept:]
            self._cuts.append((places, shifts))

    def _cut_front_matter(self) -> None:
        if match := _FRONT_MATTER.match(self.text):
            if not is_yaml("\n".join(x.removeprefix(match[1]) for x in match[2].split("\n"))):
                self.repair("Make the front matter valid YAML, or take it out.")
        elif match := _RAGGED_FRONT_MATTER.match(self.text):
            self.repair("Start front matter on the first line, and indent both '---' alike.")
        if match:
            self._cut([match.span()])

    def _directives(self) -> Iterator[Span]:
        for match in _DIRECTIVE.finditer(self.text):
            if match[1] is not None:
                raise self.error("Close this directive with '}%%'.", match.start())
            yield match.span()

    def _semicolons_after_colours(self, keyword: str) -> Iterator[Span]:
        """The last `;` of a style's line, which would make `#f9f;` an entity."""
        for match in re.finditer(f"{keyword}.*", self.text):
            style = match[0].rpartition(";")[0]
            if _COLOUR.search(style):
                yield match.start() + len(style), match.start() + len(style) + 1


def _with_single_quotes(tag: re.Match[str]) -> str:
    return _ATTRIBUTE.sub(r"='\1'", tag[0]) if tag[0].endswith(">") else tag[0]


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
