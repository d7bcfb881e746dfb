"""Whether a reply gives the wanted names as its answer, and no others beside them."""

import re

from textflow_kit.scoring import wording
from textflow_kit.scoring.wording import MARK

_BULLET = r"(?:[-*•]|\d+[.)]) "
_CLAUSE = re.compile(
    r",? \b(?=(?:because|since|which|whereas|while|otherwise|but|followed by|and then|so)\b)"
    rf"|, (?=then\b(?! ?{MARK}\W*$)|(?:and|or) (?:if|when)\b|if\b)|; (?=[a-z])"
)
_DENIED = re.compile(
    r"(?:\b(?:not|never|neither|nor|no|rather than|instead of)|n't)"
    rf"(?: (?:be|go|lead|to|the|a|an|use|node|step|directly))* ?{MARK}|{MARK} (?:is|does) ?n[o']t\b"
)
_ADDS = re.compile(r"\b(?:also|another|as well|alternatively|maybe|perhaps|possibly)\b|^or\b", re.I)
# What may stand between two items of one list.
_JOINT = (
    r"(?: ?[(\[][^()\[\]]{0,60}[)\]])?[ ?.\"']{0,3}(?:[,;/&→\n]|\b(?:and|or)\b)"
    r"""(?:[-\s,.)*•"'→]|\b(?:and|or|to|the|node|step|maybe|possibly|perhaps|\d+)\b){0,12}"""
)
# Without the chart's labels, a capital letter is the only sign of a name.
_UNMARKED_NAME = (
    r"(?!(?:Yes|No|I|If|It|This|That|The|Then|After|When)\b|A (?!and |or )[a-z])"
    r"[A-Z](?:[a-z]+|\d*\b)"
)
_UNMARKED_ITEM = rf"(?:{_BULLET})?({_UNMARKED_NAME}(?: \w+){{0,5}})"
_EARLIER_ITEM = re.compile(
    r"(?:(?:[,;:\n]|\bare|\bis) ?|^(?![^,]*, $))"
    rf"{_UNMARKED_ITEM}(?:[,;] |,? and |\n(?:{_BULLET})?)$"
)
_SETTING = r"(?i)\b(?:after|before|from|via|through|of)(?: the)?(?: node| step)? "
_OPENING = re.compile(r"\b(?:after|from|at|if|when|in)\b[^,]*$", re.I)
_SEQUEL = re.compile(r"(?:which|then|and then|followed by|after that|from there|because)\b", re.I)


def gives_names(reply: str, question: str, wanted: set[str], nodes: bool) -> bool:
    """Whether the marked `reply` commits to all the `wanted` marks.

    `nodes` says that they may be nodes, so that any other node is a rival answer.
    """
    context = set(re.findall(MARK, question)) - wanted
    reply = _DENIED.sub(" ", reply)
    named = set(re.findall(MARK, reply)) - context
    if not wanted <= named or (nodes and _is_long_list(reply, len(wanted))):
        return False
    clauses = _clauses(reply)
    candidates = named if nodes else wanted
    naming = [clause for clause in clauses if candidates.intersection(clause)]
    prose = [clause for clause in naming if "→" not in clause]
    if not prose and reply.count("→") > len(wanted):
        return False  # the chart itself
    naming = prose or naming
    start, marked = _main_clause(naming, question)
    if not marked and len(named - wanted) > 4 and naming[start] not in (clauses[0], clauses[-1]):
        return False  # the chart retold

    claim = naming[start]
    for clause in naming[start + 1 :]:
        goes_on = _ADDS.search(clause) or (_is_bare(clause) and _is_bare(claim))
        if goes_on or not wanted <= set(claim):
            claim += "\n" + clause
    if not wanted <= set(claim):
        return False
    rivals = set(re.findall(MARK, claim)) - context - wanted
    offered = rivals - set(re.findall(f"{_SETTING}({MARK})", claim))
    if nodes and offered and (len(offered) > 2 or _ADDS.search(claim) or "\n" in claim):
        return False
    return not any(_has_rival(claim, mark, rivals, question, nodes) for mark in wanted)


def _is_long_list(reply: str, wanted: int) -> bool:
    """Whether the reply is nothing but names, known or not, and too many of them."""
    if wording.CONCLUSION.search(reply.rpartition("\n")[2]):
        return False
    items = [item.strip() for item in re.split(r"[,;\n]", reply) if item.strip()]
    name = rf"(?:{_BULLET})?(?:and )?(?:{MARK}|{_UNMARKED_NAME})[^.:]{{0,40}}\.?"
    if len(items) > wanted + 5 and not re.search(r"[.:]\s", reply):
        return True
    if len(items) <= wanted or not all(re.fullmatch(name, item) for item in items[:-1]):
        return False
    one_a_line = "\n" in reply and "." not in reply and len(items[-1].split()) < 5
    return one_a_line or len(items) > wanted + 2


def _clauses(reply: str) -> list[str]:
    """The reply in parts that each make one statement. A list belongs to its introduction."""
    clauses: list[str] = []
    listing = False
    for line in filter(None, map(str.strip, reply.split("\n"))):
        item = re.match(_BULLET, line)
        parts = [c for s in wording.sentences(line) for c in _CLAUSE.split(s) if c]
        if clauses and parts and ((item and listing) or clauses[-1].endswith(":")):
            clauses[-1] += "\n" + parts.pop(0)
        clauses += parts
        listing = bool(item)
    return clauses


def _is_bare(clause: str) -> bool:
    return not set(wording.key(clause)) - {"and", "or"}


def _main_clause(clauses: list[str], question: str) -> tuple[int, bool]:
    """Where the answer is, and whether the reply itself points there."""
    if declared := [at for at, c in enumerate(clauses) if re.search(wording.ANSWER, c, re.I)]:
        return declared[-1], True
    if _is_bare(clauses[0]):
        return 0, True
    if concluded := [at for at, c in enumerate(clauses) if wording.CONCLUSION.search(c)]:
        return concluded[-1], True
    if _is_bare(clauses[-1]) and len(clauses) > 1 and not _is_bare(clauses[-2]):
        return len(clauses) - 1, True
    topic = wording.topic(question)
    roles = {mark: wording.role(question, mark) for mark in re.findall(MARK, question)}

    def relevance(at: int) -> tuple[bool, int]:
        clause = clauses[at]
        # "A leads to B" does not say what comes after B.
        turned = any(
            asked and mark in clause and wording.role(clause, mark) not in (asked, None)
            for mark, asked in roles.items()
        )
        return not (turned or _SEQUEL.match(clause)), len(wording.topic(clause) & topic)

    return max(range(len(clauses)), key=relevance), False


def _has_rival(claim: str, mark: str, rivals: set[str], question: str, nodes: bool) -> bool:
    """Whether `mark` is one of several candidates in `claim`, or only the setting of another."""
    before, _, after = claim.partition(mark)
    before, after = before[-120:], after[:120]
    # "A or B" is a hedge, unless both are nodes that are wanted.
    other = rf"(?!{MARK})" if nodes else ""
    if re.match(rf"""["']?[ ,(]*or {other}""", after):
        return True
    if re.search(rf"""{other}[^\d,] or (?:the |an? )?["']?$""", before) and not re.search(
        r"[\])] or $", before
    ):
        return True
    if not nodes:
        return False
    if (
        rivals.intersection(after)
        and re.search(f"{_SETTING}$", before)
        and re.search(MARK, question)
    ):
        return True
    rival = "|".join([*rivals, _UNMARKED_NAME])
    if (found := re.match(rf"{_JOINT}({rival})", after)) and found[1] not in question:
        return True
    if rivals and (found := re.search(rf"[{''.join(rivals)}]{_JOINT}$", before)):
        return not _OPENING.search(before[: found.start()])  # "After A, B" lists nothing
    found = _EARLIER_ITEM.search(before)
    return bool(found and found[1].lower() not in question.lower())
