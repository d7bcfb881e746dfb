"""Scoring a reply against a yes or a no, said in that word or by restating the question."""

import re

from textflow_kit.scoring import prose
from textflow_kit.scoring.prose import MARK, NEGATION, VOCABULARY

TRUTHS = {word: side == "yes" for side in ("yes", "no") for word in VOCABULARY[side].split()}

_TRUTH = prose.any_of(" ".join(TRUTHS))
# The word stands alone: it is not the "no" of "no path", nor the label of a branch.
_VERDICT = (
    rf"""(not )?({_TRUTH})["'}}]*(?=$|[.,!;:。]| ?[-–—(]|(?<=yes) {MARK}"""
    r"| (?:it|there|you|the|because|hay|es|se|lo)\b)"
)
OPENING = re.compile(rf"\W*{_VERDICT}", re.M)
_CONCLUDED = re.compile(
    r"(?:^(?:well|short answer)?\W*|\b(?:so|thus|therefore|hence|actually|wait"
    rf"|(?:statement|claim|that|this) is)\W+|[,:—] ?(?=\w+\W*$)){_VERDICT}"
)
_BOTH = re.compile(rf"{_TRUTH}\W{{0,3}}(?: (?:and|or) |/)(?:maybe )?{_TRUTH}(?!\)?[:?])")
_RETRACTION = re.compile(prose.any_of("actually wait correction mistake oops thought"))
_CONDITION = re.compile(r"^(?:if|when|once)\b[^,]*,")
ASKS_TRUTH = re.compile(prose.any_of("is are does do can could will should must"), re.I)
_SHORT_ANSWER = re.compile(r"(?:it|there|they|you) \S+(?: not)?\W*")
_HIDDEN_NEGATION = re.compile(r"\b(?:un(?=reachable|avoidable)|im(?=possible)|a(?=cyclic))")


def gives_truth(reply: str, question: str, gold: bool) -> bool | None:
    """Whether the marked `reply` commits to `gold`."""
    reply, question = (_HIDDEN_NEGATION.sub("not ", text.lower()) for text in (reply, question))
    reply = prose.ANSWER.split(reply)[-1]
    reply = reply.lstrip(" \n:")
    asked = _CONDITION.sub("", prose.asking_part(question))
    parts = prose.sentences(prose.LIST_ITEM.sub("", reply))
    parts = [part for part in parts if part != prose.asking_part(question)]
    if not parts:
        return None
    if _BOTH.match(parts[0]):
        return False
    said = [
        (TRUTHS[found[2]] != bool(found[1]), at, found)
        for at, part in enumerate(parts)
        if (found := _CONCLUDED.search(part))
    ]
    if not said:
        value = _restated(parts, asked, question)
        return None if value is None else value == gold

    value, at, found = said[-1]
    if len({each for each, *_ in said}) > 1 and not re.match(r"\W*(?:so|th|he|ac|wa)", found[0]):
        return None
    rest = parts[at][found.end() :]
    reason = (prose.clauses(rest) or [""])[0]
    # "No, there is no arrow" may agree with "Is there no arrow?", or deny it.
    restates = prose.topic(reason) & (prose.topic(asked) - prose.marks(asked) | {"path", "edge"})
    if _denies(asked) and restates and _denies(reason) != value:
        return None
    added = prose.topic(reason) - prose.topic(question)  # "No, not directly, but..."
    if prose.DOUBT.search(rest) or (prose.TURN.search(rest) and (value or "direct" in added)):
        return None
    return None if _RETRACTION.search(" ".join(parts[at + 1 :])) else value == gold


def _denies(text: str) -> bool:
    return len(NEGATION.findall(text)) % 2 == 1


def _restated(parts: list[str], asked: str, question: str) -> bool | None:
    """The answer of a reply such as "A is not a successor of B", if it adds no word of its own."""
    concluded = prose.CONCLUSION.search(parts[-1])
    text = parts[-1][concluded.end() :] if concluded else " ".join(parts)
    clause, *others = prose.clauses(_CONDITION.sub("", text)) or [""]
    wavers = any(prose.TURN.search(other) or prose.DOUBT.search(other) for other in others)
    said, topic = prose.topic(clause), prose.topic(asked)
    ours, theirs = prose.flow(asked), prose.flow(clause)
    idle = {"node", "order"} if ours and theirs else {"node"}
    if wavers or said - idle - prose.topic(question) or ASKS_TRUTH.match(clause):
        return None
    agrees = _denies(clause) == _denies(asked)
    if not said:
        return agrees if _SHORT_ANSWER.fullmatch(clause) else None
    if not theirs and ("order" in said or len(prose.marks(clause)) > 1):
        return None  # which way it runs is unknown
    if ours and theirs and ours != theirs:
        # That B comes after A denies the reverse, though a path may well lead both ways.
        both_ways = "path" in topic or any(prose.flow(other) == ours for other in others)
        return False if agrees and not _denies(clause) and not both_ways else None
    if agrees:
        return True if topic - idle <= said else None
    return False if topic - idle - prose.marks(asked) <= said | {"direct"} else None
