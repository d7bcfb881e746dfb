"""Reads a PlantUML activity diagram. Actions and decisions are nodes; merges and bars are not."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from textflow_kit.charts.chart import Chart, Repair
from textflow_kit.charts.plantuml.flow import Arrow, Flow, Place
from textflow_kit.charts.plantuml.statements import Statement, shown, split_statements
from textflow_kit.errors import ParseError

DEEPEST = 100

# The block that each statement continues or closes, and the statement that closes each block.
_BLOCK_OF = {
    **dict.fromkeys(["elseif", "else", "endif"], "if"),
    **dict.fromkeys(["case", "endswitch"], "switch"),
    **dict.fromkeys(["forkagain", "endfork"], "fork"),
    **dict.fromkeys(["splitagain", "endsplit"], "split"),
    "endwhile": "while",
    "repeatwhile": "repeat",
    "endgroup": "group",
}
_CLOSERS = {
    "if": "endif",
    "switch": "endswitch",
    "fork": "end fork",
    "split": "end split",
    "while": "endwhile",
    "repeat": "repeat while (condition)",
    "group": "}` or `end group",
}
_BARE = {"start", "stop", "end", "detach", "break", "repeat", "fork", "forkagain", "split"}
_BARE |= {"splitagain", "endsplit", "endif", "endswitch", "endgroup"}
_START = re.compile(r"^[ \t]*+@startuml.*", re.IGNORECASE | re.MULTILINE)
_END = re.compile(r"^[ \t]*+@enduml", re.IGNORECASE | re.MULTILINE)
_CLAUSE = re.compile(r"\)\s*+(then|is|equals|not)\s*+(?:\(|$)", re.IGNORECASE)
_STROKES = {"hidden": "invisible", "dashed": "dotted", "dotted": "dotted", "bold": "thick"}


@dataclass
class _Block:
    statement: Statement
    entry: Place  # the decision or junction that its branches leave from, or its loop returns to
    exit: int  # the junction where its branches meet
    otherwise: bool = False  # whether its `else` has been seen
    backward: Statement | None = None


def read_plantuml(text: str, strict: bool = False) -> Chart:
    """The chart in PlantUML text. Only `strict` insists on `@startuml` and `@enduml`.

    Actions, list items, conditions, `start` and `stop` are nodes, and connectors of one name are
    one node. Lanes and partitions are subgraphs. Of the preprocessor, only constants are read
    (`!define NAME value`, `!$name = "value"`). The legacy `(*)` syntax is refused.
    """
    return _Reader(text).read(strict)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.flow = Flow()
        self.blocks: list[_Block] = []
        self.connectors: dict[str, str] = {}
        self.lanes: dict[str, str] = {}
        self.labels: dict[str, int] = defaultdict(self.flow.junction)
        self.gotos: dict[str, Statement | None] = {}  # None once the label is defined
        self.warnings: list[Repair] = []

    def error(self, message: str, statement: Statement) -> ParseError:
        return ParseError.at(message, self.text, statement.position)

    def frame(self, strict: bool) -> tuple[int, int]:
        """Where the diagram starts and ends in the text."""
        text = self.text
        starts, ends = ([*islice(marker.finditer(text), 2)] for marker in (_START, _END))
        if second := starts[1:] or ends[1:]:
            message = "There is more than one diagram. Keep one, from `@startuml` to `@enduml`."
            raise ParseError.at(message, text, second[0].start())
        slips = {}
        if not starts or text[: starts[0].start()].strip()[:1] not in ("", "'"):
            slips[0] = "Start the text with `@startuml`."
        if not ends:
            slips[len(text.rstrip())] = "`@enduml` is missing: is the chart cut off?"
        elif text[ends[0].end() :].strip()[:1] not in ("", "'"):
            slips[ends[0].start()] = "Leave out the text after `@enduml`."
        for position, message in slips.items():
            error = ParseError.at(message, text, position)
            if strict:
                raise error
            self.warnings.append(Repair(error.line, message))
        return starts[0].end() if starts else 0, ends[0].start() if ends else len(text)

    def read(self, strict: bool) -> Chart:
        last = Statement("", "", 0)
        for last in split_statements(self.text, *self.frame(strict)):
            self.follow(last)
        if self.blocks:
            raise self.unclosed()
        for name, goto in self.gotos.items():
            if goto:
                raise self.error(f"There is no `label {name}` to go to.", goto)
        if not self.flow.nodes:
            raise self.error("The diagram has no steps. Write one as `:text;`.", last)
        edges, subgraphs = self.flow.edges(), list(self.flow.groups.values())
        return Chart(self.flow.nodes, edges, subgraphs, "TB", self.text, "plantuml", self.warnings)

    def unclosed(self) -> ParseError:
        opener = self.blocks[-1].statement
        message = f"This `{opener.keyword}` is never closed. Add `{_CLOSERS[opener.keyword]}`."
        return self.error(message, opener)

    def follow(self, statement: Statement) -> None:
        keyword = statement.keyword
        if keyword in _BARE and statement.text and not statement.detail:
            message = "Nothing may follow the keyword on this line. Write a step as `:text;`."
            raise self.error(message, statement)
        if keyword in _CLOSERS:
            self.open_block(statement)
        elif kind := _BLOCK_OF.get(keyword):
            if not any(block.statement.keyword == kind for block in self.blocks):
                raise self.error(f"There is no open `{kind}` for this to belong to.", statement)
            if self.blocks[-1].statement.keyword != kind:
                raise self.unclosed()
            self.continue_block(self.blocks[-1], statement)
        else:
            self.take_step(statement)

    def take_step(self, statement: Statement) -> None:
        flow, (keyword, text, _, detail) = self.flow, statement
        match keyword:
            case "action":
                flow.step(shown(text), detail)
            case "start":
                flow.step("Start", "stadium")
            case "stop" | "end":
                flow.step(keyword.title(), "stadium")
                flow.open = None
            case "detach":
                flow.open = None
            case "arrow":
                stroke = next((s for word, s in _STROKES.items() if word in detail), "normal")
                flow.describe(shown(text), stroke)
            case "connector":  # all those of one name are one node
                if (name := text[0]) not in self.connectors:
                    self.connectors[name] = flow.step(name, "circle")
                elif flow.open != Arrow(self.connectors[name]):
                    flow.through(self.connectors[name])
            case "lane":
                name, bar, title = text.partition("|")
                if not bar:
                    raise self.error("Write a lane as `|name|`.", statement)
                flow.lane = self.lanes.setdefault(name.strip(), shown(title or name))
            case "label":
                flow.through(self.labels[text])
                self.gotos[text] = None
            case "goto":
                flow.lead_to(self.labels[text])
                self.gotos.setdefault(text, statement)
            case "break" | "backward":
                loops = [b for b in self.blocks if b.statement.keyword in ("while", "repeat")]
                if not loops:
                    raise self.error(f"`{keyword}` belongs in a `while` or `repeat`.", statement)
                if keyword == "break":
                    flow.lead_to(loops[-1].exit)
                elif not detail or loops[-1].backward:
                    raise self.error("A loop takes one `backward :text;`.", statement)
                else:
                    loops[-1].backward = statement

    def open_block(self, statement: Statement) -> None:
        flow = self.flow
        if len(self.blocks) == DEEPEST:
            raise self.error(f"Blocks nest more than {DEEPEST} deep.", statement)
        entry: Place = flow.junction()
        if statement.keyword in ("if", "while", "switch"):
            entry = self.decide(statement)
            if statement.keyword == "switch":
                flow.open = None
        elif statement.keyword == "group":
            words = statement.text.removesuffix("{").split()
            title = " ".join(word for word in words if not re.fullmatch(r"#\w+|<<\w+>>", word))
            flow.partitions.append(shown(title.strip('"')))
        else:
            flow.through(entry)
            if statement.detail:
                flow.step(shown(statement.text), statement.detail)
        self.blocks.append(_Block(statement, entry, flow.junction()))

    def continue_block(self, block: _Block, statement: Statement) -> None:
        flow, keyword = self.flow, statement.keyword
        if keyword == "endgroup":
            flow.partitions.pop()
            self.blocks.pop()
            return
        if keyword in ("else", "elseif") and block.otherwise:
            raise self.error("This `if` has had its `else`. Close it with `endif`.", statement)
        if keyword == "repeatwhile":
            decision = self.decide(statement)
            self.loop_back(block)
            flow.open = Arrow(decision, self.clauses(statement).get("not", ""))
        elif keyword == "endwhile":
            self.loop_back(block)
            flow.open = Arrow(block.entry, self.clauses(statement)[""])
        elif keyword == "endif" and not block.otherwise:
            flow.lead_to(block.exit)
            flow.open = Arrow(block.entry)
        if flow.open and keyword in ("repeatwhile", "endwhile"):
            flow.loop_exits[block.exit] = flow.open.place
        flow.lead_to(block.exit)
        if keyword.startswith(("end", "repeat")):
            flow.open = Arrow(self.blocks.pop().exit)
        elif keyword == "elseif":
            flow.open = Arrow(block.entry, shown(statement.detail))
            block.entry = self.decide(statement)
        else:
            flow.open = Arrow(block.entry, self.clauses(statement)[""] or shown(statement.detail))
            block.otherwise = keyword == "else"

    def loop_back(self, block: _Block) -> None:
        if block.backward:
            self.flow.step(shown(block.backward.text), block.backward.detail)
        self.flow.lead_to(block.entry)

    def decide(self, statement: Statement) -> str:
        """Add a decision, and open the arrow of its first branch."""
        clauses = self.clauses(statement)
        decision = self.flow.step(clauses[""], "diam")
        label = clauses.get("then") or clauses.get("is") or clauses.get("equals", "")
        self.flow.open = Arrow(decision, label)
        return decision

    def clauses(self, statement: Statement) -> dict[str, str]:
        """`(a) is (b) not (c)` as {"": "a", "is": "b", "not": "c"}."""
        text = statement.text
        if not text and statement.keyword not in ("if", "elseif", "while", "switch", "case"):
            return {"": ""}
        parts = ["", *_CLAUSE.split(text[1:])]
        if not text.startswith("(") or not (
            parts[-1].endswith(")") or (parts[2:] and not parts[-1])
        ):
            message = "Put the condition and each label in parentheses: `if (paid?) then (yes)`."
            raise self.error(message, statement)
        parts[-1] = parts[-1].removesuffix(")")
        return {
            word.lower(): shown(part) for word, part in zip(parts[::2], parts[1::2], strict=True)
        }
