"""Whether a reply says yes or no, in those words or by restating the question."""

import re

from textflow_kit.study import wording
from textflow_kit.study.wording import MARK

TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_SYNONYMS = TRUTHS | {"yeah": True, "yep": True, "correct": True, "nope": False, "incorrect": False}
_WORD = rf"(not )?({'|'.join(_SYNONYMS)})\b"
_ENDS = r"""(?=["'}]?(?:$|[.,!;:]| ?[-–—(]| (?:it|there|they|you|the|because|since|as)\b| %s))"""
_DECLARED = re.compile(
    rf"(?:{wording.ANSWER}|\b(?:statement|claim) is|\b(?:is|returns)(?=\W*(?:true|false)\W*$))\W*{_WORD}"
)
_VERDICT = re.compile(
    r"""(?:^["'#> ]*|\b(?:so|thus|therefore|hence|actually|(?:that|this|it)(?: is|'s)),? |[,:;–—] )"""
    + _WORD
    + _ENDS % MARK
)
# An edge's label is not the speaker's yes or no.
_BRANCH = re.compile(
    r"""["']?\b(?:yes|no)["']?(?: (?:and|or) ["']?(?:yes|no)["']?)? (?:branch|outcome|case|label)\w*"""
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
    verdicts = [found for part in parts if "→" not in part[:3] for found in _VERDICT.finditer(part)]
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
    parts = [part for part in parts if not part.endswith("?") and "→" not in part]
    parts = [part for part in parts if not re.match(r"to \w+|let(?:'s| us| me)|we need", part)]
    if concluded := [part for part in parts if wording.CONCLUSION.search(part)]:
        parts = [wording.CONCLUSION.split(concluded[-1])[-1]]
    if not parts or _UNSURE.search(parts[0]) or _UNSURE.search(parts[-1]):
        return None
    clauses = [
        clause
        for part in parts
        for clause in re.split(
            r";|,? \b(?:because|since|but|although|however|which)\b|, (?:as|not|and)\b", part
        )
    ]
    readings = [(clause, _reading(clause, asked)) for clause in clauses]
    topic = wording.topic(asked)
    ranked = [(len(wording.topic(c) & topic), *reading) for c, reading in readings if reading]
    if not ranked:
        return None
    if (
        {value for _, value, _ in ranked} == {True, False}
        and any(reversed_ and not value for _, value, reversed_ in ranked)
        and not any(_NEGATION.search(clause) for clause in clauses)
    ):
        return None  # both directions
    best = max(overlap for overlap, _, _ in ranked)
    values = {value for overlap, value, _ in ranked if overlap == best}
    if len(values) > 1:
        values = {value for overlap, value, turned in ranked if overlap == best and not turned}
    return values.pop() if len(values) == 1 else None


def _reading(clause: str, asked: str) -> tuple[bool, bool] | None:
    """The answer that one clause implies, and whether it speaks of the opposite direction."""
    denied = any(found[0] not in asked for found in _NEGATION.finditer(clause))
    if re.fullmatch(
        r"\W*(?:it|there|they|you) (?:is|are|does|do|can|will)(?: ?not|n't|'t)?\W*", clause
    ):
        return not denied, False
    ours, theirs = wording.flow(asked), wording.flow(clause)
    if ours and theirs:
        if ours == theirs:
            detour = re.search(r"\b(?:indirectly|eventually|through|via)\b", clause)
            return not (denied or (detour and _DIRECT.search(asked))), False
        if ours == theirs[::-1]:
            return None if denied else (False, True)
        # "The predecessor of B is C" rules out A, where a neighbour was asked for.
        names_another = ours[0] == theirs[0] or ours[1] == theirs[1]
        return (False, False) if names_another and not denied and _DIRECT.search(clause) else None
    topic, said = wording.topic(asked), wording.topic(clause)
    if denied:
        return (
            (False, False)
            if said & topic or not topic or clause.startswith(("no ", "there"))
            else None
        )
    if not topic:
        return (True, False) if theirs else None
    restates = len(said & topic) * 2 >= len(topic) and set(re.findall(MARK, clause)) >= set(
        re.findall(MARK, asked)
    )
    return (True, False) if restates else None
