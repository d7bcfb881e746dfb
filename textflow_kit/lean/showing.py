"""The chart's text for a question: all of it if that fits, or else the part that it is about."""

import math
import re
from collections import Counter

from textflow_kit.lean.routing import Route
from textflow_kit.lean.vocabulary import is_known
from textflow_kit.loop import Task
from textflow_kit.tools import excerpts
from textflow_kit.tools.finder import finder_for
from textflow_kit.tools.words import words

MAX_CHART_BYTES = 100_000
RESERVED_TOKENS = 1_000  # for the instructions, the question and the reply
CENTRES = 4


def chart_text(task: Task, route: Route) -> tuple[str, list[str]]:
    """The text to show, and a note for the run if it is only a part."""
    if _fits(task.chart.text, task.context_tokens):
        return task.chart.text, []
    named = [node for mention in route.question.mentions.values() for node in mention.nodes]
    centres = list(dict.fromkeys(named + _best_matches(task)))[:CENTRES]
    part = excerpts.around(task.chart, centres)
    chosen = "nearest to the question's words" if centres else "at its start"
    note = (
        f"The chart is too large to show whole. The model saw the {len(part.nodes)} "
        f"of its {len(task.chart.graph):,} nodes that are {chosen}."
    )
    return part.text, [note]


def _fits(text: str, context_tokens: int | None) -> bool:
    if not excerpts.fits(text, MAX_CHART_BYTES):
        return False
    # On the safe side: a token for three letters, for each digit or sign, and each foreign byte.
    tokens = len(re.findall(rb" ?[A-Za-z]{1,3}| ?[^ ]| +", text.encode(errors="replace")))
    return not context_tokens or tokens + RESERVED_TOKENS <= context_tokens


def _best_matches(task: Task) -> list[str]:
    """The nodes whose labels share the most, and the rarest, words with the question."""
    finder, scores = finder_for(task.chart), Counter[str]()
    for word in dict.fromkeys(words(task.question)):
        for spelling in [] if is_known(word) else finder.spellings(word):
            nodes = finder.nodes_with_word[spelling]
            scores.update(
                dict.fromkeys(nodes, round(100 * math.log(len(finder.labels) / len(nodes))))
            )
    return [node for node, _ in scores.most_common(CENTRES)]
