"""The one number that a reply gives as its answer."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from textflow_kit.scoring import wording
from textflow_kit.scoring.wording import EDGE_WORDS, MARK, NODE_WORDS, NUMBER_WORDS

NUMBER = r"-?(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,18})(?:\.\d{1,18})?"
_NUMBER = re.compile(rf"(?<![\w.]){NUMBER}(?!\d|st\b|nd\b|rd\b|th\b)")
_SPELLED = "|".join([*NUMBER_WORDS, "hundred", "thousand"])
_SPELLED_NUMBER = re.compile(
    rf"\b(?:{_SPELLED})(?:(?:(?<=ty)[- ]|(?<=dred|sand) (?:and )?| (?=hundred|thousand))"
    rf"(?:{_SPELLED}))*\b"
)
_PRONOUN = re.compile(
    r"\b(?:the|each|this|that|which|any|no|every) one\b(?! (?:edge|arrow))"
    r"|\bone(?= (?:of|from|to(?! two)|for|that|is|by|another|can|would|must)\b|-)"
)
_NO_CLAIM = re.compile(
    r"(?:\b(?:step|node|box|line|option|path|route|level|stage|not|than|instead of|over|under)"
    r"|n't(?: have)?|not have|#) ?$"
)
_ALTERNATIVE = re.compile(
    r"(?: [a-z]+){0,2}[ ,(]*or(?: maybe| perhaps| possibly| even)?[ ,]+| ?(?:to|and|[-–/,])? ?"
)
_QUALIFIED = re.compile(
    r"(?: [a-z-]+){0,2}? (?:of (?:them|these|which|those)|with|that|are|have)\b"
)
_ITEM = re.compile(r"^ ?(\d{1,6})[.)] (.*)", re.M)
_CORRECTION = re.compile(r"\b(?:actually|wait|correction|recount\w*|mistake|missed|i mean)\b")
_BOTH_WAYS = re.compile(rf"({MARK}) to ({MARK})(?s:.{{0,200}})\2 to \1")
_MEASURES = [
    measure + plural
    for measure in ("second", "minute", "hour", "day", "week", "month", "year", "gram", "metre")
    for plural in ("", "s")
]

# What stands just before a number, or just after it.
_DECLARES = re.compile(rf"{wording.ANSWER}\W*(?:(?:that )?there (?:are|is) )?$")
_EQUATES = re.compile(r"(?:\b(?:is|be|equals|degree of)|^[^-\d]*[a-z]:) $")
_LABELLED = re.compile(rf"\b({NODE_WORDS}|{EDGE_WORDS})(?: count)?(?::| =) $")
_OR = re.compile(r"^\W*or\b|\botherwise\b")
_STOPS = re.compile(r"(?: [a-z]+)?(?:\W*$|[,:;]| [-–—(])")
_TOTAL_BEFORE = re.compile(r"\btotal\b\D{0,40}$|= $")
_TOTAL_AFTER = re.compile(r"\D{0,20}\b(?:total|in all|altogether)\b")
_WHOLE_BEFORE = re.compile(
    r"(?:^|(?:there (?:are|is)|^it is|(?:chart|diagram|graph|^it) (?:has|contains)) )$"
)
_WHOLE_AFTER = re.compile(r"(?: [a-z]+)?(?: in (?:total|all|the (?:given )?\w*chart))?\W*$")
_LINKING = "in is and or as so because since which if for at to from on total"


class Strength(IntEnum):
    """How clearly a number is offered as the answer."""

    ASIDE = 0  # "9 edges", when nodes were asked for
    MENTIONED = 1
    ON_TOPIC = 2  # "has 7 nodes"
    STATED = 3  # "the largest in-degree is 7."
    CONCLUDED = 4  # "7", or "so there are 7"
    DECLARED = 5  # "the answer is 7"


class Asked(NamedTuple):
    text: str
    topic: set[str]
    units: str  # a pattern for the things to be counted, with their synonyms; empty if unknown
    direction: str | None


class Mention(NamedTuple):
    value: float
    strength: Strength
    unit: str
    relevance: int  # how many of the question's words its sentence has
    hedged: bool  # "7 or 8"
    doubted: bool  # "but it could be 8"
    whole: bool  # "there are 7 nodes", and nothing narrows it


def to_number(text: str) -> float:
    return float(text.replace(",", ""))


def with_digits(text: str) -> str:
    """Lower-case `text` in which "twenty-one" is 21, and "one of them" is left alone."""

    def digits(found: re.Match[str]) -> str:
        total = 0
        for word in re.findall(r"\w+", found[0].replace(" and ", " ")):
            if word in NUMBER_WORDS:
                total += NUMBER_WORDS[word]
            elif word == "hundred":
                total += (total % 1000 or 1) * 100 - total % 1000
            else:
                total = (total or 1) * 1000
        return str(total)

    text = _PRONOUN.sub("it", text.lower())
    text = re.sub(r"\b(?:a )?single\b|^once\W*$|(?<=only )once\b", "1", text)
    return _SPELLED_NUMBER.sub(digits, re.sub(r"\btwice\b", "2 times", text))


def claimed_count(reply: str, question: str, unit: str = "") -> float | None:
    """The number that the marked `reply` commits to. None if it gives none, or hedges."""
    reply, asked = with_digits(reply), _read_question(with_digits(question), unit)
    if re.match(r"\W*(?:there is |there's )?no (?:path|route|way)\b", reply):
        return None
    items = _ITEM.findall(reply)
    prose = re.sub(r"(:| is)\s*\n(?=\d+\W*$)", r"\1 ", _ITEM.sub("", reply) if items[1:] else reply)
    sentences = re.split(r"(?<=[.!?]) |\n", prose)
    mentions = [each for sentence in sentences for each in _mentions(sentence.strip(), asked)]
    counted = _counted_out(items, asked.units)
    if not mentions:
        nothing = rf"^\W*none\b|(?:\bno|have any) (?:\w+ )?(?:{asked.units or '[a-z]'})"
        return 0 if re.search(nothing, reply) else counted

    strength = max(mention.strength for mention in mentions)
    best = [mention for mention in mentions if mention.strength == strength]
    if strength >= Strength.CONCLUDED:
        chosen = best[-1]
    else:
        chosen = max(best, key=lambda mention: (mention.whole, mention.relevance))
    if _is_hedged(chosen, mentions, prose) or _in_another_measure(chosen.unit, asked.units):
        return None
    # An opening guess gives way to the counting that follows it, unless the list is only a sample.
    if counted and strength < Strength.STATED and abs(counted - chosen.value) <= counted / 4:
        closing = reply.rpartition(items[-1][1])[2]
        return chosen.value if re.search(rf"\b{chosen.value:.0f}\b", closing) else counted
    return chosen.value


def _is_hedged(chosen: Mention, mentions: list[Mention], reply: str) -> bool:
    others = [mention for mention in mentions if mention.value != chosen.value]
    if chosen.hedged or any(chosen.doubted or other.doubted for other in others):
        return True
    if _BOTH_WAYS.search(reply) and any(other.strength for other in others):
        return True
    corrected = chosen.strength == Strength.DECLARED or _CORRECTION.search(reply)
    return chosen.whole and not corrected and any(other.whole for other in others)


def _in_another_measure(unit: str, units: str) -> bool:
    """Whether this is "15 hours" where minutes were asked for."""
    is_measure = unit in _MEASURES and any(re.fullmatch(units, each) for each in _MEASURES)
    return is_measure and not re.fullmatch(units, unit)


def _counted_out(items: list[tuple[str, str]], units: str) -> int | None:
    """The length of a numbered list of the very things that were asked for."""
    if len(items) < 2 or [int(number) for number, _ in items] != list(range(1, len(items) + 1)):
        return None
    arrows = {"→" in text for _, text in items}
    of_edges = arrows == {True} and units.startswith(EDGE_WORDS)
    return len(items) if of_edges or (arrows == {False} and units == NODE_WORDS) else None


def _read_question(question: str, unit: str) -> Asked:
    asking = wording.asking_part(question)
    counted = re.search(r"(?:how many|number of|count(?: of| the| all)?)((?: [a-z]+){1,2})", asking)
    words = [unit] if unit else counted[1].split() if counted else []
    families = [f for f in (EDGE_WORDS, NODE_WORDS) if any(re.fullmatch(f, w) for w in words)]
    along_edges = re.search(r"(?:in|out)[- ]?degree|\b(?:path|route|far|distance)\b", asking)
    if families == [NODE_WORDS] and "steps" not in words:
        units = NODE_WORDS
    elif along_edges or len(re.findall(MARK, asking)) > 1:
        units = f"{EDGE_WORDS}|steps?"
    else:
        own = "|".join(rf"{wording.stem(word)}\w*" for word in words if len(word) > 3)
        units = families[0] if families else own
    return Asked(question, wording.topic(asking), units, wording.direction(asking))


def _mentions(sentence: str, asked: Asked) -> Iterator[Mention]:
    numbers = list(_NUMBER.finditer(sentence))
    relevance = len(wording.topic(sentence) & asked.topic) if numbers else 0
    for at, number in enumerate(numbers):
        before = sentence[max(0, number.start() - 150) : number.start()]
        after = sentence[number.end() : number.end() + 80]
        if _NO_CLAIM.search(before[-20:]):
            continue
        follows = re.match(r"[ -]?([a-z]+)", after)
        unit = follows[1] if follows and follows[1] not in _LINKING.split() else ""
        strength = _strength(before, after, unit, asked)
        repeats_question = len(numbers) > 1 and f" {number[0]} {unit}" in asked.text
        if repeats_question and strength < Strength.CONCLUDED:
            strength = Strength.ASIDE
        hedged = bool(re.match(" or (?:more|fewer|less)", after)) or any(
            a[0] != b[0] and _ALTERNATIVE.fullmatch(sentence[a.end() : b.start()])
            for a, b in pairwise(numbers[max(0, at - 1) : at + 2])
        )
        offered = strength > Strength.ASIDE
        doubted = offered and bool(wording.DOUBT.search(before[-30:]) or _OR.search(before))
        whole = (
            offered and not at and bool(_WHOLE_BEFORE.search(before) and _WHOLE_AFTER.match(after))
        )
        yield Mention(to_number(number[0]), strength, unit, relevance, hedged, doubted, whole)


def _strength(before: str, after: str, unit: str, asked: Asked) -> Strength:
    if _DECLARES.search(before):
        return Strength.DECLARED
    on_topic = bool(asked.units and re.match(rf"(?:[ -][a-z]+)?[ -](?:{asked.units})\b", after))
    labelled = _LABELLED.search(before)
    if (
        asked.units
        and not on_topic
        and (unit or (labelled and not re.fullmatch(asked.units, labelled[1])))
    ):
        return Strength.ASIDE
    direction = wording.direction(unit or re.split(r"\d|,", before)[-1])
    if asked.direction and direction not in (asked.direction, None):
        return Strength.ASIDE
    if re.match(r" ?[-+*x×] ?\d", after) or re.search(r"[+*×] ?$|\d [-x] $", before):
        return Strength.ASIDE  # a term of a sum
    if _QUALIFIED.match(after):
        return Strength.MENTIONED
    alone = not re.search(rf"\w|{MARK}|^- ", before) and _STOPS.match(after)
    total = _TOTAL_BEFORE.search(before) or _TOTAL_AFTER.match(after)
    if alone or total or wording.CONCLUSION.search(re.split(r"\d", before)[-1]):
        return Strength.CONCLUDED
    if not unit and _EQUATES.search(before):
        return Strength.STATED
    return Strength.ON_TOPIC if on_topic else Strength.MENTIONED
