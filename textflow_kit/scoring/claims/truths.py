"""Whether a reply says yes or no, in those words or by restating the question."""

import re

from textflow_kit.scoring import wording
from textflow_kit.scoring.wording import MARK

TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_SYNONYMS = (
    TRUTHS
    | dict.fromkeys(["yeah", "yep", "correct", "absolutely"], True)
    | dict.fromkeys(["nope", "incorrect"], False)
)
_WORD = rf"(not )?({'|'.join(_SYNONYMS)})\b"
_ALONE = rf"""["'}}]?(?:$|[.,!;:]| ?[-–—(]| (?:it|there|you|the|because|since|as)\b| {MARK})"""
_DECLARES = rf"{wording.ANSWER}|\b(?:statement|claim) is|\b(?:is|returns)(?=\W*(?:true|false)\W*$)"
_DECLARED = re.compile(rf"(?:{_DECLARES})\W*{_WORD}")
_INTRODUCES = r"\b(?:so|thus|therefore|hence|actually|(?:that|this|it)(?: is|'s)),? |[,:;–—] "
_VERDICT = re.compile(rf"""(?:^["'#> ]*|{_INTRODUCES}){_WORD}(?={_ALONE})""")
# An edge's label is not the speaker's yes or no.
_YES_NO = r"""["']?\b(?:yes|no)["']?"""
_BRANCH = re.compile(
    rf"{_YES_NO}(?: (?:and|or) {_YES_NO})? (?:branch|outcome|case|label)\w*"
    r"""|["'](?:yes|no)["'] (?:path|edge|arrow)|[(|\[](?:yes|no)[)|\]]"""
    r"""|\b(?:if|on|when|via|labell?ed|(?:if|when) (?:the answer|it) is) ["']?(?:yes|no)\b"""
    r"""|^[-*•] ["']?(?:yes|no)\b|\b(?:yes|no)["']? ?→""",
    re.M,
)
_BOTH = re.compile(
    r"\b(?:yes|no|true|false)\W{0,3}(?: (?:and|or) |/)(?:maybe )?(?:yes|no|true|false)\b"
)
_UNSURE = re.compile(
    r"\b(?:(?:can ?not|can't|unable to|(?:im|not )possible to) (?:be )?(?:tell|say|determin|answer)"
    r"|(?:not|n't) (?:sure|know|clear|certain|specif|enough|have (?:enough|access))|unclear|depends"
    r"|may or may not|maybe|perhaps|possibly|might|whether|sorry)"
)
_NEGATION = re.compile(
    r"(?:\b(?:not|no|never|cannot|neither|none|nothing|unreachable|impossible|acyclic|unable)"
    rf"|n't)\b(?: (?:\w+|{MARK}))?"
)
_NO_STATEMENT = re.compile(r"\?$|→|^(?:to \w+|let(?:'s| us| me)|we need)")
_CLAUSE = re.compile(r";|,? \b(?:because|since|but|although|however|which)\b|, (?:as|not|and)\b")
_SHORT_ANSWER = re.compile(
    r"\W*(?:indeed, )?(?:it|there|they|you) (?:is|are|does|do|can|will)(?: ?not|n't|'t)?\W*"
)
_DETOUR = re.compile(r"\b(?:indirectly|eventually|through|via)\b")
_DIRECT = re.compile(r"\b(?:direct|immediate|right|straight)")


def claimed_truth(reply: str, question: str) -> bool | None:
    """What the marked `reply` commits to. None if it does not answer, or says both."""
    reply, question = _BRANCH.sub("branch", reply.lower()), question.lower()
    parts = [part for part in wording.sentences(reply) if part not in question or len(part) < 7]
    if declared := [found for part in parts for found in _DECLARED.finditer(part)]:
        last = declared[-1]
        return None if _BOTH.search(last.string) else _value(last)
    if _BOTH.search(reply) and not any(_VERDICT.fullmatch(part.rstrip(".")) for part in parts):
        return None
    verdicts = [found for part in parts for found in _VERDICT.finditer(part)]
    if len({_value(found) for found in verdicts}) > 1:
        return _value(verdicts[-1]) if wording.CONCLUSION.search(verdicts[-1].string) else None
    if verdicts:
        other = "no|false" if _value(verdicts[0]) else "yes|true"
        wavers = (
            rf"\b(?:or|maybe|perhaps|possibly|be|but|and|otherwise),? (?:{other})(?:$|[.,;]| if)"
        )
        return None if re.search(wavers, reply) else _value(verdicts[0])
    if opening := re.match(r"\W*(?:yes|true|false)\b", reply):
        return "false" not in opening[0]
    return _restated(parts, question)


def _value(verdict: re.Match[str]) -> bool:
    return _SYNONYMS[verdict[2]] != bool(verdict[1])


def _restated(parts: list[str], question: str) -> bool | None:
    """The answer of a reply such as "A is not a successor of B"."""
    asked = wording.asking_part(question)
    parts = [part for part in parts if not _NO_STATEMENT.search(part)]
    if concluded := [part for part in parts if wording.CONCLUSION.search(part)]:
        parts = [wording.CONCLUSION.split(concluded[-1])[-1]]
    if not parts or _UNSURE.search(parts[0]) or _UNSURE.search(parts[-1]):
        return None
    clauses = [clause for part in parts for clause in _CLAUSE.split(part)]
    # That the flow runs the other way implies a no, unless the reply says it runs both ways.
    ours = wording.flow(asked)
    turned = [c for c in clauses if ours and wording.flow(c) == ours[::-1]]
    other_way = any(not _denies(clause, asked) for clause in turned)
    topic = wording.topic(asked)
    readings = [
        (len(wording.topic(clause) & topic), value)
        for clause in clauses
        if clause not in turned and (value := _reading(clause, asked)) is not None
    ]
    if not readings:
        return False if other_way else None
    closest = max(overlap for overlap, _ in readings)
    values = {value for overlap, value in readings if overlap == closest}
    return None if len(values) > 1 or (other_way and True in values) else values.pop()


def _denies(clause: str, asked: str) -> bool:
    """A negation that is copied from the question, as in a label, denies nothing."""
    return any(found[0] not in asked for found in _NEGATION.finditer(clause))


def _reading(clause: str, asked: str) -> bool | None:
    """The answer that one clause implies, if any."""
    denied = _denies(clause, asked)
    if _SHORT_ANSWER.fullmatch(clause):
        return not denied
    ours, theirs = wording.flow(asked), wording.flow(clause)
    if ours and ours == theirs:
        return not (denied or (_DETOUR.search(clause) and _DIRECT.search(asked)))
    if ours and theirs:
        # "The direct predecessor of B is C" rules out A.
        names_another = ours[0] == theirs[0] or ours[1] == theirs[1]
        return False if names_another and not denied and _DIRECT.search(clause) else None
    topic, said = wording.topic(asked), wording.topic(clause)
    if denied:
        return False if said & topic or not topic or clause.startswith(("no ", "there")) else None
    if not topic:
        return True if theirs else None
    names_all = set(re.findall(MARK, asked)) <= said
    return True if names_all and len(said & topic) * 2 >= len(topic) else None
