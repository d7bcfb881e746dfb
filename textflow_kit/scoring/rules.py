"""Scoring a free-form reply against a gold answer, with no model."""

import re
from collections.abc import Iterable, Mapping

from textflow_kit.charts.chart import Chart
from textflow_kit.models.replies import without_thoughts
from textflow_kit.scoring import prose
from textflow_kit.scoring.counts import MEASURES, NUMBER, gives_count, to_number, with_digits
from textflow_kit.scoring.labels import ANSWERING, gives_labels, gives_phrase, says_missing
from textflow_kit.scoring.truths import ASKS_TRUTH, OPENING, TRUTHS, gives_truth

NO_SUCH_STEP = "no such step"  # the gold answer about a step that the chart lacks
PHRASE_WORDS = 5  # a longer answer can be put in too many ways, unless it is a node's label
READ_LENGTH = 10_000  # characters at each end of a reply; no answer is looked for in between

# A copy of the chart claims nothing: its header, and each following line that is not prose.
_CHART_SOURCE = re.compile(
    r"^@startuml(?s:.*?)(?:@enduml|\Z)"
    r"|^(?:(?:flowchart|graph) (?:TD|TB|BT|LR|RL)|digraph)\b.*(?:\n(?:[ \t}].*|.*-[->].*|$))*",
    re.M,
)
_QUOTED_SENTENCE = re.compile(r'(?:[^"]*\banswer is:? )?"([^"]+)"\.?', re.I)
_REFUSAL = re.compile(
    r"\b(?:can ?not|can't|unable to|possible to) (?:be )?(?:tell|say|see|determin|answer)"
    r"|(?:not|n't) (?:sure|know|say|specify|enough|have (?:enough|access))|^it depends\W*$",
    re.I,
)
_GOES_ON = re.compile(r"\b(?:but|however|assuming|meant?)\b", re.I)
_OF_THE_CHART = re.compile(r"chart|diagram|process|exist|mention|includ|\bthere\b")
_BARE = re.compile(rf"(?:[\s\d.,;!?]|{prose.MARK}|{prose.any_of(' '.join(TRUTHS))})+", re.I)
_QUANTITY = re.compile(rf"({NUMBER})(?: ?%| ?([a-z]+(?: [a-z]+)?))?")
_BOUND = re.compile(r"\b(?:than|over|under) \d", re.I)
_STRUCTURE = {"node", "edge", "path", "loop", "inward", "outward"}

Labels = Chart | Iterable[str] | Mapping[str, str]


def match(
    response: str | None,
    gold: str,
    question: str = "",
    labels: Labels = (),
) -> bool | None:
    """Whether `response` gives the `gold` answer; None where only a judge can tell.

    The gold is a number, yes or no, labels joined by "; ", "no such step" or a phrase. A reply
    that hedges, or declines to answer, is wrong. `labels` are the chart's: without them, another
    node cannot be told from a paraphrase. As `{id: label}`, they let a reply name a node by its id.

    >>> match("There are seven nodes and 9 edges.", "7", "How many nodes are there?")
    True
    >>> match("7 or 8", "7")
    False
    >>> match("Let them cool.", "The rolls are left to cool on a rack.") is None
    True
    """
    reply = "" if response is None else without_thoughts(str(response))
    gold = str(gold).strip()
    if len(reply) > 2 * READ_LENGTH:
        reply = f"{reply[:READ_LENGTH]}\n{reply[-READ_LENGTH:]}"
    if not (reply := _CHART_SOURCE.sub("", reply).strip()) or reply == gold:
        return bool(reply)
    by_id, branches = _by_id(labels), _branches(labels)
    labels = tuple(by_id.values() if isinstance(labels, Chart | Mapping) else labels)
    marker = prose.Marker(labels)
    if (quoted := _QUOTED_SENTENCE.fullmatch(reply)) and not marker.label(quoted[1]):
        reply = quoted[1]  # elsewhere, what is quoted is a name and claims nothing

    asked, marked = marker.mark(question), marker.mark(reply)
    plain = prose.tidy(gold).strip("\"'. ").lower()
    quantity = _QUANTITY.fullmatch(with_digits(plain))
    if plain == NO_SUCH_STEP:
        return says_missing(marked) or (False if _answers_anyway(marked, asked) else None)
    if plain in TRUTHS:
        verdict = gives_truth(marked, asked, TRUTHS[plain])
    elif quantity and not (quantity[2] and marker.label(gold)) and gold not in branches:
        verdict = _gives_quantity(
            reply, question, marker, to_number(quantity[1]), quantity[2] or ""
        )
    else:
        rivals = branches if gold in branches and gold not in labels else labels
        verdict = _gives_text(_with_labels(reply, by_id, gold), gold, question, rivals)
        if prose.NEGATION.search(gold) and gold not in rivals:
            return verdict  # the gold may itself decline
    if says_missing("".join(prose.sentences(marked)[:1])):
        return None if verdict or _GOES_ON.search(marked) else False
    if verdict is not None:
        return verdict
    is_short = set(gold.split("; ")) <= set(labels) or len(gold.split()) <= PHRASE_WORDS
    # A bare answer is of the wrong form, unless it shares the gold's words or lists as many nodes.
    related = prose.topic(gold) & prose.topic(reply) or plain == str(len(prose.marks(marked)))
    is_ratio = re.search(r"\d[/:%]", gold)  # 1/2 and 50% may be written 0.5
    asks_truth = plain not in TRUTHS and ASKS_TRUTH.match(asked)
    may_fit = related or is_ratio or asks_truth or not is_short
    return False if _declines(marked) or (_BARE.fullmatch(marked) and not may_fit) else None


def _by_id(labels: Labels) -> Mapping[str, str]:
    if isinstance(labels, Chart):
        return {node.id: node.label for node in labels.nodes.values()}
    return labels if isinstance(labels, Mapping) else {}


def _branches(labels: Labels) -> tuple[str, ...]:
    edges = labels.edges if isinstance(labels, Chart) else []
    return tuple(dict.fromkeys(edge.label for edge in edges if re.search(r"[^\d\W]", edge.label)))


def _declines(reply: str) -> bool:
    goes_on = _GOES_ON.search(re.sub(r"(?i)sorry,? (?:but )?", "", reply))
    return bool(_REFUSAL.search(reply)) and not goes_on and not prose.sentences(reply)[2:]


def _answers_anyway(reply: str, question: str) -> bool:
    """Whether the reply plainly gives a yes, a no, a number or a node."""
    rest, verdicts = OPENING.subn("", with_digits(reply), count=1)
    if verdicts and "node" not in prose.topic(rest) and not _OF_THE_CHART.search(rest):
        return True
    new = prose.topic(rest) - prose.topic(question) - ANSWERING
    answers = {word for word in new if word.isdigit()} | prose.marks(rest)
    return bool(verdicts or answers) and new <= answers and not prose.NEGATION.search(rest)


def _gives_quantity(
    reply: str, question: str, marker: prose.Marker, number: float, unit: str
) -> bool | None:
    asked = marker.mark(question)
    if not question or prose.topic(asked) & _STRUCTURE:
        return gives_count(marker.mark(reply), f"{asked} {unit}", number)
    # 'It says "Wait 30 days"' answers a question about days, so here labels are left in.
    reply = prose.tidy(reply)
    verdict = gives_count(reply, f"{prose.tidy(question)} {unit}", number)
    if verdict is False and _BOUND.search(reply):
        return None  # a limit is rightly given as "over 38"
    measure, words = prose.topic(unit) & MEASURES, prose.topic(re.sub(r"\d", " ", reply))
    in_another = measure and re.search(r"\d ?[^\W\d]", reply) and not measure & words
    return None if in_another else verdict


def _gives_text(reply: str, gold: str, question: str, labels: tuple[str, ...]) -> bool | None:
    chart = prose.Marker(labels)
    between = "," if all(map(chart.label, gold.split(","))) else "; "  # people list with commas
    parts = [gold] if chart.label(gold) else [part for part in gold.split(between) if part.strip()]
    if not parts or not all(map(prose.key, parts)):
        return None
    short = all(len(part.split()) <= PHRASE_WORDS for part in parts)
    if all(map(chart.label, parts)) or (not labels and (short or not gold.endswith("."))):
        parts = [chart.label(part) or part for part in parts]
        marker = prose.Marker(labels, wanted=parts)
        wanted = set(map(marker.mark_of, parts))
        asked, marked = marker.mark(question), marker.mark(reply)
        # Where the gold's own words come up, they may be the gold put another way.
        words = prose.topic(gold) - ANSWERING
        reworded = words & prose.topic(marked) - prose.topic(asked)
        others = {
            mark
            for mark, name in marker.names.items()
            if not (reworded or mark in wanted)
            and (chart.label(name) or not words & prose.topic(name))
        }
        new = {word for word in prose.topic(marked) - prose.topic(asked) if not word.isdigit()}
        if labels and new <= {"node", "edge"} and not (wanted | words) & prose.topic(marked):
            return False  # a count, or the question said back
        verdict = gives_labels(marked, asked, wanted, others)
        if verdict is not None or prose.marks(marked) & (others - prose.marks(asked) | wanted):
            return verdict
    in_other_words = short and gives_phrase(prose.tidy(reply), question, prose.tidy(gold))
    return True if in_other_words and len(parts) == 1 else None


def _with_labels(reply: str, labels: Mapping[str, str], gold: str) -> str:
    """A reply that names nodes by id instead of label, with their labels put in."""
    parts = gold.split("; ")
    if not set(parts) <= set(labels.values()) or any(p.lower() in reply.lower() for p in parts):
        return reply

    def label(word: re.Match[str]) -> str:
        a_or_i = re.match(r"[AI](?:'| (?!is\b|and\b|or\b|leads|comes)[a-z])", reply[word.start() :])
        is_english = a_or_i or re.fullmatch("[A-Z]?[a-z]+", word[2])
        set_apart = word[1] or word[0] == reply.strip(". \n")
        known = word[2] in labels and (set_apart or not is_english)
        return f'"{labels[word[2]]}"' if known else word[0]

    return re.sub(r"""(["'`]?)\b(\w+)\b\1""", label, reply)
