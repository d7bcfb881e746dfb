"""The one number that a reply gives as its answer."""

import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from textflow_kit.study import wording
from textflow_kit.study.wording import EDGE_WORDS, MARK, NODE_WORDS, NUMBER_WORDS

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
_MEASURES = set(wording.key("second minute hour day week month year percent degree gram kg cm mm"))
_WHOLE_BEFORE = re.compile(r"(?:^|(?:there (?:are|is)|(?:chart|diagram|graph) (?:has|contains)) )$")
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


@dataclass
class Mention:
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
    reply, question = with_digits(reply), with_digits(question)
    asked = wording.asking_part(question)
    units = _asked_units(asked, unit)
    if re.match(r"\W*(?:there is |there's )?no (?:path|route|way)\b", reply):
        return None
    items = _ITEM.findall(reply)
    prose = re.sub(r"(:| is)\s*\n(?=\d+\W*$)", r"\1 ", _ITEM.sub("", reply) if items[1:] else reply)
    mentions = [
        mention
        for sentence in re.split(r"(?<=[.!?]) |\n", prose)
        for mention in _mentions(sentence.strip(), question, wording.topic(asked), units)
    ]
    if not mentions:
        nothing = rf"^\W*none\b|\b(?:no|not have any|n't have any) (?:\w+ )?(?:{units or '[a-z]'})"
        return 0 if re.search(nothing, reply) else _counted_out(items, units)

    strength = max(mention.strength for mention in mentions)
    best = [mention for mention in mentions if mention.strength == strength]
    if strength >= Strength.CONCLUDED:
        chosen = best[-1]
    else:
        chosen = max(best, key=lambda mention: (mention.whole, mention.relevance))
    rivals = [
        m for m in mentions if m.value != chosen.value and (m.whole or m.doubted or chosen.doubted)
    ]
    overruled = strength == Strength.DECLARED or _CORRECTION.search(prose)
    if chosen.hedged or any(
        m.doubted or chosen.doubted or (chosen.whole and not overruled) for m in rivals
    ):
        return None
    if unit and len({wording.stem(word) for word in (unit, chosen.unit or unit)} & _MEASURES) > 1:
        return None
    # An opening guess gives way to the counting that follows it, unless the list is only a sample.
    counted = _counted_out(items, units)
    if counted and strength < Strength.STATED and abs(counted - chosen.value) <= counted / 4:
        closing = reply.rpartition(items[-1][1])[2]
        return chosen.value if re.search(rf"\b{chosen.value:.0f}\b", closing) else counted
    return chosen.value


def _counted_out(items: list[tuple[str, str]], units: str) -> int | None:
    """The length of a numbered list of the very things that were asked for."""
    if len(items) < 2 or [int(number) for number, _ in items] != list(range(1, len(items) + 1)):
        return None
    arrows = {"→" in text for _, text in items}
    of_edges = arrows == {True} and units.startswith(EDGE_WORDS)
    return len(items) if of_edges or (arrows == {False} and units == NODE_WORDS) else None


def _asked_units(asked: str, unit: str) -> str:
    """A pattern for the things to be counted, with their synonyms. Empty if unknown."""
    counted = re.search(r"(?:how many|number of|count(?: of| the| all)?)((?: [a-z]+){1,2})", asked)
    words = [unit] if unit else counted[1].split() if counted else []
    if re.search(r"(?:in|out)[- ]?degree|\b(?:path|route|far|distance)\b", asked) or (
        len(re.findall(MARK, asked)) > 1
    ):
        return f"{EDGE_WORDS}|steps?"
    for family in EDGE_WORDS, NODE_WORDS:
        if any(re.fullmatch(family, word) for word in words):
            return family
    return "|".join(re.escape(wording.stem(word)) + r"\w*" for word in words if len(word) > 3)


def _mentions(sentence: str, question: str, topic: set[str], units: str) -> list[Mention]:
    numbers = list(_NUMBER.finditer(sentence))
    if not numbers:
        return []
    relevance = len(wording.topic(sentence) & topic)
    mentions = []
    for at, number in enumerate(numbers):
        before = sentence[max(0, number.start() - 150) : number.start()]
        after = sentence[number.end() : number.end() + 80]
        if _NO_CLAIM.search(before[-20:]):
            continue
        doubted = bool(wording.DOUBT.search(before[-30:]) or re.match(r"\W*or\b", before))
        hedged = bool(re.match(" or (?:more|fewer|less)", after)) or any(
            a[0] != b[0] and _ALTERNATIVE.fullmatch(sentence[a.end() : b.start()])
            for a, b in pairwise(numbers[max(0, at - 1) : at + 2])
        )
        follows = re.match(r"[ -]?([a-z]+)", after)
        unit = follows[1] if follows and follows[1] not in _LINKING.split() else ""
        strength = _strength(before, after, unit, units)
        if (
            strength < Strength.CONCLUDED
            and f" {number[0]} {unit}" in question
            and len(numbers) > 1
        ):
            strength = Strength.ASIDE  # it repeats the question
        whole = not at and bool(_WHOLE_BEFORE.search(before) and _WHOLE_AFTER.match(after))
        doubted &= bool(re.match(r"(?: [a-z]+)?\W*$| or", after)) or strength > Strength.ASIDE
        whole &= strength > Strength.ASIDE
        value = to_number(number[0])
        mentions.append(Mention(value, strength, unit, relevance, hedged, doubted, whole))
    return mentions


def _strength(before: str, after: str, unit: str, units: str) -> Strength:
    if re.search(rf"{wording.ANSWER}\W*(?:(?:that )?there (?:are|is) )?$", before):
        return Strength.DECLARED
    on_topic = bool(units and re.match(rf"(?:[ -][a-z]+)?[ -](?:{units})\b", after))
    if unit and units and not on_topic:
        return Strength.ASIDE
    if re.match(r" ?[-+*x×] ?\d", after) or re.search(r"[+*×] ?$|\d [-x] $", before):
        return Strength.ASIDE
    labelled = re.search(rf"\b({NODE_WORDS}|{EDGE_WORDS})(?: count)?(?::| is| =) $", before)
    if units and labelled and not unit and not re.fullmatch(units, labelled[1]):
        return Strength.ASIDE
    if _QUALIFIED.match(after):
        return Strength.MENTIONED
    alone = not re.search(rf"\w|{MARK}|^- ", before) and re.match(
        r"(?: [a-z]+)?(?:\W*$|[,:;]| [-–—(])", after
    )
    total = re.search(r"\btotal\b\D{0,40}$|= $", before) or re.match(
        r"\D{0,20}\b(?:total|in all|altogether)\b", after
    )
    if alone or total or wording.CONCLUSION.search(re.split(r"\d", before)[-1]):
        return Strength.CONCLUDED
    if not unit and re.search(r"(?:\b(?:is|be|equals|degree of)|^[^-\d]*[a-z]:) $", before):
        return Strength.STATED
    return Strength.ON_TOPIC if on_topic else Strength.MENTIONED
