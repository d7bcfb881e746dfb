"""Scoring a reply against a number.

A reply may hold many numbers. Its answer is the one that it declares, or the one in a clause that
brings in no word beyond the question's: "there are 12 nodes", but not "2 decision nodes".
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from textflow_kit.scoring import prose
from textflow_kit.scoring.prose import LIST_ITEM, VOCABULARY

NUMBER = r"-?\d{1,18}(?:[.,]\d{1,9}| 000\b){0,6}"
MEASURES = prose.topic(VOCABULARY["measures"])

_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
_NUMERALS = {
    w: n for each in VOCABULARY["numerals"] for n, w in enumerate(each.split()) if w != "-"
}
_NUMERALS |= {word: 20 + 10 * n for n, word in enumerate(VOCABULARY["tens"].split())}
_NUMERAL = prose.any_of(" ".join([*_NUMERALS, "hundred", "thousand"]))
# "Dix-sept" and "treinta y dos" are left as words.
_SPELLED = re.compile(
    rf"(?<!\w-)(?<!t[ae] [ye] ){_NUMERAL}(?:(?:(?<=ty)[- ]|(?<=dred|sand) (?:and )?"
    rf"| (?=hundred|thousand)){_NUMERAL})*+(?!-{_NUMERAL})"
)
_PRONOUN = re.compile(
    r"\b(?:the|each|this|that|which|any|no|every) one\b(?! (?:edge|arrow))"
    r"|\bone(?= (?:of|from|to(?! two)|for|that|is|by|another|can|would|must)\b|-)"
)
_NO_CLAIM = re.compile(
    r"(\b(?:step|node|line|option|path|route|instead of|rather than)|(?:not|n't)(?: have)?)"
    rf" {NUMBER}\b"
    r"|\b\d+(?:st|nd|rd|th| of (?:them|these|which|those))\b"
)
# A range or a bound is one mention, of no one value.
_MENTION = re.compile(
    rf"(?<![a-z\d_.])(?:(between {NUMBER} and {NUMBER}|(?:than|over|under) {NUMBER}"
    rf"|{NUMBER}(?:(?: [a-z]+)?,? or(?: maybe| perhaps)? |(?: to |[-–]|,? )(?=\d+(?! ?[a-z])| ?$)"
    rf"| to |[-–]){NUMBER}|{NUMBER} or (?:more|fewer|less))|{NUMBER})"
)


class Mention(NamedTuple):
    value: float  # NaN for "7 or 8"
    noun: str  # the word after it
    units: set[str]  # the things that it counts, of those that the question did not ask about
    direct: bool  # its clause has only the question's words
    final: bool  # it is given as a total, a conclusion or a correction
    doubted: bool
    opens: bool  # no other number, name or heading comes before it in its sentence


def to_number(text: str) -> float:
    """Reads "1,500" and "1.500" as thousands, and "3,5" as three and a half."""
    *groups, last = re.split("[,. ]", text)
    is_fraction = groups and (len(last) != 3 or groups[0] in ("0", "-0"))
    return float("".join(groups) + ("." if is_fraction else "") + last)


def with_digits(text: str) -> str:
    """Lower-case `text` in which "twenty-one" is 21, and "one of them" is left alone."""

    def digits(found: re.Match[str]) -> str:
        total = 0
        for word in re.findall(r"\w+", found[0].replace(" and ", " ")):
            if word == "hundred":
                total += (total % 1000 or 1) * 100 - total % 1000
            else:
                total = (total or 1) * 1000 if word == "thousand" else total + _NUMERALS[word]
        return str(total)

    text = _PRONOUN.sub("it", text.lower()).replace("no more than", "at most")
    text = re.sub(rf"([$€£])({NUMBER})", lambda sum: f"{sum[2]} {_CURRENCIES[sum[1]]}", text)
    text = re.sub(r"\ba single\b|^once\W*$|(?<=only )once\b", "1", text)
    return _SPELLED.sub(digits, re.sub(r"\btwice\b", "2 times", text))


def gives_count(reply: str, question: str, gold: float) -> bool | None:
    """Whether the marked `reply` commits to the number `gold`."""
    reply, question = with_digits(reply), with_digits(question)
    asked = prose.topic(question)
    if declared := _declared(reply):
        return _value(declared) == gold
    if _says_none(reply, asked):
        return gold == 0
    # A list is the working, unless the reply has no number outside it.
    is_list = len(LIST_ITEM.findall(reply)) > 1
    texts = [LIST_ITEM.sub("", reply), LIST_ITEM.sub(r"\1", reply)] if is_list else [reply]
    mentions = next(filter(None, (list(_mentions(text, question)) for text in texts)), [])
    fitting = [each for each in mentions if not each.units]
    direct = [each for each in fitting if each.direct]
    stated = {(each.noun, each.value) for each in direct if each.opens}
    if len(stated) > len(dict(stated)) and not prose.TURN.search(reply):
        return False  # it states two counts of one thing, and takes neither back
    if is_list and len(direct) == 1 and (listed := _counted_out(reply, direct[0], asked)):
        return listed == gold
    if any(each.value % 1 and round(gold / each.value, 6) in (100, 1000) for each in mentions):
        return None  # 0.5 for 50%, 1.2k for 1,200, or 1.25 for 1.250
    if chosen := _chosen(direct, fitting, gold):
        return chosen.value == gold
    return False if mentions and not _may_mean(gold, reply, mentions) else None


def _chosen(direct: list[Mention], fitting: list[Mention], gold: float) -> Mention | None:
    """The mention that is the reply's answer, where nothing after it could be the real one."""
    offered = direct or [each for each in fitting if each.final] or fitting
    if not offered or not (offered[-1].final or len({each.value for each in offered}) == 1):
        return None
    last = offered[-1]
    later = [each for each in fitting[fitting.index(last) :] if each.value != last.value]
    if any(each.final or each.doubted or each.value == gold for each in later):
        return None
    return last if (not last.doubted if last.value == gold else last.direct) else None


def _may_mean(gold: float, reply: str, mentions: list[Mention]) -> bool:
    """Whether the gold may be there in passing, as the sum of its parts, or in another measure."""
    numbers = re.findall(NUMBER, _MENTION.sub(lambda found: "" if found[1] else found[0], reply))
    return (
        gold in (*map(to_number, numbers), sum(each.value for each in mentions))
        or (gold == 0 and bool(prose.NEGATION.search(reply)))
        or any(each.units & MEASURES for each in mentions)
        or bool(re.search(r"\b(?:dozen|half|quarter|million)", reply))
    )


def _value(mention: re.Match[str]) -> float:
    return math.nan if mention[1] else to_number(mention[0])


def _declared(reply: str) -> re.Match[str] | None:
    """The number that stands right after the last "the answer is", unless the reply then turns."""
    *earlier, rest = prose.ANSWER.split(reply)
    number = _MENTION.match(rest := rest.lstrip(" \n:{\"'$"))
    stands_alone = number and re.match(r" ?[a-z]*\s*(?:[^\w\s+*×]|$)|\n", rest[number.end() :])
    return number if earlier and stands_alone and not prose.TURN.search(rest) else None


def _mentions(text: str, question: str) -> Iterator[Mention]:
    asked = prose.topic(question)
    other_units = _other_units(question)
    text = _NO_CLAIM.sub(r"\1", text)
    for echo in re.finditer(rf"\w+\([^()]*\)|\b{NUMBER} [a-z]+", question):
        if re.search(r"\d", rest := text.replace(echo[0], " ")):
            text = rest
    for sentence in prose.sentences(re.sub(r"(:| is)\s*\n(?=\d+\W*$)", r"\1 ", text)):
        concludes, doubted = False, bool(prose.DOUBT.search(sentence))
        opening = re.sub("^[a-z, ]*", "", sentence)
        for clause in _parts(sentence):
            doubted |= bool(prose.TURN.search(clause))
            concludes |= bool(prose.CONCLUSION.search(clause))
            said = prose.topic(_MENTION.sub(" ", clause)) - asked
            total = re.search(r"\btotal\b|\bin all\b|altogether|^=", clause)
            numbers = list(_MENTION.finditer(clause))
            for number in numbers:
                following = re.findall(r"\b(?!steps?\b)[^\W\d]+", clause[number.end() :][:60])
                yield Mention(
                    _value(number),
                    "".join(following[:1]),
                    prose.topic(" ".join(following[:2])) & other_units,
                    direct=not said and len(numbers) == 1,
                    final=bool(concludes or total),
                    doubted=doubted,
                    opens=opening.startswith(number[0]),
                )


def _other_units(question: str) -> set[str]:
    """What the question does not count: edges if it counts nodes, hours if minutes, and so on."""
    counted = re.search(
        r"(?:how many|number of|cu[aá]nt\w+|viele|combien de) ((?!step)\w+)", question
    )
    asked = prose.topic(question) - {"node", "edge"} | prose.topic(counted[1] if counted else "")
    kinds = ({"node", "edge"}, {"inward", "outward"}, MEASURES)
    return {unit for units in kinds if units & asked for unit in units - asked}


def _parts(sentence: str) -> list[str]:
    """Clauses, cut further so that each number of "12 nodes and 14 edges" has its own."""
    # What follows "12 nodes:" breaks that number down, unless it ends in a total.
    if not re.search(r"total|=|\bso\b", sentence.partition(":")[2]):
        sentence = re.sub(r"(\d [a-z][^:]{0,80}): .*", r"\1", sentence)
    whole = _MENTION.sub(lambda found: found[0].replace(" ", "\0"), sentence)
    cut = r"[,;] (?!or\b)|(?==)|\b(?:and|y|und|et|e) "
    parts = (part for clause in prose.clauses(whole) for part in re.split(cut, clause))
    return [part.replace("\0", " ") for part in parts]


def _says_none(reply: str, asked: set[str]) -> bool:
    """Whether the reply opens with "none", "there are no arrows" or the like."""
    opening = (prose.clauses(reply) or [""])[0]
    none = re.search(r"\bnone\b|(?:\bno|(?:not|n't) \w+ any) (?=\w)", opening)
    return bool(none) and prose.topic(opening) - {"order"} <= asked and not prose.TURN.search(reply)


def _counted_out(reply: str, guess: Mention, asked: set[str]) -> int:
    """The length of a numbered list that corrects an opening `guess` by a little, or else 0."""
    items = LIST_ITEM.findall(reply)
    opening = reply.partition(items[0])[0]
    if f"\n{len(items)}. " not in reply or not re.search(rf"\b{guess.value:.0f}\b", opening):
        return 0
    arrows = {"→" in item for item in items}
    fits = arrows == {True} if "edge" in asked else arrows == {False} and "node" in asked
    return len(items) if fits and abs(len(items) - guess.value) <= len(items) / 4 else 0
