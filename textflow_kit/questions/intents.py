"""What a question asks about a chart's structure, where its wording leaves no doubt."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from textflow_kit.scoring import prose
from textflow_kit.scoring.counts import with_digits
from textflow_kit.scoring.prose import MARK

WORDINGS: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("wordings.toml").read_text(encoding="utf-8")
)
NODE_SLOTS = ("a", "b", "c")
VALUE_SLOTS = ("condition", "title", "steps")


class Intent(NamedTuple):
    """A method of `Facts`, with the labels of its nodes and then its other arguments."""

    kind: str
    labels: tuple[str, ...] = ()
    values: tuple[str, ...] = ()


class Reading(NamedTuple):
    """A question is about `fact` if it names so many nodes, has the `cue`, and no other `words`."""

    fact: str
    nodes: int
    cue: str
    words: str = ""


_COUNT = r"(?=.*(?:how (?:many|long)|number of|^count|length|degree))"
_TRUTH = r"^(?:is|are|do|does|can|could|will|must)\b"
_WHICH = r"^(?:what|which|where|name|list)\b(?!.*(?:number|degree))"
_DIRECT = r"(?=.*\b(?:direct|immediate|right|straight|just|next|an (?:edge|arrow)))"
_MOST = r"(?!which)(?=.*(?:max|most|est\b))"
_IN = r"(?=.*\b(?:indegree|incoming|into|enter|arriv))"
_OUT = r"(?=.*\b(?:outdegree|outgoing|out of|leav))"
_EDGES = r"(?=.*(?:edge|arrow|link|connection|hop|degree))"
_ROUTES = r"(?:route|path|way)s"
# The first that fits counts. "Steps" alone may or may not include the start, ends and decisions.
_READINGS = [
    Reading("node_count", 0, rf"{_COUNT}.*\b(?:nodes|boxes|shapes)\b", "all whole"),
    Reading("edge_count", 0, rf"{_COUNT}{_EDGES}(?!.*\b(?:node|step|box))", "edge all whole"),
    Reading("max_indegree", 0, _COUNT + _MOST + _IN + _EDGES, "most into edge single 1 whole"),
    Reading("max_outdegree", 0, _COUNT + _MOST + _OUT + _EDGES, "most out edge single 1 whole"),
    Reading("diamond_count", 0, rf"{_COUNT}.*diamond", "diamond decision drawn"),
    Reading("looped_count", 0, rf"{_COUNT}.*(?:node|step)s.* (?:loop|cycle)\b", "loop part lie"),
    Reading("loop", 0, rf"{_TRUTH}.*\b(?:loop|cycle)", "loop"),
    Reading("start", 0, r"^where.*\b(?:start|begin)", "start begin"),
    Reading("end", 0, r"^where.*\b(?:end|finish)", "end finish"),
    Reading("loop", 1, rf"{_TRUTH}.*\b(?:loop|cycle)", "loop part inside"),
    Reading("indegree", 1, rf"{_COUNT}{_IN}{_EDGES}(?!.*step)", "into edge lead"),
    Reading("outdegree", 1, rf"{_COUNT}{_OUT}{_EDGES}(?!.*step)", "out edge go"),
    Reading("reachable_count", 1, rf"{_COUNT}.*reached (?:from|after)", "reach other still after"),
    Reading("steps_on", 1, rf"{_WHICH}.* (?P<steps>\d) steps after {MARK}", "after 2 3 4 5"),
    Reading("steps_back", 1, rf"{_WHICH}.* (?P<steps>\d) steps before {MARK}", "before 2 3 4 5"),
    Reading("next_step", 1, rf"{_DIRECT}{_WHICH}.*(?:after|follows?) {MARK}\?", "direct after"),
    Reading(
        "previous_step", 1, rf"{_DIRECT}{_WHICH}.*(?:before|precedes?) {MARK}\?", "direct after"
    ),
    Reading(
        "shortest_path",
        2,
        rf"{_COUNT}{_EDGES}(?!.*\bnodes).*(?:shortest|fewest|minim|smallest)",
        "least edge path length long between follow need",
    ),
    Reading("longest_route", 2, rf"{_COUNT}{_EDGES}.*longest", "most edge path length long"),
    Reading("route_count", 2, rf"{_COUNT}.*\b{_ROUTES}", "path different distinct lead"),
    Reading(
        "on_every_route", 2, rf"{_WHICH}.*(?:every|mandatory)", "every path lie between mandatory"
    ),
    Reading("another_route", 2, rf"{_TRUTH}.*(?:another|more than 1)", "another more than 1 path"),
    Reading(
        "always_leads",
        2,
        rf"{_TRUTH}.*(?:always|all {_ROUTES}|guarant)",
        "always all path lead guaranteed",
    ),
    Reading(
        "unreachable", 2, rf"{_TRUTH}.*(?:unreachable|impossible)", "unreachable impossible get"
    ),
    Reading(
        "direct_successor", 2, rf"{_DIRECT}{_TRUTH}.*(?:successor|after|follow)", "direct after"
    ),
    Reading("direct_predecessor", 2, _DIRECT + _TRUTH, "direct before edge run"),
    Reading("reachable", 2, rf"{_TRUTH}.*\b(?:reach|path|route|get|ever)", "path lead ever"),
    Reading("before", 2, rf"{_TRUTH}.*\b(?:before|after|earlier|later)", "before than"),
    Reading("avoidable", 3, rf"{_TRUTH}.*(?:without|avoid|skip)", "without avoid skip path go"),
    Reading(
        "required",
        3,
        rf"{_TRUTH}(?:(?<=must)|.*(?:have to|required|mandatory))",
        "must required mandatory pass through go path",
    ),
]


def _pattern(wording: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"""(?P<\1>.{1,400})""", re.escape(wording)))


_GENERATED = [
    (fact.removesuffix("_through"), _pattern(wording))
    for kind, facts in WORDINGS.items()
    for fact, wordings in facts.items()
    for wording in wordings
    if kind != "missing"
]


def read_intent(question: str, labels: Iterable[str]) -> Intent | None:
    """None for a question about content, and for one that could be read in two ways."""
    marker = prose.Marker(labels)
    return _as_generated(question, marker) or _as_written(question, marker)


def _as_generated(question: str, marker: prose.Marker) -> Intent | None:
    for fact, pattern in _GENERATED:
        if found := pattern.fullmatch(question):
            slots = found.groupdict()
            named = [marker.label(slots[slot].strip("\"'")) for slot in NODE_SLOTS if slot in slots]
            values = tuple(slots[slot] for slot in VALUE_SLOTS if slot in slots)
            if all(named) and re.fullmatch(r"\d\d?", slots.get("steps", "2")):
                return Intent(fact, tuple(filter(None, named)), values)
    return None


def _as_written(question: str, marker: prose.Marker) -> Intent | None:
    marked = with_digits(marker.mark(question))
    asked = prose.asking_part(marked)
    marks = _in_order(asked)
    named = tuple(label for mark in marks if (label := marker.label(marker.names[mark])))
    if prose.NEGATION.search(marked) or len(named) != len(prose.marks(marked)):
        return None
    words = prose.topic(marked) - set(marks) - {"node"}
    for each in _READINGS:
        found = each.nodes == len(named) and re.match(each.cue, asked)
        if found and words <= prose.topic(with_digits(each.words)):
            return Intent(each.fact, named, found.groups())
    return None


def _in_order(asked: str) -> list[str]:
    """The marks as source, target and third node; none, if the wording does not tell which is."""
    marks = prose.marks(asked)
    if len(marks) < 2:
        return list(marks)
    ends = re.search(rf"between ({MARK}) and ({MARK})|from ({MARK}) to ({MARK})", asked)
    if ends and not re.match(r"(?:is|are) there.* between", asked):
        pair = [mark for mark in ends.groups() if mark]
        return [*pair, *marks.difference(pair)]
    return list(prose.flow(asked) or ())
