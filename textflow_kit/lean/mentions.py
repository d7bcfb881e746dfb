"""The nodes and edge labels that a question names, replaced by N1, N2 and C1."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from textflow_kit.charts.chart import Chart
from textflow_kit.lean.vocabulary import is_known
from textflow_kit.tools.finder import NodeFinder, finder_for
from textflow_kit.tools.words import ARTICLES, WORD, is_negation, words

MAX_OPTIONAL = 3
_QUOTED = re.compile(r"""(?<!\w)(?:"+([^"]+)"+|'([^']+)'|[“‘«]([^”’»]+)[”’»]|`([^`]+)`)(?!\w)""")
_PRONOUN = re.compile(r"(?<!node )(?<!step )(?<!from )(?<!to )(?<!and )I(?:['’]| (?!to |and ))")
_ALSO_SPELLED = {"yes": "(?:yes|yep|affirmative)", "no": "(?:no|nope|negative)"}
_OPENING, _CLOSING = "\"'`“‘«[{(*", "\"'`”’»]})*"


@dataclass(frozen=True, order=True)
class Mention:
    start: int
    end: int
    name: str  # what to call it in a tool's arguments
    nodes: tuple[str, ...] = ()  # none for an edge's label, or a name that the chart lacks
    letter: str = "N"
    optional: bool = False  # "start" may be the node Start, or just a word
    partial: bool = False  # only some words of the label

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Masked:
    text: str
    mentions: dict[str, Mention]  # by placeholder


def readings(chart: Chart, question: str) -> Iterator[Masked]:
    """The question masked, once for each choice among its optional mentions, the fullest first."""
    mentions = _find(chart, question)
    optional = [mention for mention in mentions if mention.optional][:MAX_OPTIONAL]
    certain = [mention for mention in mentions if not mention.optional]
    for count in range(len(optional), -1, -1):
        for chosen in combinations(optional, count):
            nodes = [*certain, *chosen]
            with_condition = _with_conditions(chart, question, nodes)
            yield _mask(question, with_condition)
            if len(with_condition) == len(nodes) and with_condition != nodes:
                yield _mask(question, nodes)  # the name is a node's as well as an edge's


def _find(chart: Chart, question: str) -> list[Mention]:
    finder, found = finder_for(chart), list[Mention]()
    whole, shortened = _labels(finder, question)
    for candidates in (whole, _quotations(question), shortened, _ids(finder, question)):
        for mention in sorted(candidates, key=lambda each: each.start - each.end):
            if not any(map(mention.overlaps, found)):
                found.append(mention)
    return found


def _labels(finder: NodeFinder, question: str) -> tuple[list[Mention], list[Mention]]:
    """Each run of words that is a label; and each that is part of just one label."""
    tokens = list(WORD.finditer(question))
    typed = ["".join(words(token[0])) for token in tokens]
    whole, shortened = [], []
    first = 0
    while first < len(tokens):
        resume = first + 1
        for last in range(first, len(tokens)):
            run, start, end = typed[first : last + 1], tokens[first].start(), tokens[last].end()
            if not (gaps := finder.gaps(run)):
                if run[-1] in ARTICLES:
                    continue
                break
            ordinary = all(map(is_known, run))
            nodes = [node for node in gaps if not gaps[node]]
            if ordinary:  # "step" is no slip for a node "Stop"
                nodes = [node for node in nodes if finder.label_words[node] == run]
            if nodes:
                loose = first == last and finder.label_words[nodes[0]] != run
                titled = first < last and question[start].isupper() and start > 0
                optional = (ordinary or loose) and not (titled or _is_quoted(question, start, end))
                whole.append(_mention(finder, question, start, end, nodes, optional))
                resume = resume if ordinary else last
            elif not ordinary and run[0] not in ARTICLES and not is_known(run[-1]):
                nodes = [node for node in gaps if not any(map(is_negation, gaps[node]))]
                if finder.share_label(nodes):
                    mention = _mention(finder, question, start, end, nodes, first == last)
                    shortened.append(replace(mention, partial=True))
        first = max(resume, first + 1)
    return whole, shortened


def _ids(finder: NodeFinder, question: str) -> list[Mention]:
    return [
        Mention(*token.span(), token[0], (token[0],), optional=_is_ordinary(token[0]))
        for token in re.finditer(r"\w+(?:-\w+)*", question)
        if token[0] in finder.labels and not _PRONOUN.match(question, token.start())
    ]


def _quotations(question: str) -> list[Mention]:
    """What is quoted is meant as a name. The tool finds the node, or says that there is none."""
    return [
        Mention(*quoted.span(), quoted[quoted.lastindex or 0])
        for quoted in _QUOTED.finditer(question)
    ]


def _with_conditions(chart: Chart, question: str, mentions: list[Mention]) -> list[Mention]:
    """`mentions`, and the label of an edge that leaves one of them, if the question holds one."""
    for decision in mentions:
        labels = {arc["label"] for *_, arc in chart.graph.out_edges(decision.nodes, data=True)}
        for label in sorted(labels, key=lambda text: (-len(text), text)):
            spelled = r"\W*".join(map(re.escape, words(label)))
            spelled = _ALSO_SPELLED.get(spelled, spelled)
            for match in re.finditer(rf"(?i)(?<!\w){spelled}(?!\w)", question) if spelled else ():
                condition = Mention(*match.span(), label, letter="C")
                covered = [each for each in mentions if each.overlaps(condition)]
                is_whole = all(words(question[m.start : m.end]) == words(label) for m in covered)
                if decision not in covered and is_whole and not _offers_a_choice(question, match):
                    return [*(each for each in mentions if each not in covered), condition]
    return mentions


def _offers_a_choice(question: str, match: re.Match[str]) -> bool:
    """The "yes" and "no" of "answer yes or no" name no branch."""
    choices = re.finditer(r"(?i)\w+(?: or |/)\w+", question)
    return any(
        choice.start() <= match.start() and match.end() <= choice.end() for choice in choices
    )


def _mention(
    finder: NodeFinder,
    question: str,
    start: int,
    end: int,
    nodes: list[str],
    optional: bool = False,
) -> Mention:
    for node in nodes:
        # The label as typed, with its own punctuation, tells apart "Paid" and "Paid?".
        label = finder.labels[node]
        lead = next(WORD.finditer(label)).start()
        if start >= lead and question[start - lead :].casefold().startswith(label.casefold()):
            start, end = start - lead, start - lead + len(label)
            nodes = [each for each in nodes if finder.share_label([each, node])]
            break
    label = finder.labels[nodes[0]]
    if not finder.share_label(nodes):
        return Mention(start, end, question[start:end], tuple(nodes), optional=optional)
    name = label if finder.exact(label) == nodes else nodes[0]
    return Mention(start, end, name, tuple(nodes), optional=optional)


def _is_ordinary(word: str) -> bool:
    return is_known(word.lower()) or word.isdigit()


def _is_quoted(question: str, start: int, end: int) -> bool:
    return (
        start > 0 and question[start - 1] in _OPENING and question[end : end + 1] in _CLOSING + "?"
    )


def _mask(question: str, mentions: list[Mention]) -> Masked:
    placeholders: dict[tuple[str, str], str] = {}
    named, text, position = {}, "", 0
    for mention in sorted(mentions):
        number = 1 + sum(letter == mention.letter for letter, _ in placeholders)
        key = (mention.letter, mention.name if len(mention.nodes) < 2 else str(mention.start))
        placeholder = placeholders.setdefault(key, f"{mention.letter}{number}")
        named[placeholder] = mention
        between = question[position : mention.start]
        if not (text.endswith(placeholder) and between.isspace()):  # one label, named in two parts
            text += between + placeholder
        position = mention.end
    opening, closing = re.escape(_OPENING), re.escape(_CLOSING)
    unquoted = re.sub(rf"[{opening}]+([NC]\d)[?.]?[{closing}]+", r"\1", text + question[position:])
    return Masked(unquoted, named)
