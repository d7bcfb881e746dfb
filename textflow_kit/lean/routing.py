"""Whether a question is about the chart's structure, and which examples it resembles."""

from dataclasses import dataclass
from typing import Literal

from textflow_kit.charts.chart import Chart
from textflow_kit.lean import examples
from textflow_kit.lean.examples import Example
from textflow_kit.lean.mentions import Masked, readings
from textflow_kit.lean.vocabulary import Gist, gist
from textflow_kit.tools.finder import finder_for

MIN_SIMILARITY = 0.4
MAX_STRUCTURAL_CHARACTERS = 2_000

# "unsure": a tool is tried, and then the model answers with its result and the chart in view.
Topic = Literal["structure", "unsure", "content"]


@dataclass(frozen=True)
class Route:
    question: Masked
    gist: Gist
    nearest: list[Example]
    similarity: float
    topic: Topic

    def form_settled_by(self, tool: str) -> str | None:
        """The form of the answer, if one call to `tool` is all that the question asks for."""
        example = next((each for each in self.nearest if each.tool == tool), None)
        if self.topic == "structure" and example and examples.explains(example, self.gist.concepts):
            return example.form
        return None


def route(chart: Chart, question: str) -> Route:
    """The reading of `question` that is most like an example."""
    if len(question) > MAX_STRUCTURAL_CHARACTERS:
        return Route(Masked(question, {}), Gist((), ()), [], 0.0, "content")
    routes = [_route(chart, masked) for masked in readings(chart, question)]
    return max(routes, key=lambda each: (-len(each.gist.foreign), each.similarity))


def _route(chart: Chart, question: Masked) -> Route:
    chart_words = finder_for(chart).nodes_with_word
    asked = gist(question.text, chart_words)
    scored = examples.nearest(asked.concepts)
    similarity = scored[0][0] if scored else 0.0
    topic: Topic = "content"
    if similarity >= MIN_SIMILARITY and not asked.foreign:
        topic = "structure"
    elif similarity >= 0.55 and len(asked.foreign) <= 2:
        topic = "content" if any(word in chart_words for word in asked.foreign) else "unsure"
    return Route(question, asked, [example for _, example in scored], similarity, topic)
