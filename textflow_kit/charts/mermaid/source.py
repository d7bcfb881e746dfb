"""The text that is scanned, and the way back from a place in it to the user's line.

mermaid.js takes front matter, directives and comment lines out before it reads anything, even
from the middle of a label, so that is done first here too.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from textflow_kit.charts.chart import Repair
from textflow_kit.charts.errors import ParseError
from textflow_kit.charts.mermaid.labels import hide_entities
from textflow_kit.charts.mermaid.metadata import is_yaml

Span = tuple[int, int]

_TAG = re.compile(r"<[A-Za-z0-9_][^>]*+>?")
_ATTRIBUTE = re.compile(r'="([^"]*+)"')
_FRONT_MATTER = re.compile(r"([^\S\n]*+)---[^\S\n]*+\n(.*?)\n\1---[^\S\n]*+\n", re.DOTALL)
_RAGGED_FRONT_MATTER = re.compile(r"\s*+---[^\S\n]*+\n(?:.*+\n)*?[^\S\n]*+---[^\S\n]*+\n")
_DIRECTIVE = re.compile(r"%%\{\s*+\w++\s*+:?\s*+(?:\w++\s*+(?:\}%%)?|.*?(?:\}%%|(\Z)))", re.DOTALL)
_COMMENT = re.compile(r"^[^\S\n]*+%%(?!\{).++\n?", re.MULTILINE)
_COLOUR = re.compile(r"(?<!\S)[^\s:]*+:[^\s#]*+#")
_AFTER_BRACE = re.compile(r"\}(\s+)\n")


class Source:
    def __init__(self, original: str, strict: bool) -> None:
        self.original, self.strict = original, strict
        self.text = original.replace("\ufeff", " ")
        self._cuts: list[tuple[list[int], list[int]]] = []
        self._repairs: list[tuple[int, str]] = []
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

    def error(self, position: int, reason: str) -> ParseError:
        end = len(self.original.rstrip())
        return ParseError.at(reason, self.original, min(self.locate(position), end))

    def repair(self, position: int, advice: str) -> None:
        """Note a slip that the caller goes on to read past. In strict mode it is an error."""
        if self.strict:
            raise self.error(position, advice)
        self._repairs.append((self.locate(position), advice))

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
                self.repair(0, "Make the front matter valid YAML, or take it out.")
        elif match := _RAGGED_FRONT_MATTER.match(self.text):
            self.repair(0, "Start front matter on the first line, and indent both '---' alike.")
        if match:
            self._cut([match.span()])

    def _directives(self) -> Iterator[Span]:
        for match in _DIRECTIVE.finditer(self.text):
            if match[1] is not None:
                raise self.error(match.start(), "Close this directive with '}%%'.")
            yield match.span()

    def _semicolons_after_colours(self, keyword: str) -> Iterator[Span]:
        """The last `;` of a style's line, which would make `#f9f;` an entity."""
        for match in re.finditer(f"{keyword}.*", self.text):
            style = match[0].rpartition(";")[0]
            if _COLOUR.search(style):
                yield match.start() + len(style), match.start() + len(style) + 1


def _with_single_quotes(tag: re.Match[str]) -> str:
    return _ATTRIBUTE.sub(r"='\1'", tag[0]) if tag[0].endswith(">") else tag[0]
