"""Finding gold answers that disagree with their chart, and what each question asks of it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textflow_kit.charts.chart import Chart
from textflow_kit.charts.parsing import parse
from textflow_kit.errors import ParseError
from textflow_kit.questions.datasets import Dataset, Question, load_dataset
from textflow_kit.questions.facts import Answer, Facts
from textflow_kit.questions.generator import NODE_SLOTS, WORDINGS
from textflow_kit.scoring import prose
from textflow_kit.scoring.counts import with_digits
from textflow_kit.scoring.prose import MARK
from textflow_kit.scoring.rules import NO_SUCH_STEP
from textflow_kit.scoring.truths import TRUTHS

if TYPE_CHECKING:
    import pandas as pd

MAX_CHOICES = 100  # of nodes for one question, where several share its labels
VALUE_SLOTS = ("condition", "title", "steps")
COLUMNS = ["key", "question_id", "kind", "question", "answer", "chart_says"]


def audit(dataset: str | Path | Dataset | None = None) -> pd.DataFrame:
    """The questions whose gold `answer` is not what the `chart_says`.

    Only structural questions whose wording leaves no doubt are checked: `.attrs["checked"]` says
    how many. Where several nodes share a label, an answer that fits any of them stands.
    """
    import pandas as pd

    dataset = load_dataset(dataset)
    charts = {key: _parsed(text) for key, text in dataset.charts.items()}
    rows, checked = [], 0
    for each in dataset.questions:
        if (chart := charts.get(each.key)) and (verdict := _check(each, chart)):
            checked += 1
            kind, correction = verdict
            if correction is not None:
                rows.append(
                    (each.key, each.question_id, kind, each.question, each.answer, correction)
                )
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.attrs["checked"] = checked
    return table


def disputed(question: Question, chart: Chart) -> bool:
    """Whether the chart contradicts this question's gold answer."""
    verdict = _check(question, chart)
    return verdict is not None and verdict[1] is not None


def _parsed(text: str) -> Chart | None:
    try:
        return parse(text)
    except ParseError:
        return None


def _check(question: Question, chart: Chart) -> tuple[str, str | None] | None:
    """The question's kind and, if its gold answer is wrong, the right one. None if unchecked."""
    intent = read_intent(question.question, (node.label for node in chart.nodes.values()))
    if intent is None:
        return None
    facts = Facts(chart)
    nodes = [[n for n, label in facts.labels.items() if label == named] for named in intent.labels]
    choices = list(islice(product(*nodes), MAX_CHOICES + 1))
    if len(choices) > MAX_CHOICES:
        return None
    answers = [facts.answer(intent.kind, *choice, *intent.values) for choice in choices]
    answers = [answer for answer in answers if answer is not None and answer != []]
    fits = {_fits(question.answer, answer, facts) for answer in answers}
    if not answers or None in fits:
        return None
    return intent.kind, None if True in fits else facts.written(answers[0])


def _fits(gold: str, answer: Answer, facts: Facts) -> bool | None:
    """None where the gold answer is not of the form that was expected, such as a sentence."""
    gold = gold.strip().casefold()
    if gold == NO_SUCH_STEP:
        return False  # the chart has every step that the question names
    if isinstance(answer, bool):
        return TRUTHS[gold] == answer if gold in TRUTHS else None
    if isinstance(answer, list):
        named = set(gold.split("; "))
        known = {label.casefold() for label in facts.labels.values()}
        return named == {facts.labels[n].casefold() for n in answer} if named <= known else None
    return gold == str(answer) if gold.isdecimal() else None


# What a question asks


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
