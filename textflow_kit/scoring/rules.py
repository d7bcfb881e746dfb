"""Scoring a free-form reply against a gold answer, with no model."""

import re
from collections.abc import Iterable, Mapping

from textflow_kit.scoring import wording
from textflow_kit.scoring.claims.counts import NUMBER, claimed_count, to_number, with_digits
from textflow_kit.scoring.claims.names import gives_names
from textflow_kit.scoring.claims.truths import TRUTHS, claimed_truth

PHRASE_WORDS = 3  # a longer answer can be put in too many ways, unless it is a node's label
LABEL_WORDS = 12
READ_LENGTH = 10_000  # characters at each end of a reply; no answer is looked for in between

# A copy of the chart claims nothing: its header, and each following line that is not prose.
_CHART_SOURCE = re.compile(
    r"^@startuml(?s:.*?)(?:@enduml|\Z)"
    r"|^(?:(?:flowchart|graph) (?:TD|TB|BT|LR|RL)|digraph)\b.*(?:\n(?:[ \t}].*|.*-[->].*|$))*",
    re.M,
)
_MISSING = re.compile(
    r"\bno (?:such|(?:step|node)s? (?:called|named|label|[\"“']))|(?:not|n't) (?:exist|appear"
    r"|(?:in|part of) (?:the|this) \w*chart|(?:have|contain) (?:a|any|the) (?:step|node))"
    r"|no existe|no (?:hay|tiene) (?:ningún|un) paso|keinen Schritt|n'existe pas|non esiste"
    r"|não existe",
    re.I,
)
_QUOTED_ANSWER = re.compile(r'(?:[^"]*\banswer is:? )?"([^"]+)"\.?', re.I)


def match(
    response: str | None,
    gold: str,
    question: str = "",
    labels: Iterable[str] | Mapping[str, str] = (),
) -> bool | None:
    """Whether `response` gives the `gold` answer; None where only a judge can tell.

    Counts, yes or no, node labels (several are joined by "; ") and phrases of up to three words
    are scored. A reply that hedges, or gives no answer, is wrong. `labels` are the chart's node
    labels: they help to tell a rival answer from an explanation. Given as `{id: label}`, they
    also let a reply name a node by its id.

    >>> match("There are seven nodes and 9 edges.", "7", "How many nodes are there?")
    True
    >>> match("7 or 8", "7")
    False
    >>> match("Let them cool.", "The rolls are left to cool on a rack.") is None
    True
    """
    if response is None or not (response := str(response).strip()):
        return False
    by_id = labels if isinstance(labels, Mapping) else {}
    labels = tuple(by_id.values() or labels)
    gold = str(gold).strip()
    response = response.rpartition("</think>")[2]
    if len(response) > 2 * READ_LENGTH:
        response = f"{response[:READ_LENGTH]}\n{response[-READ_LENGTH:]}"
    response = _CHART_SOURCE.sub("", response)
    names = wording.Names(labels)
    if (quoted := _QUOTED_ANSWER.fullmatch(response)) and not names.label(quoted[1]):
        response = quoted[1]  # elsewhere, what is quoted is a name and claims nothing
    plain = wording.tidy(gold).strip("\"'. ").lower()
    if plain == "no such step":
        return bool(_MISSING.search(response))
    if plain in TRUTHS:
        asked = names.mark(question)
        return claimed_truth(names.mark(response), asked) == TRUTHS[plain]
    quantity = re.fullmatch(rf"[$€£]?({NUMBER})(?: ?%| ?([a-z]+))?", with_digits(plain))
    if quantity and not (quantity[2] and names.label(gold)):
        asked = names.mark(question) if not quantity[2] else wording.tidy(question)
        reply = _with_content(response, names, question)
        return claimed_count(reply, asked, quantity[2] or "") == to_number(quantity[1])
    return _match_names(_with_labels(response, by_id, gold), gold, question, labels)


def _with_labels(response: str, labels: Mapping[str, str], gold: str) -> str:
    """A reply that names nodes by id instead of label, with their labels put in."""
    parts = gold.split("; ")
    if not set(parts) <= set(labels.values()) or any(p.lower() in response.lower() for p in parts):
        return response

    def label(word: re.Match[str]) -> str:
        a_or_i = re.match(
            r"[AI](?:'| (?!is\b|and\b|or\b|leads|comes)[a-z])", response[word.start() :]
        )
        is_english = a_or_i or re.fullmatch("[A-Z]?[a-z]+", word[2])
        set_apart = word[1] or word[0] == response.strip(". \n")
        known = word[2] in labels and (set_apart or not is_english)
        return f'"{labels[word[2]]}"' if known else word[0]

    return re.sub(r"""(["'`]?)\b(\w+)\b\1""", label, response)


def _with_content(response: str, names: wording.Names, question: str) -> str:
    """The marked reply; or the bare one, where its only numbers are in the labels that it cites.

    'The chart says "Wait 30 days"' answers a question about days, but none about nodes or edges.
    """
    marked = names.mark(response)
    structure = rf"\b(?:{wording.NODE_WORDS}|{wording.EDGE_WORDS}|path|\w*degree)\b"
    if (
        re.search(r"\d", with_digits(marked))
        or not question
        or re.search(structure, question, re.I)
    ):
        return marked
    return wording.tidy(response)


def _match_names(response: str, gold: str, question: str, labels: tuple[str, ...]) -> bool | None:
    chart = wording.Names(labels)
    parts = [gold] if chart.label(gold) else [part for part in gold.split("; ") if part.strip()]
    if not parts or not all(wording.key(part) for part in parts):
        return response.strip() == gold if gold else None
    nodes = all(map(chart.label, parts))
    longest = max(len(part.split()) for part in parts)
    is_sentence = gold.endswith(".") and longest > 2 and not nodes
    certain = nodes or longest <= PHRASE_WORDS
    if is_sentence or (not certain and (labels or longest > LABEL_WORDS)):
        return None

    parts = [chart.label(part) or part for part in parts]
    # A phrase is usually part of some label, which must not hide it.
    names = wording.Names(labels if nodes else (), wanted=parts)
    wanted = {names.mark_of(part) for part in parts}
    asked = names.mark(question)
    reply = names.mark(response)
    for part in parts:
        if names.mark_of(part) not in reply:
            reply = wording.mark_rewording(reply, part, names.mark_of(part))
    if gives_names(reply, asked, wanted, nodes or not labels):
        return nodes or not labels or not _retells(response, chart, len(labels))
    # With no labels to go by, a longer gold answer may be prose that the reply puts another way.
    asks_for_node = re.search(rf"\b(?:{wording.NODE_WORDS}|next|after|before|follows)\b", question)
    return False if certain or asks_for_node or len(parts) > 1 or wanted <= set(reply) else None


def _retells(response: str, chart: wording.Names, size: int) -> bool:
    """Whether the reply goes through most of the chart, and so holds any phrase of it."""
    return len(set(re.findall(wording.MARK, chart.mark(response)))) > max(4, size * 0.7)
