"""What a question asks about a chart's structure, where its wording leaves no doubt."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from textflow_kit.scoring import wording
from textflow_kit.scoring.wording import EDGE_WORDS, MARK, NODE_WORDS

# A question with any other word, outside the labels that it names, may be about something else.
_VOCABULARY = wording.topic(
    """
    node box step shape block vertex vertices element stage decision point edge arrow link
    connection connector transition hop arc line branch path route way loop cycle graph process
    flow workflow number count total altogether overall all whole entire exist contain hold up
    make drawn appear present tell me please give find list name state any single one some
    maximum max most largest highest greatest biggest indegree outdegree degree incoming outgoing
    inbound outbound into out enter leave exit go going goes come lead run shortest fewest minimum
    minimal least smallest length long far between apart take need direct directly immediate
    immediately right straight just predecessor successor parent child before after precede follow
    next previous prior reach reachable get arrive ever eventually possible start begin end finish
    first last final entry back itself part inside true called labelled labeled where as
    """
)
_COUNT = (
    r"\b(?:how (?:many|long|far)|number of|count|length|distance|\w*degree|(?:most|fewest) \w+)"
)
_DIRECT = rf"\b(?:direct(?:ly)?|immediate(?:ly)?|right|straight|just|next|an {EDGE_WORDS})\b"
_LOOP = r"\b(?:loop|cycle)s?\b|back to itself"


class Intent(NamedTuple):
    """A kind of question, as `Facts` names them, and the labels that it is about."""

    kind: str
    labels: tuple[str, ...] = ()


def read_intent(question: str, labels: Iterable[str]) -> Intent | None:
    """None for a question about content, and for one that could be read in two ways."""
    names = wording.Names(labels)
    marked = names.mark(question)
    asked = wording.asking_part(marked).lower()
    marks = list(dict.fromkeys(re.findall(MARK, asked)))
    if wording.topic(marked.lower()) - _VOCABULARY - set(marks):
        return None
    if _has(r"out of reach|step (?:that|right|after)", asked):
        return None
    if len(marks) == 2:
        in_order = re.search(rf"between {MARK} and", asked)
        marks = marks if in_order else list(wording.flow(asked) or ())
        kind = _about_two(asked) if marks else None
    else:
        kind = (
            _about_one(asked, marks[0]) if len(marks) == 1 else None if marks else _about_all(asked)
        )
    named = {mark: names.label(name) for name, mark in names.marks.items()}
    found = tuple(label for mark in marks if (label := named[mark]))
    return Intent(kind, found) if kind and len(found) == len(marks) else None


def _has(pattern: str, asked: str) -> bool:
    return re.search(pattern, asked) is not None


def _is_yes_no(asked: str) -> bool:
    return _has(r"^(?:is|are|does|do|can|could|will)\b", asked)


def _degree(asked: str) -> str | None:
    direction = wording.direction(asked)
    of_edges = _has(rf"degree|\b{EDGE_WORDS}\b|branches", asked)
    return f"{direction}degree" if direction and of_edges else None


def _about_all(asked: str) -> str | None:
    if _has(_LOOP, asked):
        return (
            "loop" if _is_yes_no(asked) and not _has(r"\b(?:start|end|first|last)", asked) else None
        )
    if _is_yes_no(asked):
        return None
    if _has(r"\b(?:max(?:imum)?|most|largest|highest|greatest|biggest)\b", asked):
        degree = _degree(asked)
        return f"max_{degree}" if degree and not asked.startswith("which") else None
    starts, ends = _has(r"\b(?:start|begin|entry)", asked), _has(r"\b(?:ends?|finish)\b", asked)
    if not _has(_COUNT, asked):
        located = _has(r"^where|\bpoints?\b", asked) and starts != ends
        return ("start" if starts else "end") if located else None
    narrowed = r"\b(?:decision|path|route|between|before|after|first|last|final|from|take|need)"
    if starts or ends or _has(narrowed, asked) or wording.direction(asked):
        return None
    nodes, edges = _has(rf"\b{NODE_WORDS}\b", asked), _has(rf"\b{EDGE_WORDS}\b", asked)
    # "Steps" may or may not include the start, the end and the decisions.
    if nodes == edges or _has(r"\b(?:steps|stages|process (?:nodes|boxes))\b", asked):
        return None
    return "node_count" if nodes else "edge_count"


def _about_one(asked: str, mark: str) -> str | None:
    if _is_yes_no(asked):
        return "loop" if _has(_LOOP, asked) else None
    if _has(rf"{_LOOP}|\b(?:path|route|start|end|first|last|final|reach|all|ever)", asked):
        return None
    if _has(_COUNT, asked):
        return _degree(asked)
    if _has(_DIRECT, asked) and not _has(r"\b(?:branch|true|decision|one)\b", asked):
        return {"source": "next_step", "target": "previous_step"}.get(
            wording.role(asked, mark) or ""
        )
    return None


def _about_two(asked: str) -> str | None:
    if not _is_yes_no(asked):
        shortest = _has(r"\b(?:shortest|fewest|minim\w+|least|smallest)\b", asked)
        in_edges = _has(rf"\b{EDGE_WORDS}\b|length|how long", asked)
        return "shortest_path" if shortest and in_edges and _has(_COUNT, asked) else None
    if _has(rf"between|{_LOOP}|\b(?:shortest|all|first|last|final|one|single)\b", asked):
        return None
    if _has(_DIRECT, asked):
        return (
            "direct_successor"
            if _has("successor|after|follow|next", asked)
            else "direct_predecessor"
        )
    return (
        "reachable" if _has(r"\b(?:reach\w*|path|route|way|get|ever|eventually)\b", asked) else None
    )
