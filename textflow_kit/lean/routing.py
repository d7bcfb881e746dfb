"""Whether a question is about the chart's structure, and which examples it resembles."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from textflow_kit.charts.chart import Chart
from textflow_kit.lean.examples import Example, nearest
from textflow_kit.lean.mentions import Masked, readings
from textflow_kit.lean.scope import is_enough, is_relevant
from textflow_kit.lean.vocabulary import FOREIGN, Gist, gist, is_drawing_word, is_known
from textflow_kit.tools.finder import finder_for
from textflow_kit.tools.words import stem, words

UNFIT, RELEVANT, ENOUGH = range(3)
MIN_SIMILARITY = 0.3
SIMILARITY_PER_DOUBT = 0.15  # the odder a question, the more like an example it must be
MILD_COMPLICATIONS = {"only", "same", "no", "via", "through", "and"}
MAX_STRUCTURAL_WORDS = 36  # with each name as one word; a longer question tells a story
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
    masks = list(readings(chart, question))
    found = max((_route(chart, masked, with_scene=False) for masked in masks), key=_preference)
    if found.topic == "content":  # "Each arrow needs a test. How many is that?"
        wider = _route(chart, found.question, with_scene=True)
        if wider.topic != "content":
            return replace(wider, topic="unsure")
    return found


def _preference(found: Route) -> tuple[int, bool, float]:
    return get_args(Topic).index(found.topic), "C1" in found.question.mentions, found.similarity


def _route(chart: Chart, question: Masked, with_scene: bool) -> Route:
    asked = gist(question.text, finder_for(chart).nodes_with_word, with_scene)
    scored = nearest(asked.concepts)
    fits = {use: _fit(*use, asked) for use in {(each.tool, each.form) for _, each in scored}}
    ranked = [(fits[example.tool, example.form], score, example) for score, example in scored]
    ranked.sort(key=lambda each: -each[0])
    fit, similarity = ranked[0][:2] if ranked else (UNFIT, 0.0)
    topic = _topic(chart, question, asked, fit, similarity)
    if topic == "content" and fit and _is_about_the_drawing(chart, question, asked, fit):
        topic = "unsure"
    # Beside a tool that settles the question, one that nearly does would only mislead.
    offered = {fit} if topic == "content" else {fit, UNFIT}
    examples = [example for each, _, example in ranked if fit and each in offered]
    return Route(question, asked, examples, similarity, topic)


def _fit(tool: str, form: str, asked: Gist) -> int:
    if form not in asked.forms or not is_relevant(tool, asked):
        return UNFIT
    return ENOUGH if is_enough(tool, asked) else RELEVANT


def _topic(chart: Chart, question: Masked, asked: Gist, fit: int, similarity: float) -> Topic:
    finder, mentions = finder_for(chart), question.mentions.values()
    foreign = asked.words_for(FOREIGN)
    if asked.forms == ("truth",):  # "is the profile published" has a stray word of its label
        labels = [finder.label_words[node] for mention in mentions for node in mention.nodes]
        foreign = [word for word in foreign if not any(word in label for label in labels)]
    # "How many boxes?" of a chart about packing may ask for either kind of box.
    nouns = [] if asked.words_for("chart") or mentions else asked.words_for("node", "edge")
    in_chart = any(stem(word) in finder.stems for word in foreign + nouns)
    doubts = len(foreign) + in_chart
    oddness = doubts + sum(mention.partial for mention in mentions)

    if (
        similarity < MIN_SIMILARITY + SIMILARITY_PER_DOUBT * oddness
        or asked.has("what", FOREIGN)
        or asked.has("count", FOREIGN)
        or asked.counts_a_name
        or len(words(question.text)) > MAX_STRUCTURAL_WORDS
        or _names_a_part(chart, question)
    ):
        return "content"
    if fit == ENOUGH and not in_chart and doubts <= len(mentions):
        return "structure"
    if (fit == ENOUGH and doubts <= 2) or (fit and asked.is_compound and not doubts):
        return "unsure"
    return "content"


def _is_about_the_drawing(chart: Chart, question: Masked, asked: Gist, fit: int) -> bool:
    """Whether a question, however oddly worded, speaks of arrows or names two nodes in full."""
    stems, mentions = finder_for(chart).stems, question.mentions.values()
    drawn = [word for word in asked.words_for("node", "edge") if is_drawing_word(word)]
    named = sum(not mention.partial for mention in mentions)
    return (
        (named >= 2 or any(stem(word) not in stems for word in drawn))
        and not asked.counts_a_name
        and (fit == ENOUGH or bool(mentions or asked.words_for("most")))
        and sum(stem(word) in stems for word in asked.words_for(FOREIGN)) <= named
        and set(asked.words_for("complication", "label")) <= MILD_COMPLICATIONS
        and len(words(question.text)) <= MAX_STRUCTURAL_WORDS
        and not _names_a_part(chart, question)
    )


def _names_a_part(chart: Chart, question: Masked) -> bool:
    """No tool counts within a subgraph, so "the billing process" must not pass for the chart."""
    asked = {*words(question.text)}
    titles = (words(subgraph.title) for subgraph in chart.subgraphs)
    return any(asked.issuperset(title) and not all(map(is_known, title)) for title in titles)
