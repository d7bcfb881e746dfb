"""Whether a question is about the chart's structure, and which examples it resembles."""

from dataclasses import dataclass
from typing import Literal, get_args

from textflow_kit.charts.chart import Chart
from textflow_kit.lean.examples import Example, nearest
from textflow_kit.lean.mentions import Masked, readings
from textflow_kit.lean.scope import is_enough, is_relevant
from textflow_kit.lean.vocabulary import FOREIGN, Gist, gist, is_known
from textflow_kit.tools.finder import finder_for
from textflow_kit.tools.words import stem, words

MIN_SIMILARITY = 0.3
RELEVANT, ENOUGH = 1, 2
MAX_STRUCTURAL_WORDS = 36  # with each name as one word
MAX_STRUCTURAL_CHARACTERS = 2_000

# "unsure": a tool is tried, and then the model answers with its result and the chart in view.
Topic = Literal["content", "unsure", "structure"]


@dataclass(frozen=True)
class Route:
    question: Masked
    gist: Gist
    nearest: list[Example]
    similarity: float
    topic: Topic

    def settles(self, tool: str) -> bool:
        """Whether one call to `tool` can be the whole answer."""
        known = self.topic == "structure" and any(each.tool == tool for each in self.nearest)
        return known and is_relevant(tool, self.gist) and is_enough(tool, self.gist)


def route(chart: Chart, question: str) -> Route:
    """The reading of `question` that is most surely structural, and most like an example."""
    if len(question) > MAX_STRUCTURAL_CHARACTERS:
        return Route(Masked(question, {}), Gist(), [], 0.0, "content")
    routes = [_route(chart, masked) for masked in readings(chart, question)]
    return max(routes, key=_preference)


def _preference(found: Route) -> tuple[int, bool, float]:
    return get_args(Topic).index(found.topic), "C1" in found.question.mentions, found.similarity


def _route(chart: Chart, question: Masked) -> Route:
    finder = finder_for(chart)
    asked = gist(question.text, finder.nodes_with_word)
    ranked = sorted(
        ((_fit(example, asked), score, example) for score, example in nearest(asked.concepts)),
        key=lambda each: -each[0],
    )
    fit, similarity = ranked[0][:2] if ranked else (0, 0.0)
    foreign = asked.words_for(FOREIGN)
    # "How many boxes?" of a chart about packing may ask for either kind of box.
    nouns = [] if asked.words_for("chart") or question.mentions else asked.words_for("node", "edge")
    in_chart = any(stem(word) in finder.stems for word in foreign + nouns)

    doubts = len(foreign) + in_chart
    asks_for_more = asked.has("what", FOREIGN) or asked.has("count", FOREIGN)

    tells_a_story = len(words(question.text)) > MAX_STRUCTURAL_WORDS

    topic: Topic = "content"
    if similarity >= MIN_SIMILARITY and not (
        asks_for_more or tells_a_story or _names_a_part(chart, question)
    ):
        if fit == ENOUGH and not in_chart and doubts <= len(question.mentions):
            topic = "structure"
        elif (fit == ENOUGH and doubts <= 2) or (fit and asked.is_compound and not doubts):
            topic = "unsure"
    examples = [example for each, _, example in ranked if each or topic != "content"]
    return Route(question, asked, examples, similarity, topic)


def _names_a_part(chart: Chart, question: Masked) -> bool:
    """No tool counts within a subgraph, so "the billing process" must not pass for the chart."""
    asked = {*words(question.text)}
    titles = (words(subgraph.title) for subgraph in chart.subgraphs)
    return any(asked.issuperset(title) and not all(map(is_known, title)) for title in titles)


def _fit(example: Example, asked: Gist) -> int:
    if example.form not in asked.forms or not is_relevant(example.tool, asked):
        return 0
    return ENOUGH if is_enough(example.tool, asked) else RELEVANT
