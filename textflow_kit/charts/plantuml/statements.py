"""Splits PlantUML into statements and their text, leaving out comments, notes and styling."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from textflow_kit.charts.markup import tidy_lines
from textflow_kit.errors import ParseError


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE)


_COLOUR = r"\#[\w\#/|\\-]++"
_STATEMENT = _pattern(
    rf"""(?:{_COLOUR}:)? (?P<connector>\()(?=\S\);?$)
      | (?:{_COLOUR}\s*+)? (?:<<\w++>>\s*+)? (?P<action>:)
          (?!(?<=\w:)(?:if|while|switch)\s*+\(.*+(?<!;))  # but not a coloured decision
      | (?P<arrow>-++(?:\[(?P<style>[^][]*+)\]-*+)?>)
      | (?P<lane>\|)(?:\#[^|]*+\|(?=.*\|))?
      | (?P<endgroup>\}})
      | (?:{_COLOUR}:)? (?:\((?P<before>[^()]*+)\)\s*+(?=else))? (?P<keyword>
          end\s*+(?:if|switch|while|fork|merge|split|group) | (?:fork|split)\s*+(?:again|end)
          | else\s*+if | repeat\s*+while | start | stop | end | kill | detach | break | if | else
          | switch | case | while | repeat | backward | fork | split | label | goto
          | partition | group | package | rectangle | card )\b"""
)
_SYNONYMS = {"forkend": "endfork", "endmerge": "endfork", "splitend": "endsplit", "kill": "detach"}
_SYNONYMS |= dict.fromkeys(["partition", "package", "rectangle", "card"], "group")
_LIST_ITEM = re.compile(r"(?:-|\*++)\s++")
_CONSTANT = re.compile(
    r"""!define\s++(?P<macro>\w++)(?:\s++|$)(?P<text>.{0,200})
      | !(?P<variable>\$\w++)\s*+=\s*+(?P<quote>["']?)(?P<value>(?<=["'])[^"']{0,200}|[\w#.]{1,200})
        (?P=quote)""",
    re.VERBOSE,
)
_NAME = re.compile(r"\$?\w++")
MOST_SUBSTITUTED = 1_000_000  # characters that constants add to one chart
# Lines that draw no step; and the first and last lines of such passages.
_IGNORED = _pattern(
    rf"""' | (?:floating\s++)?note(?:\s++(?:left|right|top|bottom))?\s*+(?:{_COLOUR}\s*+)?:
      | (?:(?:left|right|center)\s++)?(?:title|caption|header|footer)\b\s*+\S
      | legend\s++(?!(?:top|bottom|left|right|center)\b)
      | skinparam\b.*+(?<!\{{) | <style>.*</style> | (?:left\sto\sright|top\sto\sbottom)\s
      | (?:skin|scale|hide|show|mainframe|!theme|!pragma)\s"""
)
_PASSAGES = [
    (_pattern(r"(?:floating\s++)?note\b"), _pattern(r"end\s*+note$"), "end note"),
    (_pattern(r"legend\b"), _pattern(r"end\s*+legend$"), "endlegend"),
    (_pattern(r"title$"), _pattern(r"end\s*+title$"), "end title"),
    (_pattern(r"(?:\w++\s++)?header$"), _pattern(r"end\s*+header$"), "endheader"),
    (_pattern(r"(?:\w++\s++)?footer$"), _pattern(r"end\s*+footer$"), "endfooter"),
    (_pattern(r"<style>"), _pattern(r".*</style>$"), "</style>"),
    (_pattern(r"(?:skinparam|sprite)\b"), _pattern(r"\}$"), "}"),
]
_REFUSED = {
    _pattern(r"!(?:include|import)"): "`!include` is not read, because a chart never opens a file "
    "or a URL. Paste the included text in its place, or remove the line.",
    _pattern(r"!"): "Of the preprocessor, only plain constants are read: `!define NAME value` and "
    '`!$name = "value"`. '
    "Expand the rest first, with `plantuml -preproc`.",
    _pattern(r".*\(\*(?:top)?\)"): "The legacy activity syntax, with `(*)`, is not supported. "
    "Write `start`, `:action;` and `stop`.",
    _pattern(r".*\[\*\]|state\s"): "A state diagram is not an activity diagram.",
    _pattern(r"(?:abstract|class|interface|enum)\s"): "A class diagram is not an activity diagram.",
    _pattern(r"""(?:participant|actor|autonumber)\b|[\w"]++\s*+<?-++>"""): "A sequence diagram, or "
    "an arrow between names, is not an activity diagram. Write steps as `:action;`, in order.",
    _pattern(r"@start"): "Only activity diagrams are read, and they start with `@startuml`.",
    _pattern(r""): "This is no statement of an activity diagram. Write a step as `:text;`.",
}
_END_OF_ACTION = _pattern(rf";(?:\s*+<<[^<>;]*+>>)*+(?:\s*+{_COLOUR})?$")
_STEREOTYPE = _pattern(r"<<[^<>]*+>>$")
_OLDER_ENDS = {"|": "fr-rect", "<": "odd", ">": "odd", "/": "lean-r", "]": "rect", "}": "hex"}
_WITH_CONDITION = {"if", "elseif", "else", "switch", "case", "while", "endwhile", "repeatwhile"}
_TAGS = "b|i|u|s|w|em|strong|strike|del|plain|sub|sup|color|back|size|font|img|math|latex|code"
# Spans are bounded, so that a mark that is never closed costs a fixed time.
_MARKUP = re.compile(
    rf"""~(?P<escaped>[*/"_<\[\#=-])
      | \\(?P<control>[nlrt\\])
      | <U\+(?P<code>[0-9A-F]{{4,5}})> | (?P<entity>&\#[0-9]{{1,7}};)
      | </?(?:{_TAGS})(?:[:\ ][^<>\n]{{0,200}})?> | <[&$][\w-]{{1,50}}>
      | \[\[(?P<url>[^][\s{{]{{1,500}}+)(?:\{{[^][{{}}]{{0,200}}\}})?(?P<link>[^][\n]{{0,200}}+)\]\]
      | (?P<mark>\*\*|(?<!:)//|""|__|--|~~)(?!(?P=mark))(?P<marked>.{{1,200}}?)(?P=mark)""",
    re.VERBOSE | re.IGNORECASE,
)
_RULE_OR_HEADING = re.compile(r"^(?:[-=_.]{4,}+$|={1,4} )", re.MULTILINE)


class Statement(NamedTuple):
    keyword: str  # in lower case, without spaces, and the same for all its synonyms
    text: str  # what follows it
    position: int
    detail: str = ""  # an action's shape, an arrow's style, or the label before `elseif`


def split_statements(text: str, start: int, end: int) -> Iterator[Statement]:
    """The statements in `text[start:end]`."""
    lines = _Lines(text, start, end)
    while lines:
        position, line = lines.pop()
        if found := _STATEMENT.match(line):
            yield _statement(found, position, lines)
        elif item := _LIST_ITEM.match(line):
            yield Statement("action", line[item.end() :], position, "rounded")
        elif not _IGNORED.match(line):
            _skip_passage(line, position, lines)


class _Lines(list[tuple[int, str]]):
    """The lines still to read, last first, each trimmed and with its position."""

    def __init__(self, text: str, position: int, end: int) -> None:
        self.text = text
        self.constants: dict[str, str] = {}
        self.room = MOST_SUBSTITUTED
        in_comment = False
        for line in text[position:end].split("\n"):
            start, position = position + len(line) - len(line.lstrip()), position + len(line) + 1
            line = line.strip()
            if not in_comment and line.startswith("/'"):
                in_comment, opened, line = True, start, line[2:]
            if in_comment:
                _, closer, line = line.partition("'/")
                in_comment = not closer
            if line.endswith("'/") and "/'" in line:
                line = line[: line.rindex("/'")]
            if (line := line.strip()) and line[0] != "'":
                self._add(start, line)
        if in_comment:
            raise ParseError.at("This comment never ends. Close it with `'/`.", text, opened)
        self.reverse()

    def _add(self, position: int, line: str) -> None:
        def value(name: re.Match[str]) -> str:
            self.room -= len(self.constants.get(name[0], ""))
            if self.room < 0:
                reason = f"Constants stand for over the limit of {MOST_SUBSTITUTED:,} characters."
                raise ParseError.at(reason, self.text, position)
            return self.constants.get(name[0], name[0])

        if constant := _CONSTANT.fullmatch(line):
            written = constant["text"] or constant["value"] or ""
            self.constants[constant["macro"] or constant["variable"]] = _NAME.sub(value, written)
        elif line := _NAME.sub(value, line).strip() if self.constants else line:
            self.append((position, line))


def _statement(found: re.Match[str], position: int, lines: _Lines) -> Statement:
    rest = found.string[found.end() :].strip()
    if found["arrow"]:
        if rest and not (rest.endswith(";") or _at_statement(lines)):
            rest = _action(rest, position, lines)[0]
        return Statement("arrow", rest.removesuffix(";"), position, found["style"] or "")
    keyword = "".join((found["keyword"] or found.lastgroup or "").lower().split())
    keyword = _SYNONYMS.get(keyword, keyword)
    if keyword == "action" or (keyword in ("repeat", "backward") and ":" in rest):
        start = rest if keyword == "action" else rest.partition(":")[2]
        text, shape = _action(start, position, lines)
        return Statement(keyword, text, position, shape)
    if keyword in _WITH_CONDITION:
        parts, depth = [rest], rest.count("(") - rest.count(")")
        while depth > 0 and lines and not _at_statement(lines):
            parts.append(lines.pop()[1])
            depth += parts[-1].count("(") - parts[-1].count(")")
        rest = "\n".join(parts)
    rest = _STEREOTYPE.sub("", rest)
    return Statement(keyword, rest.removesuffix(";").rstrip(), position, found["before"] or "")


def _at_statement(lines: _Lines) -> bool:
    """Whether the next line is surely a statement, and not more of the text before it."""
    if not lines:
        return True
    line = lines[-1][1]
    found = _STATEMENT.match(line)
    if found and found["keyword"]:
        rest = line[found.end() :].lstrip()
        return rest[:1] in ("", "(", ":") or rest.endswith("{") or found[0] == "group"
    return bool(found or line.startswith(("note left", "note right", "floating note")))


def _action(line: str, position: int, lines: _Lines) -> tuple[str, str]:
    """The text and the shape of an action that starts with `line`."""
    parts: list[str] = []
    while True:
        if end := _END_OF_ACTION.search(line):
            return "\n".join([*parts, line[: end.start()]]), "rounded"
        # Older versions also end an action at these, so they do where a statement follows.
        if line[-1:] in _OLDER_ENDS and not line.startswith("|") and _at_statement(lines):
            return "\n".join([*parts, line[:-1]]), _OLDER_ENDS[line[-1]]
        # PlantUML would swallow the next action, which is never what its author meant.
        if not lines or re.match(r":[^:\s]", lines[-1][1]):
            raise ParseError.at("This text never ends. Put `;` after it.", lines.text, position)
        parts.append(line)
        line = lines.pop()[1]


def _skip_passage(line: str, position: int, lines: _Lines) -> None:
    for first, last, closer in _PASSAGES:
        if first.match(line):
            depth = 1
            while lines and depth:
                line = lines.pop()[1]
                depth += (closer == "}" and line.endswith("{")) - bool(last.match(line))
            if depth:
                raise ParseError.at(f"This is never closed. Add `{closer}`.", lines.text, position)
            return
    reason = next(reason for pattern, reason in _REFUSED.items() if pattern.match(line))
    raise ParseError.at(reason, lines.text, position)


def shown(label: str) -> str:
    """The text that PlantUML shows for a label, without its Creole and HTML markup."""
    return tidy_lines(_RULE_OR_HEADING.sub("", tidy_lines(_MARKUP.sub(_plain, label))))


def _plain(found: re.Match[str]) -> str:
    if found["control"]:
        return {"t": " ", "n": "\n", "l": "\n", "r": "\n", "\\": "\\"}.get(found[0][1], found[0])
    if found["code"] or found["entity"]:
        return html.unescape(found["entity"] or f"&#x{found['code']};")
    if found["marked"]:
        return _MARKUP.sub(_plain, found["marked"])
    return found["escaped"] or (found["link"] or "").strip() or found["url"] or ""
