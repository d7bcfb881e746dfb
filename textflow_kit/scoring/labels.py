"""Scoring a reply against labels of nodes, a phrase, or the news that a step does not exist."""

import re

from textflow_kit.scoring import prose
from textflow_kit.scoring.prose import LIST_ITEM, MARK, NEGATION

_THE = r"(?: (?:be|go|lead|to|the|a|an|node|step|decision|directly))* ?"
_DENIED = re.compile(
    rf"(?:{NEGATION.pattern}|\b(?:than|except|instead of|skip\w*|bypass\w*|avoid\w*|without))"
    rf"{_THE}{MARK}|{MARK} (?:is|does|would|will) ?(?:n[o']t\b|never|skipped|bypassed)",
    re.I,
)
_SETTING = re.compile(rf"\b(?:after|before|once|following){_THE}{MARK}", re.I)
_EXCLUDING = re.compile(rf"{NEGATION.pattern}|skip|avoid|without", re.I)
_BRANCH = re.compile(rf"{MARK} (?=branch|edge|arrow|outcome|path)")
_JOINT = re.compile(r"[,;/]\s|\b(?:and|or|y|o|und|oder|et|ou|e)\b")
_OPENING = re.compile(r"^(?:if|when|after|once|to)\b[^,]*,|, (?:and|in|at|for) ", re.I)
_SPOILER = re.compile(
    rf"{NEGATION.pattern}|\b(?:or|than|instead|skip\w*|without|after|before)\b|[,→]", re.I
)
_UNSURE = prose.any_of("maybe perhaps possibly might doubt unlikely")
_LEADS = prose.topic(prose.VOCABULARY["leads"])
ANSWERING = prose.topic("the decision or step that comes next")  # adds nothing to any question

_STEP = r"(?:step|node|box|paso|nodo|Schritt|Knoten|étape|nœud|pass\w*o|etapa|nó)s?"
_CHART = r"th\w+ \w*(?:chart|diagram|process)"
_CALLED = r"(?:is )?(?:called|named|labell?ed|llamado|namens|nommé|chiamat|chamad|with th|by th)"
_MISSING = re.compile(
    # "has no step X", "no tiene ningún paso llamado X", "there is no X step"
    rf"(?:{NEGATION.pattern})(?: [^\W\d]+){{0,3}}(?: | d')(?:such {_STEP}"
    rf"|{_STEP} (?:{MARK}|{_CALLED})|(?:{MARK}|(?-i:[A-Z])[\w ]{{1,80}}) (?:{_STEP}|in {_CHART}))"
    # "X does not exist", "X is not in the chart", "I cannot find X"
    rf"|(?:{NEGATION.pattern}) (?:exist|esist|appear|aparece|(?:be )?found|present|listed|mention"
    rf"|shown|vor\b|(?:a|one of the) {_STEP}|(?:find|have|contain|include) {MARK}"
    rf"|(?:\w+ )?(?:in|on|part of) {_CHART})|n'existe|existiert nicht"
    rf"|(?:has no|is no|'s no|lacks) {MARK}|(?:{MARK}|{_STEP}) is (?:missing|absent|unknown)",
    re.I,
)
_ABOUT_FLOW = re.compile(
    r"\b(?:path|route|edge|arrow|loop|cycle|after|before|between|if)s?\b", re.I
)


def says_missing(reply: str) -> bool:
    """Whether the marked `reply` says that the chart lacks a step, not a path or an edge."""
    parts = (part for clause in prose.clauses(reply) for part in re.split(", |: | and ", clause))
    return any(_MISSING.search(part) and not _ABOUT_FLOW.search(part) for part in parts)


def gives_labels(reply: str, question: str, wanted: set[str], others: set[str]) -> bool | None:
    """Whether the marked `reply` offers all the `wanted` marks, and no other beside them.

    Only `others` are sure to be other nodes: any further mark may be the gold in other words.
    """
    if wanted & prose.marks("".join(_DENIED.findall(reply))) and _EXCLUDING.search(question):
        return None
    options = re.findall(rf"({MARK}),? (?:or|and) ({MARK})", question)
    context = prose.marks(question).difference(wanted, *(p for p in options if wanted & set(p)))
    asked = prose.topic(question) | ANSWERING
    statements = [_offers(clause, question, context) for clause in _statements(reply)]
    if not (naming := [each for each in statements if prose.marks(each) - context]):
        return None
    concluded = [s for s in naming if prose.ANSWER.search(s) or prose.CONCLUSION.search(s)]
    claim = concluded[-1] if concluded else naming[0]
    at = statements.index(claim)
    earlier, later = " ".join(statements[:at]), " ".join(statements[at + 1 :])
    named, claimed = prose.marks("".join(naming)) - context, prose.marks(claim) - context
    own_words = prose.topic(re.sub(MARK, " ", claim))
    # In any language, a reply of one statement that ends on a name offers that name.
    ends_on_it = statements == [claim] and claimed == {claim.rstrip(".?!")[-1]} and "," not in claim
    clear = bool(concluded) or ((own_words <= asked or ends_on_it) and "→" not in claim)
    wavers = (
        prose.TURN.search(later) or prose.DOUBT.search(later) or re.search(" also |^No,", later)
    )

    is_plain = claimed == wanted and clear
    if is_plain or (named == wanted and not wanted & prose.marks(question)):
        said = [claim] if concluded else [earlier, claim] if is_plain else statements
        unsure = wavers or any(_may_set_aside(each, wanted, asked) for each in naming)
        return None if unsure or _may_offer_more(said, asked) else True
    if wanted <= named:
        # Beside the gold, another node may be a rival or only a step on the way to it.
        is_list = re.search(rf"{MARK}(?:,|,? or|,? and) {MARK}", claim)
        offers_other = claimed & others and (is_list or (concluded and not claimed & wanted))
        return False if offers_other and clear and not wavers else None
    leaves_out = named < wanted and prose.topic(re.sub(MARK, " ", " ".join(statements))) <= asked
    return False if leaves_out or (claimed & others and clear) else None


def _statements(reply: str) -> list[str]:
    """Clauses, in which a list belongs to the words that introduce it."""
    reply = re.sub(r"\n(?:(?:[-*•]|\d+[.)]) |(?=[^\n.:]{1,40}$))", ", ", reply, flags=re.M)
    return prose.clauses(LIST_ITEM.sub(r"\1", reply))


def _offers(clause: str, question: str, context: set[str]) -> str:
    """`clause` without the nodes that it denies, or names only to say where it stands."""
    if len(context) == len(prose.marks(clause)) == 1:
        clause = re.sub(r"(before|after|precedes|follows) it\b", rf"\1 {min(context)}", clause)
    here = context & prose.marks(clause)
    roles = [{prose.role(question, mark), prose.role(clause, mark)} for mark in here]
    if {"source", "target"} in roles:
        return ""  # "A leads to B" does not say what comes after B
    clause = _BRANCH.sub("", _DENIED.sub("", clause))
    return _SETTING.sub(
        lambda found: found[0] if context & prose.marks(clause[: found.start()]) else "", clause
    )


def _may_set_aside(statement: str, wanted: set[str], asked: set[str]) -> bool:
    """Whether the words around the gold may deny it, as in "it ignores X" or "X is optional"."""
    gold = f"[{''.join(wanted)}]"
    if said_of_it := re.match(
        rf"{gold} (?:is|was|has|would|will|can|gets) (\w+(?: \w+)?)", statement
    ):
        return bool(prose.topic(said_of_it[1]) - asked - _LEADS)
    for words in re.findall(rf"((?:[\w']+ ){{1,6}})(?={gold})", statement):
        last = re.sub(r"(?i)^the \w+ $|\b(?:the|node|step) ", "", words).split()[-1:]
        if NEGATION.search(words) or prose.topic(" ".join(last)) - asked - _LEADS:
            return True
    return False


def _may_offer_more(statements: list[str], asked: set[str]) -> bool:
    """Whether words that bear no mark may be a further answer. A capital letter hints at one."""
    text = ". ".join(statements)
    items = [item.strip() for each in statements for item in _JOINT.split(each)]
    unknown = [item for item in items if not prose.marks(item) and prose.topic(item) - asked]
    capitals = re.findall(r"(?<=[a-z] )[A-Z]\w+", text)
    capitals += [item for item in unknown if re.fullmatch(r"[A-Z]\w*(?: \w+){0,3}\.?", item)]
    hedge = re.search(rf"{MARK},? or \w|\w,? or {MARK}|{_UNSURE}", text)
    unasked = prose.topic(" ".join(capitals)) - asked - prose.topic("yes")
    return bool(unasked or hedge) or len(unknown) > 2 or text.count("→") > len(prose.marks(text))


def gives_phrase(reply: str, question: str, gold: str) -> bool:
    """Whether the first new thing that a short `reply` says has all the words of `gold`."""
    wanted = set(prose.key(gold)) - set(prose.key("is are to of"))
    parts = (part for clause in prose.clauses(reply) for part in _OPENING.split(clause))
    claim = next((part for part in parts if prose.topic(part) - prose.topic(question)), "")
    spoiled = len(_SPOILER.findall(claim)) != len(_SPOILER.findall(gold))
    unsure = prose.DOUBT.search(reply) or prose.TURN.search(reply) or prose.sentences(reply)[2:]
    return bool(wanted) and wanted <= set(prose.key(claim)) and not spoiled and not unsure
